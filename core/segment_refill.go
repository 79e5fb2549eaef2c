package core

import (
	"cmp"
	"container/list"
	"context"
	"time"
)

// waiter is a caller who waits for a background fetch: a drawer or a skipper.
type waiter struct {
	since time.Time
	want  int64   // how many ids a drawer takes
	skip  []int64 // a skipper's ids
	top   int64   // the highest of them

	done chan struct{} // closed, under the Segment's lock, once got and err are set
	got  span
	err  error
}

// fetchState tells where a counter's one background fetch is. Because there is
// only one, no range that is still on its way can contain an id up to Segment.committed.
type fetchState uint8

const (
	notFetching fetchState = iota
	fetchQueued
	fetchCalling
)

// refill returns 1 to want ids to a caller who found the window used up. With
// want 0 it only waits until there are some.
func (s *Segment) refill(ctx context.Context, want int64) (got span, err error) {
	switch err = s.startAboveTables(ctx); {
	case err != nil:
	case s.broken != nil:
		err = s.broken
	case s.gen.inline():
		got, err = s.refillInline(ctx, want)
	default:
		got, err = s.refillInBackground(ctx, want)
	}
	if err != nil {
		return span{}, s.named(err)
	}
	return got, nil
}

func (s *Segment) refillInBackground(ctx context.Context, want int64) (span, error) {
	since := time.Now() // before the lock, which a crowd of callers can make slow
	s = s.lockLive()
	if got, done, err := s.takeLocked(want); done {
		s.mu.Unlock()
		return got, err
	}
	s.biz.waits.Add(1)
	return s.unlockAndWait(ctx, &s.drawers, &waiter{since: since, want: want})
}

// unlockAndWait puts w at the end of queue, releases the lock and waits until a fetch has served w.
func (s *Segment) unlockAndWait(ctx context.Context, queue *list.List, w *waiter) (span, error) {
	w.done = make(chan struct{})
	place := queue.PushBack(w)
	s.startFetchLocked()
	patience := s.biz.shedder.admit(s.gen.cfg.WaitTimeout)
	s.mu.Unlock()

	if s.gen.await(ctx, w.since.Add(patience), w.done) {
		return w.got, w.err
	}
	s.mu.Lock()
	queue.Remove(place) // does nothing if w has been served
	cause := s.attempts.lastErr
	if s.fetch == fetchQueued {
		cause = cmp.Or(cause, errQueued)
	}
	s.mu.Unlock()
	select {
	case <-w.done:
		return w.got, w.err
	default:
		return span{}, s.gen.gaveUpAfter(ctx, patience, cause)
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

// takeLocked claims up to want ids of those in hand. Unless done, the store is needed.
func (s *Segment) takeLocked(want int64) (got span, done bool, err error) {
	if s.gen.closed() {
		return span{}, true, ErrClosed
	}
	if want == 0 {
		return span{}, s.inHandLocked() > 0, nil
	}
	got = s.window.Load().claim(want)
	if got.size == 0 && s.spare.size > 0 {
		next := newWindow(s, s.spare)
		got, s.spare = next.claim(want), span{}
		s.window.Store(next)
	}
	if w := s.window.Load(); got.size > 0 && uint64(got.last()) > w.mark.Load() {
		s.passMarkLocked(w)
	}
	return got, got.size > 0, nil
}

func (s *Segment) inHandLocked() int64 { return s.window.Load().left() + s.spare.size }

// passMark is called by whoever claims an id above w's mark. It prefetches the next range.
func (s *Segment) passMark(w *window) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passMarkLocked(w)
}

func (s *Segment) passMarkLocked(w *window) {
	w.mark.Store(w.last)
	if w == s.window.Load() && s.spare.size == 0 && !s.gen.inline() && !s.evicted {
		s.startFetchLocked()
	}
}

// startFetchLocked starts the counter's one fetch, unless it is under way.
func (s *Segment) startFetchLocked() {
	if s.fetch == notFetching {
		s.fetch = fetchQueued
		s.gen.callInBackground(s.attempts.notBefore, s.runFetch)
	}
}

func (s *Segment) runFetch(ctx context.Context) {
	began := time.Now()
	r, res, err := s.reserveInTurn(ctx)
	err = storeError(err)

	s.mu.Lock()
	s.fetch = notFetching
	s.biz.shedder.record(time.Since(began), err, s.gen.cfg.WaitTimeout)
	w := s.recordLocked(r, res, err)
	if err == nil {
		s.acceptLocked(r, res)
	}
	s.serveLocked(err)
	s.mu.Unlock()
	s.warn(w)
}

// reserveInTurn waits in the generator's queue until ctx ends. It then has a full
// WaitTimeout to reserve what the callers need by that time.
func (s *Segment) reserveInTurn(ctx context.Context) (reservation, SegmentResult, error) {
	g := s.gen
	leave, err := g.queue.enter(ctx, g.cfg.WaitTimeout/10)
	if err != nil {
		return reservation{}, SegmentResult{}, err
	}
	defer leave()

	s.mu.Lock()
	s.fetch = fetchCalling
	r := s.planLocked(s.needLocked(), false)
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(g.life, g.cfg.WaitTimeout)
	defer cancel()
	res, err := callOrAbandon(ctx, g, func(ctx context.Context) (SegmentResult, error) { return g.reserve(ctx, r.req) })
	return r, res, err
}

// needLocked adds up what the waiters need. With no waiter, the fetch is a prefetch.
func (s *Segment) needLocked() need {
	n := need{draw: s.drawers.Len() > 0 || s.skippers.Len() == 0}
	for _, w := range waiters(&s.drawers) {
		n.ids += w.want
	}
	for _, w := range waiters(&s.skippers) {
		n.skip = max(n.skip, w.top)
	}
	return n
}

// serveLocked passes a fetch's outcome to the waiters, and arranges the next fetch.
func (s *Segment) serveLocked(err error) {
	if permanent(err) {
		s.failWaitersLocked(err)
	}
	s.serveSkippersLocked() // first, so that no drawer gets an id of theirs
	s.serveDrawersLocked()

	switch w := s.window.Load(); {
	case s.drawers.Len() > 0 || s.skippers.Len() > 0:
		s.startFetchLocked()
	case s.spare.size == 0 && s.fetch == notFetching && w.mark.Load() == w.last:
		// A prefetch is due but brought nothing. Resetting the mark makes the next
		// draw try again, so that an idle counter needs no goroutine.
		w.mark.Store(0)
	}
}

func (s *Segment) failWaitersLocked(err error) {
	for _, queue := range [...]*list.List{&s.drawers, &s.skippers} {
		for place, w := range waiters(queue) {
			queue.Remove(place)
			w.err = err
			close(w.done)
		}
	}
}

// serveDrawersLocked hands ids to the drawers before it opens the new window to
// others, so that a busy neighbour cannot starve them.
func (s *Segment) serveDrawersLocked() {
	if s.drawers.Len() == 0 || s.spare.size == 0 {
		return
	}
	next := newWindow(s, s.spare)
	s.spare = span{}
	for place, w := range waiters(&s.drawers) {
		if next.left() == 0 {
			break
		}
		s.drawers.Remove(place)
		w.got = next.claim(w.want)
		close(w.done)
	}
	s.window.Store(next)
	// Many scopes are used only once, so the prefetch is left to a second use.
	firstUse := s.scoped && s.attempts.succeeded == 1
	if next.cursor.Load() > next.mark.Load() && !firstUse {
		s.passMarkLocked(next)
	}
}
