package core

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/segment"
	"github.com/idgen/idgen/internal/engine/series"
	"github.com/idgen/idgen/internal/engine/snowflake"
	"github.com/idgen/idgen/internal/engine/storecall"
)

// Generator issues ids. It is safe for concurrent use, and an application needs
// one for each database. It first calls its store when an id is first needed.
type Generator struct {
	store Store
	cfg   settings

	calls *storecall.Runner
	close func() error

	segmentEngine    segment.Engine
	segments         sync.Map // biz → *Segment
	series           series.Engine
	issuer           *snowflake.Issuer
	forward, reverse Snowflake
}

// New returns a generator on store.
//
// With a nil store it issues snowflakes only, on the worker id that
// [PinWorker] names. The caller then vouches that no other generator has that
// id, and that the clock is past the last id of the previous run.
func New(store Store, cfg Config) (*Generator, error) {
	if v := reflect.ValueOf(store); v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, fmt.Errorf("%w: the store is a nil %T", ErrInvalidConfig, store)
	}
	resolved, err := cfg.resolve(store != nil)
	if err != nil {
		return nil, err
	}
	g := &Generator{store: store, cfg: resolved}
	if g.calls, err = newRunner(store, resolved); err != nil {
		return nil, err
	}
	g.close = sync.OnceValue(g.shutDown)

	g.segmentEngine = segment.Engine{Calls: g.calls, Store: store, Tables: &g.series.Tables, MaxStep: resolved.MaxStep}
	g.series = series.Engine{Calls: g.calls, Store: store, Segments: &g.segmentEngine, Now: resolved.Now}
	g.issuer = snowflake.NewIssuer(g.calls, resolved.forSnowflakes(store))
	g.forward.stream, g.reverse.stream = g.issuer.Stream(0), g.issuer.Stream(resolved.Layout.Reverse(0))
	return g, nil
}

// newRunner asks the store how it must be called.
func newRunner(s Store, cfg settings) (*storecall.Runner, error) {
	calls := storecall.Config{Timeout: cfg.WaitTimeout, Logger: cfg.Logger}
	if s == nil {
		return storecall.NewRunner(calls), nil
	}
	scope, err := s.Scope(context.Background())
	if err != nil {
		return nil, err
	}
	if scope != store.ScopeBackground {
		calls.InTx = func(ctx context.Context) (bool, error) {
			scope, err := s.Scope(ctx)
			return scope == store.ScopeTransaction, err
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

// eachBiz yields the unscoped counter of each biz, through which its scopes are reached.
func (g *Generator) eachBiz(yield func(*segment.Counter) bool) {
	for _, value := range g.segments.Range {
		if s, ok := value.(*Segment); ok && !yield(s.counter) {
			return
		}
	}
}
