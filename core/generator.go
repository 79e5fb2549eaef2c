package core

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/idgen/idgen/internal/engine/segment"
	"github.com/idgen/idgen/internal/engine/snowflake"
	"github.com/idgen/idgen/internal/engine/storecall"
)

// Generator issues ids. It is safe for concurrent use, and an application needs
// one for each database. It first calls its store when an id is first needed.
type Generator struct {
	store Store
	cfg   settings
	// The store's optional interfaces; nil where it has none.
	pinger   Pinger
	reporter StatsReporter

	calls *storecall.Runner
	close func() error

	segmentEngine    segment.Engine
	segments         sync.Map // biz → *Segment
	gapless          sync.Map // biz → *gaplessCounts
	scrambleKeys     sync.Map // biz → *keyLoader
	tables           tableList
	issuer           *snowflake.Issuer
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
	g := &Generator{store: store, cfg: resolved}
	g.pinger, _ = storeAs[Pinger](store)
	g.reporter, _ = storeAs[StatsReporter](store)
	if g.calls, err = newRunner(store, resolved); err != nil {
		return nil, err
	}
	g.close = sync.OnceValue(g.shutDown)

	g.segmentEngine = segment.Engine{Calls: g.calls, Reserve: g.reserve, Tables: &g.tables, MaxStep: resolved.MaxStep}
	if reader, ok := storeAs[CounterReader](store); ok {
		g.segmentEngine.Read = reader.ReadCounter
	}
	g.issuer = snowflake.NewIssuer(g.calls, resolved.forSnowflakes(store))
	g.forward.stream, g.reverse.stream = g.issuer.Stream(0), g.issuer.Stream(resolved.Layout.Reverse(0))
	return g, nil
}

// newRunner asks the store how it must be called.
func newRunner(store Store, cfg settings) (*storecall.Runner, error) {
	calls := storecall.Config{Timeout: cfg.WaitTimeout, Logger: cfg.Logger}
	scoper, ok := storeAs[Scoper](store)
	if !ok {
		calls.SilentStore = fmt.Sprintf("%T", store)
		return storecall.NewRunner(calls), nil
	}
	scope, err := scoper.Scope(context.Background())
	if err != nil {
		return nil, err
	}
	if scope != ScopeBackground {
		calls.InTx = func(ctx context.Context) (bool, error) {
			scope, err := scoper.Scope(ctx)
			return scope == ScopeTransaction, err
		}
	}
	return storecall.NewRunner(calls), nil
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
	g.calls.Close()
	for counter := range g.eachBiz {
		counter.Stop()
	}
	g.segmentEngine.StopScopes()
	lastTick := g.issuer.Stop()

	ctx, cancel := context.WithTimeout(context.Background(), g.cfg.WaitTimeout)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		g.calls.Wait()
		done <- g.issuer.Retire(ctx, lastTick)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("closing: %w after %s: %w", ErrTimeout, g.cfg.WaitTimeout, storecall.ErrNoAnswer)
	}
}

// eachBiz yields the unscoped counter of each biz.
func (g *Generator) eachBiz(yield func(*segment.Counter) bool) {
	for _, value := range g.segments.Range {
		if s, ok := value.(*Segment); ok && !yield(s.counter) {
			return
		}
	}
}
