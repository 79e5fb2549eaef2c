package core

import (
	"cmp"
	"slices"
	"time"

	"github.com/idgen/idgen/core/store"
)

// Stats is a snapshot of a generator. Counts are since [New].
type Stats struct {
	// Segments has an entry for each biz, in order of name.
	Segments []SegmentStats
	// Gapless has an entry for each biz of gapless counters, in order of name.
	Gapless   []GaplessStats
	Snowflake SnowflakeStats
	// Collisions counts the times that a drawn id turned out to belong to a row
	// that got it elsewhere, such as from raw SQL or another process's import.
	Collisions int64
	// Store is zero for a generator that has none.
	Store StoreStats
}

// StoreStats counts what a store has seen since it was made. It is a
//
//	struct {
//		PoolOverflows   int64 // the times that the store went over its pool's limit
//		PrimaryChanges  int64 // the times that another server was found to be the primary
//		TablesRecreated int64 // the times that a table in use was gone and was made again
//	}
type StoreStats = store.Stats

// SegmentStats describes one biz.
//
// A biz with a counter for each tenant or period has one entry too. Its counts
// and Highest cover all those counters, while InHand, Step and NextReady describe
// the one that was used last.
type SegmentStats struct {
	Biz string
	// InHand is how many ids can be issued without the store.
	InHand int64
	// Highest is the highest id that this generator has reserved.
	Highest int64
	// Step is the current segment size.
	Step int64
	// NextReady tells whether the next segment has been fetched.
	NextReady bool
	// Fetches and Failures count the store calls that succeeded and failed.
	Fetches, Failures int64
	// Waits counts the times that a caller had to wait for the store to get ids.
	Waits int64
	// Rewinds counts the times that the counter was found below a value that this
	// generator had seen it reach. Lost writes can go unnoticed: by this generator's
	// next reservation, other processes may have moved the counter past that value.
	Rewinds int64
	// Scopes is how many of the biz's counters for a tenant or period are in memory.
	Scopes int64
}

// SnowflakeStats describes the snowflakes.
type SnowflakeStats struct {
	// WorkerID is the worker id last used, or -1 before the first id.
	WorkerID int64
	// LeaseLeft is how long ids can be issued without the store. An idle
	// generator lets its lease run out, and takes one again when it is needed.
	LeaseLeft time.Duration
	// Renewals and Failures count the attempts to take or extend a lease.
	Renewals, Failures int64
	// Rollbacks counts the steps back of the clock, tolerated or not.
	Rollbacks int64
	// Expiry is when the layout runs out.
	Expiry time.Time
}

// GaplessStats describes all the gapless counters of one biz.
type GaplessStats struct {
	Biz string
	// Drawn counts the numbers drawn, also those that were then rolled back or given back.
	Drawn int64
	// LockWait is the time that callers spent on locking and moving a counter. With no
	// other transaction in the way, that is one round trip for each draw.
	LockWait time.Duration
	// Timeouts counts the waits that WaitTimeout or the caller's deadline ended, and Failures the store's other errors.
	Timeouts, Failures int64
}

// Stats returns a snapshot. It does not call the database.
func (g *Generator) Stats() Stats {
	stats := Stats{Snowflake: SnowflakeStats(g.issuer.Stats()), Collisions: g.series.Collisions.Load()}
	for counter := range g.eachBiz {
		stats.Segments = append(stats.Segments, SegmentStats(counter.Stats()))
	}
	slices.SortFunc(stats.Segments, func(a, b SegmentStats) int { return cmp.Compare(a.Biz, b.Biz) })
	for _, gapless := range g.series.GaplessStats() {
		stats.Gapless = append(stats.Gapless, GaplessStats(gapless))
	}
	if g.store != nil {
		stats.Store = g.store.StoreStats()
	}
	return stats
}
