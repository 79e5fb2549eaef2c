package segment

import (
	"cmp"
	"container/list"
	"context"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/idrange"
	"github.com/idgen/idgen/internal/engine/storecall"
)

// waiter is a caller who waits for a background fetch: for ids, or for the counter to pass its own.
type waiter struct {
	ctx   context.Context
	since time.Time
	want  int64   // how many ids it takes
	skip  []int64 // the ids that it skips
	top   int64   // the highest of them

	done chan struct{} // closed, under the Counter's lock, once got and err are set
	got  idrange.Range
	err  error
}

// fetchState tells how far a counter's background fetch has got. There is at most one at a time, so a range that is
// still on its way lies above Counter.committed. That is why skipping an id up to there needs no store call.
type fetchState uint8

const (
	notFetching fetchState = iota
	fetchQueued
	fetchCalling
)

// refill returns 1 to want ids to a caller who found the window used up. With
// want 0 it only waits until there are some.
func (c *Counter) refill(ctx context.Context, want int64) (got idrange.Range, err error) {
	if err := c.startAboveTables(ctx); err != nil {
		return idrange.Range{}, err
	}
	switch {
	case c.broken != nil:
		err = c.broken
	case c.engine.Calls.Inline():
		got, err = c.refillInline(ctx, want)
	default:
		got, err = c.refillInBackground(ctx, want)
	}
	if err != nil {
		return idrange.Range{}, c.named(err)
	}
	return got, nil
}

func (c *Counter) refillInBackground(ctx context.Context, want int64) (idrange.Range, error) {
	since := time.Now() // before the lock, which a crowd of callers can make slow
	c = c.lockLive()
	if got, done, err := c.takeLocked(want); done {
		c.mu.Unlock()
		return got, err
	}
	c.biz.waits.Add(1)
	return c.unlockAndWait(ctx, &c.idWaiters, &waiter{since: since, want: want})
}

// unlockAndWait puts w at the end of queue, releases the lock and waits until a fetch has served w.
func (c *Counter) unlockAndWait(ctx context.Context, queue *list.List, w *waiter) (idrange.Range, error) {
	w.ctx, w.done = ctx, make(chan struct{})
	place := queue.PushBack(w)
	c.startFetchLocked()
	patience := c.biz.patience.Admit(c.engine.Calls.Timeout())
	c.mu.Unlock()

	if c.engine.Calls.Await(ctx, w.since.Add(patience), w.done) {
		return w.got, w.err
	}
	c.mu.Lock()
	queue.Remove(place) // does nothing if w has been served
	cause := c.attempts.LastErr
	if c.fetch == fetchQueued {
		cause = cmp.Or(cause, storecall.ErrQueued)
	}
	c.mu.Unlock()
	select {
	case <-w.done:
		return w.got, w.err
	default:
		return idrange.Range{}, c.engine.Calls.GaveUpAfter(ctx, patience, cause)
	}
}

// waiters yields the waiters of queue, oldest first, each with its place. The loop may remove that place.
func waiters(queue *list.List) func(yield func(*list.Element, *waiter) bool) {
	return func(yield func(*list.Element, *waiter) bool) {
		for place := queue.Front(); place != nil; {
			next := place.Next()
			if w, ok := place.Value.(*waiter); ok && !yield(place, w) {
				return
			}
			place = next
		}
	}
}

// takeLocked claims up to want ids of those in reserve. Unless done, the store is needed.
func (c *Counter) takeLocked(want int64) (got idrange.Range, done bool, err error) {
	if c.engine.Calls.Closed() {
		return idrange.Range{}, true, errs.ErrClosed
	}
	if want == 0 {
		return idrange.Range{}, c.reservedLocked() > 0, nil
	}
	got = c.window.Load().claim(want)
	if got.Size == 0 && c.spare.Size > 0 {
		next := newWindow(c, c.spare)
		got, c.spare = next.claim(want), idrange.Range{}
		c.window.Store(next)
	}
	if w := c.window.Load(); got.Size > 0 && uint64(got.Last()) > w.mark.Load() {
		c.passMarkLocked(w)
	}
	return got, got.Size > 0, nil
}

func (c *Counter) reservedLocked() int64 { return c.window.Load().left() + c.spare.Size }

// passMark is called by whoever claims an id above w's mark. It prefetches the next range.
func (c *Counter) passMark(w *Window) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.passMarkLocked(w)
}

