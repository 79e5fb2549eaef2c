// Package segment issues the ids of counters from ranges that it reserves ahead. It keeps
// one [Counter] for each biz, and a bounded cache of the counters of tenants and periods.
//
// An id belongs to whoever moves the window's cursor over it. A range is used only once its reservation
// has committed, or by the one call whose transaction made it. Each range lies above all that came before.
//
// It imports the standard library, core/store, internal/flight, and errs, idrange and storecall beside it.
package segment

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/storecall"
	"github.com/idgen/idgen/internal/flight"
)

// Tables are the application's tables, for a counter that is used by its biz alone.
type Tables interface {
	// Any tells whether there are some.
	Any() bool
	// Highest returns the highest id that they hold of biz.
	Highest(ctx context.Context, biz string) (int64, error)
}

// Engine is what the counters of one generator share. Its exported fields are set before its first use.
type Engine struct {
	Calls *storecall.Runner
	// Store is nil for a generator that has none. All its counters are then broken.
	Store  store.Store
	Tables Tables
	// MaxStep is core.Config.MaxStep.
	MaxStep int64

	scopes scopeCache
	reads  flight.Group[string, []int64]
}

// NewCounter returns the one counter of biz that has no scope. Unless broken is nil, it fails every call with that.
// It keeps its [Window] in window, so that the caller can draw in a function that is small enough to be inlined.
func (e *Engine) NewCounter(biz string, window *atomic.Pointer[Window], broken error) *Counter {
	c := e.newCounter(&bizState{name: biz}, biz, window)
	c.broken = broken
	return c
}

func (e *Engine) newCounter(biz *bizState, name string, window *atomic.Pointer[Window]) *Counter {
	c := &Counter{engine: e, biz: biz, name: name, window: window}
	window.Store(&Window{owner: c})
	return c
}

// Stored returns the highest id that any process has reserved of a counter, or 0 if the counter is new.
func (e *Engine) Stored(ctx context.Context, counter string) (int64, error) {
	stored, err := e.storedOf(ctx, []string{counter})
	if err != nil {
		return 0, err
	}
	return stored[0], nil
}

func (e *Engine) storedOf(ctx context.Context, counters []string) ([]int64, error) {
	read := func(ctx context.Context, _ bool) ([]int64, error) { return e.Store.ReadCounters(ctx, counters) }
	stored, err := storecall.Ask(ctx, e.Calls, &e.reads, strings.Join(counters, "\x00"), read)
	switch {
	case err != nil:
		return nil, err
	case len(stored) != len(counters):
		return nil, fmt.Errorf("%w: the store read %d counters and not %d", errs.ErrRefused, len(stored), len(counters))
	}
	return stored, nil
}

// reserve calls the store, and checks its answer.
func (e *Engine) reserve(ctx context.Context, req store.SegmentRequest) (store.SegmentResult, error) {
	res, err := e.Store.ReserveSegment(ctx, req)
	if err == nil {
		err = req.Check(res)
	}
	if err != nil {
		return store.SegmentResult{}, err
	}
	return res, nil
}
