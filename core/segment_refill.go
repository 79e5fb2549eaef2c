package core

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// waiter is a caller with nothing in hand. Ids are handed to it before a new
// segment is opened to others, so a busy neighbour cannot starve it.
type waiter struct {
	want int64
	got  span
	err  error
	done chan struct{}
}

// refill returns 1 to want ids to a caller who found the window used up. With
// want 0 it only waits until there are some.
func (s *Segment) refill(ctx context.Context, want int64) (got span, err error) {
	switch {
	case s.broken != nil:
		err = s.broken
	case s.gen.inline():
		got, err = s.refillInline(ctx, want)
	default:
		got, err = s.refillInBackground(ctx, want)
	}
	if err != nil {
		return span{}, fmt.Errorf("biz %.140q: %w", s.biz, err)
	}
	return got, nil
}

func (s *Segment) refillInBackground(ctx context.Context, want int64) (span, error) {
	s.mu.Lock()
	if got, done, err := s.takeLocked(want); done {
		s.mu.Unlock()
		return got, err
	}
	w := &waiter{want: want, done: make(chan struct{})}
	s.waiters = append(s.waiters, w)
	s.waits++
	s.fetchLocked()
	patience := s.attempts.shedder.admit(s.gen.cfg.WaitTimeout)
	s.mu.Unlock()

	if s.gen.await(ctx, time.Now().Add(patience), w.done) {
		return w.got, w.err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.Index(s.waiters, w)
	if at < 0 {
		return w.got, w.err
	}
	s.waiters = slices.Delete(s.waiters, at, at+1)
	return span{}, s.gen.gaveUpAfter(ctx, patience, s.attempts.lastErr)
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

func (s *Segment) passMark(w *window) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.passMarkLocked(w)
}

func (s *Segment) passMarkLocked(w *window) {
	w.mark.Store(w.last)
	if w == s.window.Load() && s.spare.size == 0 && !s.gen.inline() {
		s.fetchLocked()
	}
}

// fetchLocked starts the biz's one fetch, unless it is in flight.
func (s *Segment) fetchLocked() {
	if !s.fetching {
		s.fetching = true
		s.gen.callInBackground(s.attempts.notBefore, s.fetch)
	}
}

func (s *Segment) fetch(ctx context.Context) {
	s.mu.Lock()
	var demand int64
	for _, w := range s.waiters {
		demand += w.want
	}
	req := s.requestLocked(demand, false)
	s.mu.Unlock()

	began := time.Now()
	res, err := s.gen.store.ReserveSegment(ctx, req)
	err = storeError(err)

	s.mu.Lock()
	s.fetching = false
	s.attempts.shedder.record(time.Since(began), err, s.gen.cfg.WaitTimeout)
	var report func()
	s.spare, report = s.acceptLocked(req, res, err)
	s.serveLocked(err)
	s.mu.Unlock()
	report()
}

// serveLocked passes a fetch's outcome to the waiters, and arranges the next fetch.
func (s *Segment) serveLocked(err error) {
	switch {
	case len(s.waiters) > 0 && s.spare.size > 0:
		next := newWindow(s, s.spare)
		s.spare = span{}
		served := 0
		for ; served < len(s.waiters) && next.left() > 0; served++ {
			w := s.waiters[served]
			w.got = next.claim(w.want)
			close(w.done)
		}
		s.waiters = append([]*waiter(nil), s.waiters[served:]...)
		s.window.Store(next)
		if next.cursor.Load() > next.mark.Load() {
			s.passMarkLocked(next)
		}
	case len(s.waiters) > 0 && permanent(err):
		for _, w := range s.waiters {
			w.err = err
			close(w.done)
		}
		s.waiters = nil
	case len(s.waiters) > 0:
		s.fetchLocked()
	case s.spare.size == 0:
		// The next use tries again, so an idle biz keeps no goroutine.
		s.window.Load().mark.Store(0)
	}
}

func (s *Segment) requestLocked(demand int64, exact bool) SegmentRequest {
	req := SegmentRequest{
		Biz: s.biz, Size: demand, Exact: exact, Step: s.newRowStep.Load(),
		Floor: max(s.floor.Load(), s.high+1),
	}
	if !exact {
		req.Size = max(demand, s.sizer.next(time.Now(), s.gen.cfg.MaxStep))
	}
	return req
}

// acceptLocked records a reservation and returns the part that may be issued:
// the floor or the high-water mark may have risen meanwhile. report logs what
// happened, and is for after the unlock.
func (s *Segment) acceptLocked(req SegmentRequest, res SegmentResult, err error) (usable span, report func()) {
	report = func() {}
	if s.gen.closed() {
		return span{}, report
	}
	if s.attempts.record(err) && !s.gen.inline() {
		report = func() { s.gen.cfg.log().Warn("idgen: cannot reserve a segment", "biz", s.biz, "error", err) }
	}
	if err != nil {
		return span{}, report
	}
	if committed := min(s.committed, req.Floor-1); res.Previous < committed {
		s.rewinds++
		report = func() {
			s.gen.cfg.log().Warn("idgen: the counter went backwards and was raised; other processes may have reissued ids",
				"biz", s.biz, "found", res.Previous, "expected", committed)
		}
	}
	usable = span{res.First, res.Last - res.First + 1}.from(max(s.floor.Load(), s.high+1))
	s.high = max(s.high, res.Last)
	if !req.Exact {
		s.committed = max(s.committed, res.Last)
		s.sizer.reserved(res.Step)
	}
	return usable, report
}
