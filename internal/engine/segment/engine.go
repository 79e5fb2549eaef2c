// Package segment issues the ids of counters from ranges that it reserves ahead. It keeps
// one [Counter] for each biz, and a bounded cache of the counters of tenants and periods.
//
// An id belongs to whoever moves the window's cursor over it. A range is used only once its reservation
// has committed, or by the one call whose transaction made it. Each range lies above all that came before.
//
// It imports the standard library and internal/{errs,flight,idrange,storecall}.
package segment

import (
	"context"
	"math"
	"sync/atomic"

	"github.com/idgen/idgen/internal/engine/storecall"
	"github.com/idgen/idgen/internal/flight"
)

const (
	// MaxID leaves room for Leaf's table, which stores the id after the last.
	MaxID = math.MaxInt64 - 1
	// MaxRowStep is the highest step that a counter's row can hold.
	MaxRowStep = math.MaxInt32
)

// Request is core.SegmentRequest.
type Request struct {
	Biz                            string
	Size                           int64
	Exact                          bool
	Floor, Step, IfBelow, Capacity int64
}

// Result is core.SegmentResult.
type Result struct{ First, Last, Previous, Step int64 }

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
	// Reserve calls the store, and has checked its answer.
	Reserve func(context.Context, Request) (Result, error)
	// Read is core.CounterReader's method, or nil.
	Read   func(ctx context.Context, counter string) (int64, error)
	Tables Tables
	// MaxStep is core.Config.MaxStep.
	MaxStep int64

	scopes scopeCache
	reads  flight.Group[string, int64]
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

// Stored returns the highest id that any process has reserved of a counter, or 0 if the store cannot tell.
func (e *Engine) Stored(ctx context.Context, counter string) (int64, error) {
	if e.Read == nil {
		return 0, nil
	}
	return storecall.Ask(ctx, e.Calls, &e.reads, counter, func(ctx context.Context, _ bool) (int64, error) {
		return e.Read(ctx, counter)
	})
}
