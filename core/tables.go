package core

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// No counter issues a number before it stands above every table that is known for it. A counter
// that the store has is taken to stand there, since its row is made with that floor.

// tablesFunc returns the highest number that some tables hold of the counter that tag and row lead to.
// It returns noTable if none of them can tell.
type tablesFunc = func(ctx context.Context, tag Tag, row Row) (highest int64, err error)

const noTable = -1

// tableList has a tablesFunc for each adapter that uses a generator.
type tableList struct {
	mu    sync.Mutex                    // orders the writers
	funcs atomic.Pointer[[]*tablesFunc] // replaced, never changed
}

func (l *tableList) load() []*tablesFunc {
	if funcs := l.funcs.Load(); funcs != nil {
		return *funcs
	}
	return nil
}

func (l *tableList) edit(change func([]*tablesFunc) []*tablesFunc) {
	l.mu.Lock()
	defer l.mu.Unlock()
	funcs := change(slices.Clone(l.load()))
	l.funcs.Store(&funcs)
}

func (l *tableList) highestOf(ctx context.Context, tag Tag, row Row) (highest int64, err error) {
	highest = noTable
	for _, tables := range l.load() {
		n, err := (*tables)(ctx, tag, row)
		if err != nil {
			return 0, err
		}
		highest = max(highest, n)
	}
	return highest, nil
}

func (g *Generator) addTables(tables tablesFunc) (remove func()) {
	g.tables.edit(func(funcs []*tablesFunc) []*tablesFunc { return append(funcs, &tables) })
	return func() {
		g.tables.edit(func(funcs []*tablesFunc) []*tablesFunc {
			return slices.DeleteFunc(funcs, func(other *tablesFunc) bool { return other == &tables })
		})
	}
}

// StartAbove returns a copy of s whose new counters start above what highest returns: the highest
// number that your table has in row's scope, or 0. highest is called when the store does not have the
// counter yet, on the caller's goroutine and context. Snowflakes ignore it, and for scrambled numbers,
// which have no order, only its error counts.
func (s *Series) StartAbove(highest func(ctx context.Context, row Row) (int64, error)) *Series {
	series := *s
	series.ownTable = highest
	series.strategy, _ = strategies[s.tag.Strategy].create(&series) // it has succeeded for s
	return &series
}

func (s *Series) knowsTables() bool { return s.ownTable != nil || s.gen.tables.Any() }

// highestInTables returns the highest number that any known table holds of row's counter, or noTable.
func (s *Series) highestInTables(ctx context.Context, row Row) (int64, error) {
	highest, err := s.gen.tables.highestOf(ctx, s.tag, row)
	// A scrambled series asks about its key with no row.
	if err != nil || s.ownTable == nil || len(row.Per) != s.perCount {
		return highest, err
	}
	own, err := s.ownTable(ctx, row)
	return max(highest, own, 0), err
}

// Any implements [segment.Tables].
func (l *tableList) Any() bool { return len(l.load()) > 0 }

// Highest implements [segment.Tables].
func (l *tableList) Highest(ctx context.Context, biz string) (int64, error) {
	return l.highestOf(ctx, Tag{Strategy: StrategySegment, Biz: biz}, Row{})
}
