package segment

import (
	"context"
	"errors"
	"iter"

	"github.com/idgen/idgen/internal/engine/errs"
)

// Check reserves ids for each biz that is in use and has none, and tells whether any biz can issue one now.
func Check(ctx context.Context, bizzes iter.Seq[*Counter]) (anyWorks bool, err error) {
	var lastRefusal error
	for unscoped := range bizzes {
		for _, c := range [...]*Counter{unscoped, unscoped.biz.lastScope.Load()} {
			if c == nil || !c.inUse() {
				continue
			}
			switch err := c.Warm(ctx); {
			case err == nil:
				anyWorks = true
			case !isRefusal(err):
				return anyWorks, err
			case c.biz.fetches.Load() > 0:
				lastRefusal = err
			}
		}
	}
	if anyWorks {
		return true, nil
	}
	return false, lastRefusal
}

// inUse tells whether c has called the store, leaving out a biz that was only ever refused.
func (c *Counter) inUse() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	onlyRefused := c.biz.fetches.Load() == 0 && isRefusal(c.attempts.LastErr)
	return c.attempts.Succeeded+c.attempts.Failed > 0 && !onlyRefused
}

// isRefusal tells whether err may concern one biz alone, rather than the way to the store.
func isRefusal(err error) bool {
	return errs.Permanent(err) && !errors.Is(err, errs.ErrUnavailable) && !errors.Is(err, errs.ErrPoolFull) &&
		!errors.Is(err, errs.ErrClosed)
}
