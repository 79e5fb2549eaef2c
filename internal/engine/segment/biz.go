package segment

import (
	"sync/atomic"

	"github.com/idgen/idgen/internal/engine/storecall"
)

const minSegmentsInCapacity = 2048

// bizState is what the counters of one biz share. They count together, so that
// Stats takes no longer with many scopes than with one.
type bizState struct {
	name string

	fetches, failures, waits, rewinds, highest, scopes atomic.Int64 // see Stats

	// capacity is how many ids each counter has, or 0 if its tag sets no limit.
	capacity atomic.Int64

	failing   atomic.Bool             // whether the last store call failed
	lastScope atomic.Pointer[Counter] // nil if the biz has no scopes
	// patience is shared because callers who fill a pooler may each have a new scope.
	patience storecall.Patience
}

// maxStep keeps the segments of a counter with few ids small, so that a restart drops
// little of them, and a failover's gap can be small and still cover dozens of segments.
func (b *bizState) maxStep(configured int64) int64 {
	if capacity := b.capacity.Load(); capacity > 0 {
		return min(configured, capacity/minSegmentsInCapacity)
	}
	return configured
}

// record counts a store call, and tells whether it is the first of a run of failures.
func (b *bizState) record(err error) (firstFailure bool) {
	if err == nil {
		b.fetches.Add(1)
		b.failing.Store(false)
		return false
	}
	b.failures.Add(1)
	return !b.failing.Swap(true)
}

func (b *bizState) raiseHighest(id int64) {
	for old := b.highest.Load(); old < id && !b.highest.CompareAndSwap(old, id); {
		old = b.highest.Load()
	}
}

// SetCapacity tells how many ids each counter of this one's biz has. Only scrambled counters have such a limit.
func (c *Counter) SetCapacity(ids int64) { c.biz.capacity.Store(ids) }
