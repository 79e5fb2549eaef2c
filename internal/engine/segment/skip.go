package segment

import (
	"context"
	"slices"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
)

// lastStretch is where the last trillion ids begin. No counter gets there by
// counting, and one that was raised that far would soon run out.
const lastStretch = store.MaxID - 1<<40

// Skip makes sure that none of ids is issued from now on; see core.Segment.Skip.
func (c *Counter) Skip(ctx context.Context, ids ...int64) error {
	if c.broken != nil {
		return c.named(c.broken)
	}
	if c.engine.Calls.Closed() {
		return c.named(errs.ErrClosed)
	}
	if err := c.startAboveTables(ctx); err != nil {
		return err
	}
	c = c.lockLive()
	c.dropReservedLocked(ids)
	switch top := c.highestToPassLocked(ids); {
	case top <= c.committed:
		c.mu.Unlock()
		return nil
	case c.engine.Calls.Inline():
		defer c.mu.Unlock()
		return c.named(c.skipInlineLocked(ctx, ids, top))
	default:
		// The copy lets the caller's slice stay on its stack in the other cases.
		_, err := c.unlockAndWait(ctx, &c.skipWaiters, &waiter{since: time.Now(), skip: slices.Clone(ids), top: top})
		return c.named(err)
	}
}

// highestToPassLocked returns the highest of ids that the counter could ever issue, or 0.
func (c *Counter) highestToPassLocked(ids []int64) (top int64) {
	reach := int64(lastStretch)
	if c.nextFloorLocked() > lastStretch {
		reach = store.MaxID
	}
	for _, id := range ids {
		if id <= reach {
			top = max(top, id)
		}
	}
	return top
}

// dropReservedLocked drops the reserved ids up to the highest of ids that is in reserve.
func (c *Counter) dropReservedLocked(ids []int64) {
	unclaimed := c.window.Load().unclaimed()
	for _, id := range ids {
		if unclaimed.Contains(id) || c.spare.Contains(id) {
			c.dropThroughLocked(id)
		}
	}
}

// serveSkipWaitersLocked applies the ids to skip to what a fetch has brought, and
// lets those go whose ids the counter has passed.
func (c *Counter) serveSkipWaitersLocked() {
	for place, w := range waiters(&c.skipWaiters) {
		c.dropReservedLocked(w.skip)
		if w.top <= c.committed {
			c.skipWaiters.Remove(place)
			close(w.done)
		}
	}
}
