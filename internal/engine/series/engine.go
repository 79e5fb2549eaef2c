package series

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/segment"
	"github.com/idgen/idgen/internal/engine/storecall"
	"github.com/idgen/idgen/internal/flight"
)

// Engine is what the series of one generator share. Its exported fields are set before its first use.
type Engine struct {
	// Store is nil for a generator that issues only snowflakes.
	Store    store.Store
	Calls    *storecall.Runner
	Segments *segment.Engine
	// Now is the generator's clock, or nil for [time.Now].
	Now func() time.Time
	// Tables are the application's tables, as far as the ORM adapters know them.
	Tables TableList
	// Collisions counts the drawn numbers that turned out to belong to another row.
	Collisions atomic.Int64

	gapless sync.Map // biz → *gaplessCounts
	keys    sync.Map // biz → *keyLoader
	// keyReads are the calls that read many keys at once.
	keyReads flight.Group[string, []store.ScrambleKey]
}

// GaplessStats is core.GaplessStats.
type GaplessStats struct {
	Biz                string
	Drawn              int64
	LockWait           time.Duration
	Timeouts, Failures int64
}

type gaplessCounts struct{ drawn, lockWait, timeouts, failures atomic.Int64 }

// GaplessStats has an entry for each biz of gapless counters, in order of name.
func (e *Engine) GaplessStats() (stats []GaplessStats) {
	for biz, counts := range e.gapless.Range {
		c := counts.(*gaplessCounts)
		stats = append(stats, GaplessStats{
			Biz: biz.(string), Drawn: c.drawn.Load(), LockWait: time.Duration(c.lockWait.Load()),
			Timeouts: c.timeouts.Load(), Failures: c.failures.Load(),
		})
	}
	slices.SortFunc(stats, func(a, b GaplessStats) int { return cmp.Compare(a.Biz, b.Biz) })
	return stats
}
