package core

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/idgen/idgen/internal/flight"
)

// Generator issues ids. It is safe for concurrent use, and an application needs
// one for each database. It first calls its store when an id is first needed.
type Generator struct {
	store Store
	cfg   settings
	// The store's optional interfaces; nil where it has none.
	scoper   Scoper
	pinger   Pinger
	reader   CounterReader
	reporter StatsReporter

	// turn is set for a store that allows no background work. Callers who are in no
	// transaction take it to call the store, one at a time.
	turn chan struct{}
	// queue orders the reservations that run in the background.
	queue callQueue

	// life ends at Close. Background store calls run on it, so that they carry
	// no caller's values and survive any caller's cancellation.
	life context.Context
	end  context.CancelFunc
	// spawning makes sure that no goroutine is started once Close waits for them.
	spawning   sync.Mutex
	background sync.WaitGroup
	close      func() error

	segments         sync.Map // biz → *Segment
	scopes           scopeCache
	tables           tableList
	counterReads     flight.Group[string, int64]
	gapless          sync.Map // biz → *gaplessCounts
	scrambleKeys     sync.Map // biz → *keyLoader
	issuer           *tickIssuer
	forward, reverse Snowflake
	collisions       atomic.Int64 // see Stats.Collisions
}

// New returns a generator on store.
//
// With a nil store it issues snowflakes only, on the worker id that
// [PinWorker] names. The caller then vouches that no other generator has that
// id, and that the clock is past the last id of the previous run.
func New(store Store, cfg Config) (*Generator, error) {
	if isNilPointer(store) {
		return nil, fmt.Errorf("%w: the store is a nil %T", ErrInvalidConfig, store)
	}
	resolved, err := cfg.resolve(store != nil)
	if err != nil {
		return nil, err
	}
	g := &Generator{store: store, cfg: resolved, queue: newCallQueue()}
	g.scoper, _ = storeAs[Scoper](store)
	g.reader, _ = storeAs[CounterReader](store)
	g.pinger, _ = storeAs[Pinger](store)
	g.reporter, _ = storeAs[StatsReporter](store)
	scope, err := g.scope(context.Background())
	if err != nil {
		return nil, err
	}
	if scope != ScopeBackground {
		g.turn = make(chan struct{}, 1)
	}
	g.life, g.end = context.WithCancel(context.Background())
	g.close = sync.OnceValue(g.shutDown)
	g.issuer = newTickIssuer(g)
	g.forward = Snowflake{issuer: g.issuer}
	g.reverse = Snowflake{issuer: g.issuer, flip: resolved.Layout.Reverse(0)}
	return g, nil
}

// Config returns the generator's settings with their defaults filled in, but for Now and Logger.
func (g *Generator) Config() Config { return g.cfg.Config }

// Store returns the store that the generator was made with.
func (g *Generator) Store() Store { return g.store }

// Close stops the generator, drops its unused ids and gives its worker id back.
// It leaves the database open, takes at most WaitTimeout, and may be repeated.
// After an error nothing is unsafe: the worker id is free once its lease ends.
func (g *Generator) Close() error { return g.close() }

func (g *Generator) shutDown() error {
	g.spawning.Lock()
	g.end()
	g.spawning.Unlock()
	for s := range g.eachBiz {
		s.stop()
	}
	g.scopes.stop()
	lastTick := g.issuer.stop()

	ctx, cancel := context.WithTimeout(context.Background(), g.cfg.WaitTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		g.background.Wait()
		done <- g.issuer.retire(ctx, lastTick)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("closing: %w after %s: %w", ErrTimeout, g.cfg.WaitTimeout, errNoAnswer)
	}
}

func (g *Generator) closed() bool { return g.life.Err() != nil }

// inline tells whether store calls run on callers' goroutines.
func (g *Generator) inline() bool { return g.turn != nil }

func (g *Generator) scope(ctx context.Context) (Scope, error) {
	if g.scoper != nil {
		return g.scoper.Scope(ctx)
	}
	return ScopeBackground, nil
}

// eachBiz yields the unscoped counter of each biz.
func (g *Generator) eachBiz(yield func(*Segment) bool) {
	for _, value := range g.segments.Range {
		if s, ok := value.(*Segment); ok && !yield(s) {
			return
		}
	}
}
