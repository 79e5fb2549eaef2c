package segment

import (
	"sync/atomic"

	"github.com/idgen/idgen/internal/engine/storecall"
)

// bizState is what the counters of one biz share. They count together, so that
// Stats takes no longer with many scopes than with one.
type bizState struct {
	name string

	fetches, failures, waits, rewinds, highest, scopes atomic.Int64 // see Stats

	// scrambled is set if the counts are not the numbers in the tables.
	scrambled atomic.Bool

	failing   atomic.Bool             // whether the last store call failed
	lastScope atomic.Pointer[Counter] // nil if the biz has no scopes
	// patience is for the whole biz. The transactions that use up a pooler's connections may each wait for another
	// scope, and no single counter would then wait long enough to notice.
	patience storecall.Patience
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

// MarkScrambled tells that the tables' numbers say nothing of where the counters of this one's biz have to start.
func (c *Counter) MarkScrambled() { c.biz.scrambled.Store(true) }
