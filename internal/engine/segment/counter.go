package segment

import (
	"container/list"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/idrange"
	"github.com/idgen/idgen/internal/engine/storecall"
)

// Counter issues the ids of one counter. They rise, with gaps. It is safe for concurrent use.
type Counter struct {
	// window never holds nil. It is replaced, under mu, only when it is used up.
	window *atomic.Pointer[Window]
	engine *Engine
	name   string    // in the store
	biz    *bizState // shared with the other counters of its biz
	scoped bool      // made by Scope
	broken error     // set if the name or an option is bad; such a Counter issues nothing

	// floor is the lowest id allowed, in reserve or not. It is written under mu.
	floor, newRowStep atomic.Int64
	// capacity is 0 unless [Counter.LimitCapacity] has set it, under mu.
	capacity atomic.Int64
	// started is set once the counter is known to stand above its tables.
	started atomic.Bool

	mu sync.Mutex
	// spare is the range that comes after the window.
	spare idrange.Range
	// highestReserved is the end of the highest range that this Counter got.
	highestReserved int64
	// committed is a value that the stored counter is known to have reached. If a
	// reservation finds the counter below it, the store has lost writes.
	committed int64
	// passed is the highest id that was reserved or skipped here, and later ranges must lie above it. Unlike committed,
	// it includes what was reserved in a SQLite transaction, which a rollback may have taken out of the store.
	passed int64

	// idWaiters wait for ids, and there are some only while none is in reserve. skipWaiters
	// wait for the counter to pass their ids. Both hold *waiter, oldest first.
	idWaiters, skipWaiters list.List
	fetch                  fetchState
	// inlineCallers counts the callers who are about to call the store themselves.
	inlineCallers int
	evicted       bool // another Counter has taken over, or will; see lockLive

	sizer    stepSizer
	imports  importSizer
	attempts storecall.Attempts
}

// Next returns an id. It waits only when none is in reserve.
func (c *Counter) Next(ctx context.Context) (int64, error) {
	return c.window.Load().Next(ctx, NextPastMark)
}

// NextPastMark is the slow path of [Window.Next]: it starts the prefetch or, if id is past the window, waits for one.
func NextPastMark(ctx context.Context, w *Window, id uint64) (int64, error) {
	if id <= w.last {
		w.owner.passMark(w)
		return int64(id), nil
	}
	got, err := w.owner.refill(ctx, 1)
	return got.First, err
}

// Fill sets every element of ids to a new id, in ascending order. After an error they are all 0.
func (c *Counter) Fill(ctx context.Context, ids []int64) error {
	for rest := ids; len(rest) > 0; {
		w := c.window.Load()
		got := w.claim(int64(len(rest)))
		if got.Size == 0 {
			var err error
			if got, err = c.refill(ctx, int64(len(rest))); err != nil {
				clear(ids)
				return err
			}
		} else if uint64(got.Last()) > w.mark.Load() {
			c.passMark(w)
		}
		rest = got.Write(rest, 0)
	}
	return nil
}

// Warm waits until an id is in reserve, without issuing it.
func (c *Counter) Warm(ctx context.Context) error {
	_, err := c.refill(ctx, 0)
	return err
}

// Highest returns the highest id that this generator has reserved, or 0 before
// any. A scoped counter starts from 0 again once it has left memory.
func (c *Counter) Highest() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.highestReserved
}

// named says in err which counter it is about.
func (c *Counter) named(err error) error {
	switch {
	case err == nil:
		return nil
	case c.scoped:
		return fmt.Errorf("biz %q, counter %q: %w", c.biz.name, c.name, err)
	default:
		return fmt.Errorf("biz %.140q: %w", c.name, err)
	}
}

// SetStep sets the step of the counter's row, if that has to be created.
func (c *Counter) SetStep(step int64) {
	if step != c.newRowStep.Load() {
		c.newRowStep.Store(step)
	}
}

// RaiseFloor drops the reserved ids below floor, and has the next reservation start there at the least.
func (c *Counter) RaiseFloor(floor int64) {
	if floor <= c.floor.Load() {
		return
	}
	c = c.lockLive()
	defer c.mu.Unlock()
	c.dropThroughLocked(floor - 1)
	// Last, because whoever sees the new floor skips the lock and draws at once.
	c.floor.Store(max(floor, c.floor.Load()))
}

// dropThroughLocked drops the reserved ids up to and including id.
func (c *Counter) dropThroughLocked(id int64) {
	kept := c.spare.From(min(id, store.MaxID) + 1)
	c.sizer.dropped += c.window.Load().dropThrough(id) + c.spare.Size - kept.Size
	c.spare = kept
}

// Stop drops the reserved ids, so that every later call finds the generator closed.
func (c *Counter) Stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dropThroughLocked(store.MaxID)
}
