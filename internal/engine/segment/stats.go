package segment

import "cmp"

// Stats is core.SegmentStats.
type Stats struct {
	Biz                                       string
	InHand, Highest, Step                     int64
	NextReady                                 bool
	Fetches, Failures, Waits, Rewinds, Scopes int64
}

// Stats describes the biz whose unscoped counter this is.
func (c *Counter) Stats() Stats {
	b, current := c.biz, cmp.Or(c.biz.lastScope.Load(), c)
	current.mu.Lock()
	defer current.mu.Unlock()
	return Stats{
		Biz: b.name, Highest: b.highest.Load(), Scopes: b.scopes.Load(),
		InHand: current.reservedLocked(), Step: current.sizer.size, NextReady: current.spare.Size > 0,
		Fetches: b.fetches.Load(), Failures: b.failures.Load(), Waits: b.waits.Load(), Rewinds: b.rewinds.Load(),
	}
}
