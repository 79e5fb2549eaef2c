package series

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/idgen/idgen/internal/engine/numtext"
)

// Tables are some of the application's tables.
type Tables interface {
	// Highest returns the highest number that the tables hold of a counter, or 0, or [NoTable].
	//
	// It is called before a counter that the store does not have issues, skips or warms anything, on
	// the caller's goroutine and context and with no lock held. Callers who come at once each call it.
	// Its error fails the caller, and nothing is stored.
	Highest(ctx context.Context, q Question) (int64, error)
}

// NoTable is the answer of [Tables] that include no table of the counter, or cannot tell which rows are of it.
// A new counter takes it for 0, but [Series.SetNext] lowers no counter on it.
const NoTable = -1

// Question asks about the counter of Family that Row leads to.
//
// For scrambled numbers only the answer's error counts. If it is their key
// that is missing, Row is the zero Row and stands for all scopes.
type Question struct {
	Family Family
	Row    Row
	// NeedsLatest is set if the asker holds a gapless counter's lock, and may lower the counter to just above
	// the answer. That must then cover every row that is committed by now, or is the asker's own.
	NeedsLatest bool
	// SawLowest, unless it is nil, wants the lowest number of each table that has any. The same read finds it.
	SawLowest func(int64)
}

// Family is equal for the series that draw from the same counters.
type Family struct {
	// Biz is "" for snowflakes.
	Biz                string
	Gapless, Scrambled bool
	Reset              numtext.Period
	PerCount           int
}

// Family returns the counters that s draws from.
func (s *Series) Family() Family {
	_, gapless := s.strategy.(*gaplessStrategy)
	return Family{
		Biz: s.spec.Biz, Gapless: gapless, Scrambled: s.spec.Scramble != 0,
		Reset: s.spec.Format.Calendar().Reset, PerCount: s.spec.PerCount,
	}
}

// Caller is the statement that needs a number. It can read tables better than
// anyone else, since it has the connection and knows the row as the ORM holds it.
type Caller interface {
	Tables
	// Replaces tells whether the caller answers for these tables of the [TableList], which are then not asked.
	Replaces(Tables) bool
}

// TableList has the [Tables] of each ORM adapter that uses a generator. The zero value is empty.
type TableList struct {
	mu  sync.Mutex               // orders the writers
	all atomic.Pointer[[]Tables] // replaced, never changed
}

// Add makes new counters start above tables, which must be comparable.
func (l *TableList) Add(tables Tables) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := append(slices.Clone(l.load()), tables)
	l.all.Store(&all)
}

// Remove undoes Add.
func (l *TableList) Remove(tables Tables) {
	l.mu.Lock()
	defer l.mu.Unlock()
	all := slices.DeleteFunc(slices.Clone(l.load()), func(other Tables) bool { return other == tables })
	l.all.Store(&all)
}

func (l *TableList) load() []Tables {
	if all := l.all.Load(); all != nil {
		return *all
	}
	return nil
}

// Any implements [segment.Tables].
func (l *TableList) Any() bool { return len(l.load()) > 0 }

// Highest implements [segment.Tables].
func (l *TableList) Highest(ctx context.Context, biz string) (int64, error) {
	return l.ask(ctx, Question{Family: Family{Biz: biz}}, nil)
}

// ask returns the highest answer of caller, who may be nil, and of the tables that it does not replace.
func (l *TableList) ask(ctx context.Context, q Question, caller Caller) (highest int64, err error) {
	asked := l.load()
	if caller != nil {
		asked = append(slices.DeleteFunc(slices.Clone(asked), caller.Replaces), caller)
	}
	highest = NoTable
	for _, tables := range asked {
		n, err := tables.Highest(ctx, q)
		if err != nil {
			return 0, err
		}
		highest = max(highest, n)
	}
	return highest, nil
}

// StartAbove returns a copy of s whose calls have highest as their [Caller], unless they bring their own.
func (s *Series) StartAbove(highest func(ctx context.Context, row Row) (int64, error)) *Series {
	own := *s
	if own.ownTable = nil; highest != nil {
		own.direct, own.ownTable = nil, ownTable(highest)
	}
	return &own
}

// ownTable is a table that a user reads for us.
type ownTable func(context.Context, Row) (int64, error)

func (highest ownTable) Highest(ctx context.Context, q Question) (int64, error) {
	if len(q.Row.Per) != q.Family.PerCount { // a scrambled series asks about its key with no row
		return NoTable, nil
	}
	n, err := highest(ctx, q.Row)
	return max(n, 0), err
}

func (ownTable) Replaces(Tables) bool { return false }

func (s *Series) knowsTables(caller Caller) bool { return caller != nil || s.engine.Tables.Any() }

// highestInTables returns the highest number that any known table holds of the call's counter, or [NoTable].
func (s *Series) highestInTables(ctx context.Context, call Call, needsLatest bool) (int64, error) {
	q := Question{Family: s.Family(), Row: call.Row, NeedsLatest: needsLatest}
	return s.engine.Tables.ask(ctx, q, call.Caller)
}
