package adopt

import (
	"context"
	"database/sql"
	"slices"
	"sync"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/bounded"
	"github.com/idgen/idgen/internal/engine/series"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Config is what an [Adopter] works with.
type Config struct {
	Generator *core.Generator
	Dialect   *sqldialect.Dialect
	// Pool, which may be nil, is for statements whose own pool is hidden. StrictPool forbids going over a pool's limit.
	Pool       *sql.DB
	StrictPool bool
	// SkipAdoption keeps counters from following their tables.
	SkipAdoption bool
	// InMemory is set in users' unit tests, whose database may be a mock that expects no SQL of ours.
	InMemory bool
}

// Adopter reads the tables of one application for one generator.
type Adopter struct {
	cfg     Config
	dialect *sqldialect.Dialect
	timeout time.Duration

	// life is the context of the reads in the background. Close cancels it by calling end.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	// timeRules remembers how the driver and the server round and shift times, by the query that found that out.
	timeRules sync.Map // string → sqldialect.TimeRules

	// recorded has the tables that the store has been told of. Each has nil, or the transaction that
	// holds its record and may be rolled back. The next transaction then has to tell the store again.
	recorded *bounded.Map[store.GaplessTable, sqldialect.Conn]

	// mu guards the fields below. It also keeps a read in the background from starting once Close waits for those.
	mu sync.Mutex
	// byBiz has the models whose fields draw from each biz.
	byBiz map[string][]*Tables
	// joined is the list of those whom the generator asks about a new counter. It is nil until the adopter is on it.
	joined *series.TableList
}

// New returns an adopter. From its first model until Close, the generator asks it about each new counter.
func New(cfg Config) *Adopter {
	a := &Adopter{cfg: cfg, dialect: cfg.Dialect, timeout: cfg.Generator.Config().WaitTimeout}
	a.byBiz, a.recorded = map[string][]*Tables{}, bounded.NewMap[store.GaplessTable, sqldialect.Conn](maxTables)
	a.life, a.end = context.WithCancel(context.Background())
	return a
}

// addLocked notes that a field of ts draws from a counter.
func (a *Adopter) addLocked(ts *Tables, f *tagged.Field) {
	if !slices.Contains(a.byBiz[f.Biz], ts) {
		a.byBiz[f.Biz] = append(a.byBiz[f.Biz], ts)
	}
	if a.joined == nil && a.adopts() && a.life.Err() == nil {
		a.joined = &f.Series.Engine().Tables
		a.joined.Add(a)
	}
}

// Close ends the reads in the background, and waits for them for at most WaitTimeout.
func (a *Adopter) Close() {
	a.mu.Lock()
	a.end()
	if a.joined != nil {
		a.joined.Remove(a)
	}
	a.mu.Unlock()
	done := make(chan struct{})
	go func() {
		a.background.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(a.timeout): // a driver may not give up a silent connection
	}
}

// adopts tells whether counters follow their tables at all.
func (a *Adopter) adopts() bool { return !a.cfg.SkipAdoption && !a.cfg.InMemory }

// spawn runs work on a goroutine that belongs to no caller, unless the adopter is closed.
func (a *Adopter) spawn(work func()) (started bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.life.Err() != nil {
		return false
	}
	a.background.Go(work)
	return true
}

// reservesInTx tells whether segments for st are reserved in its own transaction, and may be rolled back with it.
func (a *Adopter) reservesInTx(st *Statement) bool { return st.InTx && a.dialect.SingleWriter }
