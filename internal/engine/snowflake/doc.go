// Package snowflake issues time-ordered ids on a leased worker id. A [Stream] takes ids from the open tick
// with no lock; the [Issuer] moves from tick to tick, and keeps the lease; a [Backfill] issues ids of the past.
//
// No id has a tick that its worker id's lease does not cover, and a lease starts above every tick that the row
// has ever covered. So clocks decide how long a caller waits, and never whether an id is unique.
//
// It imports the standard library, core/store, and errs, idrange and storecall beside it.
package snowflake

import (
	"time"

	"github.com/idgen/idgen/core/store"
)

// Config has the fields of core.Config that concern snowflakes, with their defaults filled in.
type Config struct {
	// Store is nil for a generator that has none, and so one worker id for good.
	Store  store.Store
	Layout Layout
	// LayoutText is what the store records of the layout.
	LayoutText              string
	FirstWorker, LastWorker int64
	// Now is nil for the system's clock.
	Now                                          func() time.Time
	MaxLead, MaxRollback, Horizon, MaxClockAhead time.Duration
}
