package segment

import (
	"cmp"

	"github.com/idgen/idgen/core/store"
)

const minSegmentsInCapacity = 2048

// Capacity returns the highest id that the counter's users have a use for.
func (c *Counter) Capacity() int64 { return cmp.Or(c.capacity.Load(), store.MaxID) }

// LimitCapacity tells that a user of the counter has no use for an id above highest. The counter does not stop there,
// but wastes fewer. A limit that it has passed already is ignored, since the ids of its other users go on.
func (c *Counter) LimitCapacity(highest int64) {
	if highest >= c.Capacity() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.highestReserved < highest && highest < c.Capacity() {
		c.capacity.Store(highest)
	}
}

// maxStepLocked keeps the segments of a counter with few ids small, so that a restart drops
// little of them, and a failover's gap can be small and still cover dozens of segments.
func (c *Counter) maxStepLocked() int64 {
	if capacity := c.capacity.Load(); c.highestReserved < capacity {
		return min(c.engine.MaxStep, capacity/minSegmentsInCapacity)
	}
	return c.engine.MaxStep
}
