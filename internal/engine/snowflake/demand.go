package snowflake

import "github.com/idgen/idgen/internal/engine/idrange"

// demand is what a caller wants of a tick: up to count consecutive forward ids,
// of which the first has id % shards == shard. shards is a power of two.
type demand struct{ count, shards, shard int64 }

// anyIDs is a demand for up to count ids, whatever their shard.
func anyIDs(count int64) demand { return demand{count: count, shards: 1} }

// firstFit returns the lowest number from n on that is in the shard.
func (d demand) firstFit(n int64) int64 { return n + d.skip(n) }

// skip is how many numbers from n on are in other shards.
func (d demand) skip(n int64) int64 { return (d.shard - n) & (d.shards - 1) }

// takeFrom splits free into the ids for d, which may be none, and those after them.
// The ids before them are dropped, since ids must rise.
func (d demand) takeFrom(free idrange.Range) (got, rest idrange.Range) {
	skip := d.skip(free.First)
	if skip >= free.Size {
		return idrange.Range{}, free
	}
	got = idrange.Range{First: free.First + skip, Size: min(d.count, free.Size-skip)}
	return got, idrange.Range{First: got.First + got.Size, Size: free.Size - skip - got.Size}
}
