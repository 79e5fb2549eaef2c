package core

import (
	"context"
	"time"
)

// refillInline is refill for a store that allows no background work.
func (s *Segment) refillInline(ctx context.Context, want int64) (span, error) {
	s.mu.Lock()
	got, done, err := s.takeLocked(want)
	s.mu.Unlock()
	for deadline := time.Now().Add(s.gen.cfg.WaitTimeout); !done && err == nil; {
		report := func() {}
		err = s.gen.callInline(ctx, deadline, func(ctx context.Context, scope Scope) (err error) {
			got, done, err = s.reserveInline(ctx, want, scope == ScopeTransaction, &report)
			return err
		})
		report()
	}
	return got, err
}

// reserveInline calls the store once, unless ids came to hand meanwhile. It is
// not done if a concurrent caller overtook its reservation.
func (s *Segment) reserveInline(ctx context.Context, want int64, inTx bool, report *func()) (got span, done bool, err error) {
	s.mu.Lock()
	if got, done, err := s.takeLocked(want); done || inTx && want == 0 {
		s.mu.Unlock()
		return got, true, err
	}
	s.waits++
	req := s.requestLocked(want, inTx)
	s.mu.Unlock()

	res, err := s.gen.store.ReserveSegment(ctx, req)

	s.mu.Lock()
	defer s.mu.Unlock()
	var usable span
	if usable, *report = s.acceptLocked(req, res, storeError(err)); err != nil {
		return span{}, false, err
	}
	if !inTx {
		s.spare = usable
	}
	// Ids in hand are lower than a transaction's, so they go first. What the
	// transaction reserved is for this call alone: a rollback may undo it.
	if got, done, err = s.takeLocked(want); !done && inTx {
		got, done = span{usable.first, min(usable.size, want)}, usable.size > 0
	}
	return got, done, err
}
