// Package flight runs one call for all who need its result at the same time. The call belongs
// to none of them: it goes on when they give up. The package imports only the standard library.
package flight

import (
	"context"
	"errors"
	"sync"
)

// ErrNotStarted reports that spawn refused to start the call.
var ErrNotStarted = errors.New("the call was not started")

// Group has at most one call under way for each key, and keeps no result. The zero value is ready to use.
type Group[K comparable, V any] struct {
	mu    sync.Mutex
	calls map[K]*call[V]
}

type call[V any] struct {
	done  chan struct{}
	value V
	err   error
}

// Do returns the result of the call under way for key, or ctx.Err() if ctx ends first. If there
// is no such call, it has spawn run work on a new goroutine; spawn returns false if it will not.
func (g *Group[K, V]) Do(ctx context.Context, key K, spawn func(func()) bool, work func() (V, error)) (V, error) {
	var none V
	c := g.join(key, spawn, work)
	if c == nil {
		return none, ErrNotStarted
	}
	select {
	case <-c.done:
		return c.value, c.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (g *Group[K, V]) join(key K, spawn func(func()) bool, work func() (V, error)) *call[V] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if c := g.calls[key]; c != nil {
		return c
	}
	c := &call[V]{done: make(chan struct{})}
	started := spawn(func() {
		c.value, c.err = work()
		g.mu.Lock()
		delete(g.calls, key)
		g.mu.Unlock()
		close(c.done)
	})
	if !started {
		return nil
	}
	if g.calls == nil {
		g.calls = map[K]*call[V]{}
	}
	g.calls[key] = c
	return c
}
