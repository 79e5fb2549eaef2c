package adopt

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/coreapi"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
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
	// store is the generator's, or the one inside that. It is nil if the counters are not in a database.
	store *leafdao.Store
	// unregister ends the generator's calls of highestOfNewCounter.
	unregister func()

	// life ends at Close, and with it the reads in the background.
	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	// timeRules has the result of each trial of how times are stored.
	timeRules sync.Map // string → sqldialect.TimeRules

	// mu also orders the start of a read in the background before Close's Wait.
	mu sync.Mutex
	// byBiz has the models whose fields draw from each biz.
	byBiz map[string][]*Tables
}

// New returns an adopter, which the generator asks about each new counter until Close.
func New(cfg Config) *Adopter {
	a := &Adopter{cfg: cfg, dialect: cfg.Dialect, timeout: cfg.Generator.Config().WaitTimeout}
	a.byBiz, a.unregister = map[string][]*Tables{}, func() {}
	a.life, a.end = context.WithCancel(context.Background())
	for _, store := range coreapi.Stores(cfg.Generator) {
		if found, ok := store.(*leafdao.Store); ok && a.store == nil {
			a.store = found
		}
	}
	if a.adopts() {
		a.unregister = coreapi.AddTables(cfg.Generator, a.highestOfNewCounter)
	}
	return a
}

// Close ends the reads in the background, and waits for them for at most WaitTimeout.
func (a *Adopter) Close() {
	a.unregister()
	a.mu.Lock()
	a.end()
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

// inTx returns the context for drawing st's segments and snowflakes. It must not be passed on to users' hooks.
func (a *Adopter) inTx(ctx context.Context, st *Statement) context.Context {
	if a.reservesInTx(st) {
		return leafdao.WithTx(ctx, st.Conn)
	}
	return ctx
}
