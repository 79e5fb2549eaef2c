package core

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// leaseState is the lease as the generator holds it. tickIssuer.mu guards it.
type leaseState struct {
	lessee *lessee // nil without a store
	// grant is committed. It covers no tick before the first lease.
	grant    grant
	renewal  *renewal // the one background call in flight
	attempts attempts
	took     time.Duration // the last background call
}

type renewal struct {
	done chan struct{}
	err  error
}

// obtain gets a grant for a caller who has none for its tick. It returns one only
// if it was made inside the caller's transaction; a committed one is installed.
func (f *tickIssuer) obtain(ctx context.Context, deadline time.Time, a ask) (lent *grant, err error) {
	if f.gen.inline() {
		lent, err = f.obtainInline(ctx, deadline, a)
	} else {
		err = f.awaitRenewal(ctx, deadline, a)
	}
	// A lease that is about to end is waited out, so that a restart after a crash works.
	var taken *allTakenError
	if errors.As(err, &taken) && taken.freeIn < time.Until(deadline) {
		if f.gen.await(ctx, time.Now().Add(min(taken.freeIn, maxRefusedBackoff)), nil); ctx.Err() != nil {
			return nil, f.gen.gaveUp(ctx, taken)
		}
		return nil, nil
	}
	return lent, err
}

func (f *tickIssuer) obtainInline(ctx context.Context, deadline time.Time, a ask) (lent *grant, err error) {
	err = f.gen.callInline(ctx, deadline, func(ctx context.Context, scope Scope) error {
		f.mu.Lock()
		covered, workerID := a.tick <= f.lease.grant.ceiling, f.workerID
		f.mu.Unlock()
		if covered {
			return nil
		}
		inTx := scope == ScopeTransaction
		g, err := f.lease.lessee.acquire(ctx, a, workerID, inTx)

		f.mu.Lock()
		defer f.mu.Unlock()
		f.lease.attempts.record(storeError(err))
		if err != nil {
			return err
		}
		f.clock.accept(a.reading)
		if inTx {
			lent = &g
		} else {
			f.lease.grant = g
		}
		return nil
	})
	return lent, err
}

// awaitRenewal returns nil when the caller should look again.
func (f *tickIssuer) awaitRenewal(ctx context.Context, deadline time.Time, a ask) error {
	f.mu.Lock()
	if a.tick <= f.lease.grant.ceiling {
		f.mu.Unlock()
		return nil
	}
	r := f.renewLocked(a)
	patience := f.lease.attempts.shedder.admit(f.gen.cfg.WaitTimeout)
	f.mu.Unlock()

	if patience < time.Until(deadline) {
		deadline = time.Now().Add(patience)
	}
	if f.gen.await(ctx, deadline, r.done) && time.Until(deadline) > 0 {
		if permanent(r.err) {
			return r.err
		}
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	cause := f.lease.attempts.lastErr
	if cause == nil && f.lease.took >= f.gen.cfg.Horizon-f.gen.cfg.MaxLead {
		cause = fmt.Errorf("%w: taking a lease lasts %s, so it has ended when it arrives; raise Horizon", ErrUnavailable, f.lease.took.Round(time.Millisecond))
	}
	return f.gen.gaveUpAfter(ctx, patience, cause)
}

// renewIfDueLocked extends a lease that is half used.
func (f *tickIssuer) renewIfDueLocked(a ask) {
	l, ceiling := f.lease.lessee, f.lease.grant.ceiling
	if l != nil && !f.gen.inline() && ceiling < f.layout.maxTick() && ceiling-a.tick <= l.margin/2 {
		f.renewLocked(a)
	}
}

func (f *tickIssuer) renewLocked(a ask) *renewal {
	if f.lease.renewal != nil {
		return f.lease.renewal
	}
	r, held := &renewal{done: make(chan struct{})}, f.lease.grant.workerID
	f.lease.renewal = r
	f.gen.callInBackground(f.lease.attempts.notBefore, func(ctx context.Context) {
		began := time.Now()
		g, err := f.lease.lessee.acquire(ctx, a, held, false)
		if f.gen.closed() {
			return
		}
		r.err = storeError(err)

		f.mu.Lock()
		firstFailure := f.lease.attempts.record(r.err)
		f.lease.took = time.Since(began)
		f.lease.attempts.shedder.record(f.lease.took, err, f.gen.cfg.WaitTimeout)
		if err == nil {
			f.clock.accept(a.reading)
			f.lease.grant = g
		}
		f.lease.renewal = nil
		f.mu.Unlock()
		close(r.done)
		if firstFailure {
			f.gen.cfg.log().Warn("idgen: cannot lease a worker id", "error", r.err)
		}
	})
	return r
}

// retire makes the worker id safe for a successor, once no more ids are issued.
func (f *tickIssuer) retire(ctx context.Context, lastTick int64) error {
	if f.lease.lessee != nil {
		if err := f.lease.lessee.release(ctx, lastTick); err != nil {
			return fmt.Errorf("giving back the worker id: %w", storeError(err))
		}
		return nil
	}
	// With no store to remember the last tick, only the clock can keep a successor off it.
	if lastTick < 0 {
		return nil
	}
	ahead := f.layout.timeOf(lastTick + 1).Sub(f.clock.now())
	if ahead >= f.gen.cfg.WaitTimeout {
		return fmt.Errorf("%w: the last id is %s ahead of the clock; its worker id must not be used again before then", ErrTimeout, ahead)
	}
	time.Sleep(ahead)
	return nil
}
