package snowflake

import (
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/errs"
)

// Layout is a core.Layout that is valid.
type Layout struct {
	Epoch                                              time.Time
	Tick                                               time.Duration
	TimeBits, WorkerBits, SequenceBits, DataCenterBits int
}

// Expiry is the first instant for which the layout has no id.
func (l Layout) Expiry() time.Time { return l.TimeOf(l.MaxTick() + 1) }

// Expired is the error for a time from Expiry on.
func (l Layout) Expired() error {
	return fmt.Errorf("%w: the snowflake layout ends at %s", errs.ErrExhausted, Stamp(l.Expiry()))
}

// MaxTick is the last tick.
func (l Layout) MaxTick() int64 { return mask(l.TimeBits) }

// ticks is the number of whole ticks in d.
func (l Layout) ticks(d time.Duration) int64 { return int64(d / l.Tick) }

// TickOf returns the tick that contains a time.
func (l Layout) TickOf(unixMilli int64) int64 {
	return (unixMilli - l.Epoch.UnixMilli()) / l.Tick.Milliseconds()
}

// TimeOf returns the start of a tick.
func (l Layout) TimeOf(tick int64) time.Time {
	return time.UnixMilli(l.Epoch.UnixMilli() + tick*l.Tick.Milliseconds()).UTC()
}

// Pack returns the id with sequence 0.
func (l Layout) Pack(tick, workerID int64) int64 {
	return (tick<<l.WorkerBits | workerID) << l.SequenceBits
}

func mask(bits int) int64 { return 1<<bits - 1 }

// Stamp writes a time as layouts and errors show it.
func Stamp(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
