package core

import (
	"context"
	"time"
)

// refillInline is refill for a store that allows no background work.
func (s *Segment) refillInline(ctx context.Context, want int64) (got span, err error) {
	deadline := time.Now().Add(s.gen.cfg.WaitTimeout)
	for got.size == 0 && err == nil {
		s.mu.Lock()
		got, err = s.takeLocked(want)
		s.mu.Unlock()
		if got.size > 0 || err != nil {
			break
		}
		report := func() {}
		err = s.gen.callInline(ctx, deadline, func(ctx context.Context, scope Scope) (err error) {
			got, report, err = s.reserveInline(ctx, want, scope == ScopeTransaction)
			return err
		})
		report()
	}
	return got, err
}

// reserveInline calls the store once, unless ids came to hand meanwhile. It
// returns no ids if a concurrent caller overtook its reservation.
func (s *Segment) reserveInline(ctx context.Context, want int64, inTx bool) (got span, report func(), err error) {
	s.mu.Lock()
	if got, err := s.takeLocked(want); got.size > 0 || err != nil {
		s.mu.Unlock()
		return got, func() {}, err
	}
	s.waits++
	req := s.requestLocked(want, inTx)
	s.mu.Unlock()

	res, err := s.gen.store.ReserveSegment(ctx, req)

	s.mu.Lock()
	defer s.mu.Unlock()
	usable, report := s.acceptLocked(req, res, storeError(err))
	if err != nil {
		return span{}, report, err
	}
	if !inTx {
		s.spare = usable
	}
	// Ids in hand are lower than a transaction's, so they go first. What the
	// transaction reserved is for this call alone: a rollback may undo it.
	if got, err = s.takeLocked(want); got.size == 0 && err == nil && inTx {
		got = span{usable.first, min(usable.size, want)}
	}
	return got, report, err
}
