package snowflake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/storecall"
)

// leaseState is the lease as the generator holds it. Issuer.mu guards it.
type leaseState struct {
	client *leaseClient // nil without a store
	// grant is committed. It covers no tick before the first lease.
	grant    grant
	renewal  *renewal // the one background call in flight
	attempts storecall.Attempts
	patience storecall.Patience
	took     time.Duration // the last background call
}

type renewal struct {
	done chan struct{}
	err  error
}

// obtainGrant gets a grant for a caller who has none for its tick. It returns one only
// if it was made inside the caller's transaction; a committed one is installed.
func (t *Issuer) obtainGrant(ctx context.Context, deadline time.Time, req tickRequest) (txGrant *grant, err error) {
	if t.calls.Inline() {
		txGrant, err = t.obtainInline(ctx, deadline, req)
	} else {
		err = t.awaitRenewal(ctx, deadline, req)
	}
	// A lease that is about to end is waited out, so that a restart after a crash works.
	var taken *allTakenError
	if errors.As(err, &taken) && taken.freeIn < time.Until(deadline) {
		if t.calls.Await(ctx, time.Now().Add(min(taken.freeIn, storecall.MaxRefusedBackoff)), nil); ctx.Err() != nil {
			return nil, t.calls.GaveUp(ctx, taken)
		}
		return nil, nil
	}
	return txGrant, err
}

func (t *Issuer) obtainInline(ctx context.Context, deadline time.Time, req tickRequest) (txGrant *grant, err error) {
	err = t.calls.CallInline(ctx, deadline, func(ctx context.Context, inTx bool) error {
		t.mu.Lock()
		covered, held := req.tick <= t.lease.grant.ceiling, t.lease.grant
		if held.workerID != t.workerID { // the last id came from a transaction's grant
			held = grant{workerID: t.workerID, ceiling: -1}
		}
		t.mu.Unlock()
		if covered {
			return nil
		}
		g, err := t.lease.client.acquire(ctx, req, held, inTx)

		t.mu.Lock()
		defer t.mu.Unlock()
		t.lease.attempts.Record(errs.FromStore(err))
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
func (t *Issuer) awaitRenewal(ctx context.Context, deadline time.Time, req tickRequest) error {
	t.mu.Lock()
	if req.tick <= t.lease.grant.ceiling {
		t.mu.Unlock()
		return nil
	}
	r := t.renewLocked(ctx, req)
	patience := t.lease.patience.Admit(t.calls.Timeout())
	t.mu.Unlock()

	if patience < time.Until(deadline) {
		deadline = time.Now().Add(patience)
	}
	if t.calls.Await(ctx, deadline, r.done) && time.Until(deadline) > 0 {
		if errs.Permanent(r.err) {
			return r.err
		}
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	cause := t.lease.attempts.LastErr
	if cause == nil && t.lease.took >= t.cfg.Horizon-t.cfg.MaxLead {
		cause = fmt.Errorf("%w: taking a lease lasts %s, so it has ended when it arrives; raise Horizon",
			errs.ErrUnavailable, t.lease.took.Round(time.Millisecond))
	}
	return t.calls.GaveUpAfter(ctx, patience, cause)
}

// renewIfDueLocked extends a lease that is half used.
func (t *Issuer) renewIfDueLocked(req tickRequest) {
	l, ceiling := t.lease.client, t.lease.grant.ceiling
	if l != nil && !t.calls.Inline() && ceiling < t.layout.MaxTick() && ceiling-req.tick <= l.margin/2 {
		t.renewLocked(context.Background(), req)
	}
}

func (t *Issuer) renewLocked(caller context.Context, req tickRequest) *renewal {
	if t.lease.renewal != nil {
		return t.lease.renewal
	}
	r, held := &renewal{done: make(chan struct{})}, t.lease.grant
	t.lease.renewal = r
	t.calls.InBackground(caller, t.lease.attempts.NotBefore, func(ctx context.Context) {
		began := time.Now()
		g, err := storecall.CallOrAbandon(ctx, t.calls, func(ctx context.Context) (grant, error) {
			return t.lease.client.acquire(ctx, req, held, false)
		})
		if t.calls.Closed() {
			return
		}
		r.err = errs.FromStore(err)

		t.mu.Lock()
		firstFailure := t.lease.attempts.Record(r.err)
		t.lease.took = time.Since(began)
		t.lease.patience.Record(t.lease.took, err, t.calls.Timeout())
		if err == nil {
			t.clock.accept(req.reading)
			t.lease.grant = g
		}
		t.lease.renewal = nil
		t.mu.Unlock()
		close(r.done)
		if firstFailure {
			t.calls.Log().Warn("idgen: cannot lease a worker id", "error", r.err)
		}
	})
	return r
}

// Retire makes the worker id safe for a successor, once no more ids are issued.
func (t *Issuer) Retire(ctx context.Context, lastTick int64) error {
	if t.lease.client != nil {
		if err := t.lease.client.release(ctx, lastTick); err != nil {
			return fmt.Errorf("giving back the worker id: %w", errs.FromStore(err))
		}
		return nil
	}
	// With no store to remember the last tick, only the clock can keep a successor off it.
	if lastTick < 0 {
		return nil
	}
	ahead := t.layout.TimeOf(lastTick + 1).Sub(t.clock.now())
	if ahead >= t.calls.Timeout() {
		return fmt.Errorf("%w: the last id is %s ahead of the clock; its worker id must not be used again before then",
			errs.ErrTimeout, ahead)
	}
	time.Sleep(ahead)
	return nil
}
