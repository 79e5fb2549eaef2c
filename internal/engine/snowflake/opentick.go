package snowflake

import (
	"sync/atomic"

	"github.com/idgen/idgen/internal/engine/idrange"
)

// openTick hands out the sequence numbers of one tick and worker id without a
// lock. It is only ever opened on a committed grant, so claim need not look at
// the lease. seal and reopen need the owner's lock.
type openTick struct {
	size int64 // sequence numbers in a tick
	// base is the id with sequence 0. It only rises.
	base atomic.Int64
	_    [cacheLine]byte
	// used counts the sequence numbers claimed; it runs on past size.
	used atomic.Int64
	_    [cacheLine]byte
}

// claim takes up to n ids. base changes only while the tick is sealed, so if it
// is the same before and after the add, the add counted for that base.
func (t *openTick) claim(n int64) idrange.Range {
	base := t.base.Load()
	end := t.used.Add(n)
	if start := end - n; start < t.size && t.base.Load() == base {
		return idrange.Range{First: base + start, Size: min(end, t.size) - start}
	}
	return idrange.Range{}
}

// claimFor is claim for a demand that may name a shard. If the rest of the tick has
// no id in that shard, the tick is used up.
func (t *openTick) claimFor(d demand) idrange.Range {
	if d.shards == 1 {
		return t.claim(d.count)
	}
	for {
		base, used := t.base.Load(), t.used.Load()
		start := d.firstFit(used)
		if !t.used.CompareAndSwap(used, start+1) {
			continue
		}
		if start >= t.size || t.base.Load() != base {
			return idrange.Range{}
		}
		return idrange.Range{First: base + start, Size: 1}
	}
}

// seal makes every claim fail, and tells whether the tick had been used up.
func (t *openTick) seal() (usedUp bool) { return t.used.Swap(t.size) >= t.size }

// reopen opens a sealed tick on base, with the sequence numbers below used taken.
func (t *openTick) reopen(base, used int64) {
	t.base.Store(base)
	t.used.Store(used)
}

// cacheLine is wide enough for processors that fetch lines in pairs.
const cacheLine = 128
