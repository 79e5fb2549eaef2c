package core

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// leaseState is the lease as the generator holds it. tickIssuer.mu guards it.
type leaseState struct {
	client *leaseClient // nil without a store
	// grant is committed. It covers no tick before the first lease.
	grant    grant
	renewal  *renewal // the one background call in flight
	attempts attempts
	shedder  waitShedder
	took     time.Duration // the last background call
}

type renewal struct {
	done chan struct{}
	err  error
}

// obtainGrant gets a grant for a caller who has none for its tick. It returns one only
// if it was made inside the caller's transaction; a committed one is installed.
func (t *tickIssuer) obtainGrant(ctx context.Context, deadline time.Time, req tickRequest) (txGrant *grant, err error) {
	if t.gen.inline() {
		txGrant, err = t.obtainInline(ctx, deadline, req)
	} else {
		err = t.awaitRenewal(ctx, deadline, req)
	}
	// A lease that is about to end is waited out, so that a restart after a crash works.
	var taken *allTakenError
	if errors.As(err, &taken) && taken.freeIn < time.Until(deadline) {
		if t.gen.await(ctx, time.Now().Add(min(taken.freeIn, maxRefusedBackoff)), nil); ctx.Err() != nil {
			return nil, t.gen.gaveUp(ctx, taken)
		}
		return nil, nil
	}
	return txGrant, err
}

func (t *tickIssuer) obtainInline(ctx context.Context, deadline time.Time, req tickRequest) (txGrant *grant, err error) {
	err = t.gen.callInline(ctx, deadline, func(ctx context.Context, scope Scope) error {
		t.mu.Lock()
		covered, held := req.tick <= t.lease.grant.ceiling, t.lease.grant
		if held.workerID != t.workerID { // the last id came from a transaction's grant
			held = grant{workerID: t.workerID, ceiling: -1}
		}
		t.mu.Unlock()
		if covered {
			return nil
		}
		inTx := scope == ScopeTransaction
		g, err := t.lease.client.acquire(ctx, req, held, inTx)

		t.mu.Lock()
		defer t.mu.Unlock()
		t.lease.attempts.record(storeError(err))
		if err != nil {
			return err
		}
		t.clock.accept(req.reading)
		if inTx {
			txGrant = &g
		} else {
			t.lease.grant = g
		}
		return nil
	})
	return txGrant, err
}

// awaitRenewal returns nil when the caller should look again.
func (t *tickIssuer) awaitRenewal(ctx context.Context, deadline time.Time, req tickRequest) error {
	t.mu.Lock()
	if req.tick <= t.lease.grant.ceiling {
		t.mu.Unlock()
		return nil
	}
	r := t.renewLocked(req)
	patience := t.lease.shedder.admit(t.gen.cfg.WaitTimeout)
	t.mu.Unlock()

	if patience < time.Until(deadline) {
		deadline = time.Now().Add(patience)
	}
	if t.gen.await(ctx, deadline, r.done) && time.Until(deadline) > 0 {
		if permanent(r.err) {
			return r.err
		}
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	cause := t.lease.attempts.lastErr
	if cause == nil && t.lease.took >= t.gen.cfg.Horizon-t.gen.cfg.MaxLead {
		cause = fmt.Errorf("%w: taking a lease lasts %s, so it has ended when it arrives; raise Horizon", ErrUnavailable, t.lease.took.Round(time.Millisecond))
	}
	return t.gen.gaveUpAfter(ctx, patience, cause)
}

// renewIfDueLocked extends a lease that is half used.
func (t *tickIssuer) renewIfDueLocked(req tickRequest) {
	l, ceiling := t.lease.client, t.lease.grant.ceiling
	if l != nil && !t.gen.inline() && ceiling < t.layout.maxTick() && ceiling-req.tick <= l.margin/2 {
		t.renewLocked(req)
	}
}

func (t *tickIssuer) renewLocked(req tickRequest) *renewal {
	if t.lease.renewal != nil {
		return t.lease.renewal
	}
	r, held := &renewal{done: make(chan struct{})}, t.lease.grant
	t.lease.renewal = r
	t.gen.callInBackground(t.lease.attempts.notBefore, func(ctx context.Context) {
		began := time.Now()
		g, err := callOrAbandon(ctx, t.gen, func(ctx context.Context) (grant, error) {
			return t.lease.client.acquire(ctx, req, held, false)
		})
		if t.gen.closed() {
			return
		}
		r.err = storeError(err)

		t.mu.Lock()
		firstFailure := t.lease.attempts.record(r.err)
		t.lease.took = time.Since(began)
		t.lease.shedder.record(t.lease.took, err, t.gen.cfg.WaitTimeout)
		if err == nil {
			t.clock.accept(req.reading)
			t.lease.grant = g
		}
		t.lease.renewal = nil
		t.mu.Unlock()
		close(r.done)
		if firstFailure {
			t.gen.cfg.log().Warn("idgen: cannot lease a worker id", "error", r.err)
		}
	})
	return r
}

// retire makes the worker id safe for a successor, once no more ids are issued.
func (t *tickIssuer) retire(ctx context.Context, lastTick int64) error {
	if t.lease.client != nil {
		if err := t.lease.client.release(ctx, lastTick); err != nil {
			return fmt.Errorf("giving back the worker id: %w", storeError(err))
		}
		return nil
	}
	// With no store to remember the last tick, only the clock can keep a successor off it.
	if lastTick < 0 {
		return nil
	}
	ahead := t.layout.timeOf(lastTick + 1).Sub(t.clock.now())
	if ahead >= t.gen.cfg.WaitTimeout {
		return fmt.Errorf("%w: the last id is %s ahead of the clock; its worker id must not be used again before then", ErrTimeout, ahead)
	}
	time.Sleep(ahead)
	return nil
}