func (c *Counter) passMarkLocked(w *Window) {
	w.mark.Store(w.last)
	if w == c.window.Load() && c.spare.Size == 0 && !c.engine.Calls.Inline() && !c.evicted {
		c.startFetchLocked()
	}
}

// startFetchLocked starts the counter's one fetch, unless it is under way.
func (c *Counter) startFetchLocked() {
	if c.fetch == notFetching {
		c.fetch = fetchQueued
		c.engine.Calls.InBackground(context.Background(), c.attempts.NotBefore, c.runFetch)
	}
}

func (c *Counter) runFetch(ctx context.Context) {
	began := time.Now()
	r, res, err := c.reserveInTurn(ctx)
	err = errs.FromStore(err)

	c.mu.Lock()
	c.fetch = notFetching
	c.biz.patience.Record(time.Since(began), err, c.engine.Calls.Timeout())
	w := c.recordLocked(r, res, err)
	if err == nil {
		c.acceptLocked(r, res)
	}
	c.serveLocked(err)
	c.mu.Unlock()
	c.warn(w)
}

// reserveInTurn waits in the generator's queue until ctx ends. It then has a full
// WaitTimeout to reserve what the callers need by that time.
func (c *Counter) reserveInTurn(ctx context.Context) (reservation, store.SegmentResult, error) {
	calls := c.engine.Calls
	leave, err := calls.Enter(ctx)
	if err != nil {
		return reservation{}, store.SegmentResult{}, err
	}
	defer leave()

	c.mu.Lock()
	c.fetch = fetchCalling
	r, caller := c.planLocked(c.needLocked(), false), c.callerLocked()
	c.mu.Unlock()

	ctx, cancel := calls.NewContext(caller)
	defer cancel()
	res, err := storecall.CallOrAbandon(ctx, calls, func(ctx context.Context) (store.SegmentResult, error) {
		return c.engine.reserve(ctx, r.req)
	})
	return r, res, err
}

// callerLocked returns the context of a caller who waits, if there is one. A prefetch is part of no request.
func (c *Counter) callerLocked() context.Context {
	for _, queue := range [...]*list.List{&c.idWaiters, &c.skipWaiters} {
		for _, w := range waiters(queue) {
			return w.ctx
		}
	}
	return context.Background()
}

// needLocked adds up what the waiters need. With no waiter, the fetch is a prefetch.
func (c *Counter) needLocked() need {
	n := need{draw: c.idWaiters.Len() > 0 || c.skipWaiters.Len() == 0}
	for _, w := range waiters(&c.idWaiters) {
		n.ids += w.want
	}
	for _, w := range waiters(&c.skipWaiters) {
		n.skip = max(n.skip, w.top)
	}
	return n
}

// serveLocked passes a fetch's outcome to the waiters, and arranges the next fetch.
func (c *Counter) serveLocked(err error) {
	if errs.Permanent(err) {
		c.failWaitersLocked(err)
	}
	c.serveSkipWaitersLocked() // first, so that no other waiter gets an id of theirs
	c.serveIDWaitersLocked()

	switch w := c.window.Load(); {
	case c.idWaiters.Len() > 0 || c.skipWaiters.Len() > 0:
		c.startFetchLocked()
	case c.spare.Size == 0 && c.fetch == notFetching && w.mark.Load() == w.last:
		// A prefetch is due but brought nothing. Resetting the mark makes the next
		// draw try again, so that an idle counter needs no goroutine.
		w.mark.Store(0)
	}
}

func (c *Counter) failWaitersLocked(err error) {
	for _, queue := range [...]*list.List{&c.idWaiters, &c.skipWaiters} {
		for place, w := range waiters(queue) {
			queue.Remove(place)
			w.err = err
			close(w.done)
		}
	}
}

// serveIDWaitersLocked hands ids to the waiters before it opens the new window to
// others, so that a busy neighbour cannot starve them.
func (c *Counter) serveIDWaitersLocked() {
	if c.idWaiters.Len() == 0 || c.spare.Size == 0 {
		return
	}
	next := newWindow(c, c.spare)
	c.spare = idrange.Range{}
	for place, w := range waiters(&c.idWaiters) {
		if next.left() == 0 {
			break
		}
		c.idWaiters.Remove(place)
		w.got = next.claim(w.want)
		close(w.done)
	}
	c.window.Store(next)
	// Many scopes are used only once, so the prefetch is left to a second use.
	firstUse := c.scoped && c.attempts.Succeeded == 1
	if next.cursor.Load() > next.mark.Load() && !firstUse {
		c.passMarkLocked(next)
	}
}
