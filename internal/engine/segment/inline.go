package segment

import (
	"context"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/idrange"
)

// refillInline is refill for a store that allows no background work.
func (c *Counter) refillInline(ctx context.Context, want int64) (idrange.Range, error) {
	c = c.lockLive()
	defer c.mu.Unlock()
	got, done, err := c.takeLocked(want)
	// Ids must rise, so a range is useless if another caller got a higher one meanwhile. Then this reserves again.
	for deadline := time.Now().Add(c.engine.Calls.Timeout()); !done && err == nil; {
		err = c.inTurnLocked(ctx, deadline, func(ctx context.Context, inTx bool) (w warning, err error) {
			if got, done, err = c.takeLocked(want); done || inTx && want == 0 {
				done = true
				return w, err
			}
			c.biz.waits.Add(1)
			usable, w, err := c.reserveInlineLocked(ctx, need{draw: true, ids: want}, inTx)
			if err != nil {
				return w, err
			}
			// Reserved ids are lower than a transaction's, so they go first. What the
			// transaction reserved is for this call alone: a rollback may undo it.
			if got, done, err = c.takeLocked(want); !done && inTx {
				got, done = idrange.Range{First: usable.First, Size: min(usable.Size, want)}, usable.Size > 0
			}
			return w, err
		})
	}
	return got, err
}

// skipInlineLocked has the counter pass top, the highest of ids, in a store that
// allows no background work.
func (c *Counter) skipInlineLocked(ctx context.Context, ids []int64, top int64) error {
	deadline := time.Now().Add(c.engine.Calls.Timeout())
	return c.inTurnLocked(ctx, deadline, func(ctx context.Context, inTx bool) (w warning, err error) {
		if top > c.committed {
			_, w, err = c.reserveInlineLocked(ctx, need{skip: top}, inTx)
		}
		c.dropReservedLocked(ids) // another caller may have reserved some of them meanwhile
		return w, err
	})
}

// inTurnLocked runs work, with the lock held, when the caller may call the store.
// It releases the lock while it waits for that and while it logs work's warning.
func (c *Counter) inTurnLocked(
	ctx context.Context, deadline time.Time, work func(ctx context.Context, inTx bool) (warning, error),
) error {
	c.inlineCallers++
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		c.inlineCallers--
	}()

	var w warning
	err := c.engine.Calls.CallInline(ctx, deadline, func(ctx context.Context, inTx bool) (err error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		w, err = work(ctx, inTx)
		return err
	})
	c.warn(w)
	return err
}

// reserveInlineLocked calls the store once, and releases the lock meanwhile.
func (c *Counter) reserveInlineLocked(
	ctx context.Context, n need, inTx bool,
) (usable idrange.Range, w warning, err error) {
	r := c.planLocked(n, inTx)
	res, err := func() (store.SegmentResult, error) {
		c.mu.Unlock()
		defer c.mu.Lock() // also if the store panics, since our callers unlock on the way out
		return c.engine.reserve(ctx, r.req)
	}()
	if w = c.recordLocked(r, res, errs.FromStore(err)); err != nil {
		return idrange.Range{}, w, err
	}
	return c.acceptLocked(r, res), w, nil
}
