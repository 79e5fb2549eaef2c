package snowflake

import "math"

// pastCounters is a prime, so that times on whole seconds or days spread over all of them.
const pastCounters = 1_048_573

// workerPast hands out the ids of a grant, in any order of ticks.
type workerPast struct {
	grant  grant
	layout Layout
	// used counts the sequence numbers taken. Ticks share counters, which keeps it
	// at 4 MB for an import of any size. A tick always has the same counter, so it
	// never gets the same number twice.
	used []uint32
}

func newWorkerPast(l Layout, g grant) *workerPast {
	return &workerPast{grant: g, layout: l, used: make([]uint32, pastCounters)}
}

// take returns a forward id, unless the tick is full or not in the grant.
func (p *workerPast) take(tick int64, want demand) (id int64, ok bool) {
	// Each counter starts at another sequence number and wraps around. Otherwise
	// most ids would have sequence 0, and id % n would pick one shard.
	counter := tick % pastCounters
	sequence := want.firstFit(counter + int64(p.used[counter]))
	used := sequence - counter + 1
	if tick > p.grant.ceiling || used > min(int64(1)<<p.layout.SequenceBits, math.MaxUint32) {
		return 0, false
	}
	p.used[counter] = uint32(used) //nolint:gosec // checked above
	return p.layout.Pack(tick, p.grant.workerID) | sequence&mask(p.layout.SequenceBits), true
}
