package core

import (
	"context"
	"time"
)

// refillInline is refill for a store that allows no background work.
func (s *Segment) refillInline(ctx context.Context, want int64) (span, error) {
	s = s.lockLive()
	defer s.mu.Unlock()
	got, done, err := s.takeLocked(want)
	// A round ends with nothing if a concurrent caller overtook its reservation.
	for deadline := time.Now().Add(s.gen.cfg.WaitTimeout); !done && err == nil; {
		err = s.inTurnLocked(ctx, deadline, func(ctx context.Context, inTx bool) (w warning, err error) {
			if got, done, err = s.takeLocked(want); done || inTx && want == 0 {
				done = true
				return w, err
			}
			s.biz.waits.Add(1)
			usable, w, err := s.reserveInlineLocked(ctx, need{draw: true, ids: want}, inTx)
			if err != nil {
				return w, err
			}
			// Ids in hand are lower than a transaction's, so they go first. What the
			// transaction reserved is for this call alone: a rollback may undo it.
			if got, done, err = s.takeLocked(want); !done && inTx {
				got, done = span{usable.first, min(usable.size, want)}, usable.size > 0
			}
			return w, err
		})
	}
	return got, err
}

// skipInlineLocked has the counter pass top, the highest of ids, in a store that
// allows no background work.
func (s *Segment) skipInlineLocked(ctx context.Context, ids []int64, top int64) error {
	deadline := time.Now().Add(s.gen.cfg.WaitTimeout)
	return s.inTurnLocked(ctx, deadline, func(ctx context.Context, inTx bool) (w warning, err error) {
		if top > s.committed {
			_, w, err = s.reserveInlineLocked(ctx, need{skip: top}, inTx)
		}
		s.dropInHandLocked(ids) // others may have come to hand meanwhile
		return w, err
	})
}

// inTurnLocked runs work, with the lock held, when the caller may call the store.
// It releases the lock while it waits for that and while it logs work's warning.
func (s *Segment) inTurnLocked(ctx context.Context, deadline time.Time, work func(ctx context.Context, inTx bool) (warning, error)) error {
	s.inlineCallers++
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		s.inlineCallers--
	}()

	var w warning
	err := s.gen.callInline(ctx, deadline, func(ctx context.Context, scope Scope) (err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		w, err = work(ctx, scope == ScopeTransaction)
		return err
	})
	s.warn(w)
	return err
}

// reserveInlineLocked calls the store once, and releases the lock meanwhile.
func (s *Segment) reserveInlineLocked(ctx context.Context, n need, inTx bool) (usable span, w warning, err error) {
	r := s.planLocked(n, inTx)
	res, err := func() (SegmentResult, error) {
		s.mu.Unlock()
		defer s.mu.Lock() // also if the store panics, since our callers unlock on the way out
		return s.gen.reserve(ctx, r.req)
	}()
	if w = s.recordLocked(r, res, storeError(err)); err != nil {
		return span{}, w, err
	}
	return s.acceptLocked(r, res), w, nil
}
