package snowflake

import (
	"math"
	"time"
)

// expiryNotice is how long before the layout's end the daily warning starts.
const expiryNotice = 365 * 24 * time.Hour

// firstExpiryWarning is the lowest id that is within expiryNotice of the layout's end.
func firstExpiryWarning(l Layout) int64 {
	return l.Pack(max(l.MaxTick()-l.ticks(expiryNotice), 0), 0)
}

// warnOfExpiry logs, at most once a day, that id is near the layout's end.
func (t *Issuer) warnOfExpiry(id int64) {
	at := t.warnAt.Load()
	if id < at {
		return
	}
	l := &t.layout
	tomorrow := id>>(l.WorkerBits+l.SequenceBits) + max(l.ticks(24*time.Hour), 1)
	next := int64(math.MaxInt64)
	if tomorrow <= l.MaxTick() {
		next = l.Pack(tomorrow, 0)
	}
	if t.warnAt.CompareAndSwap(at, next) {
		t.calls.Log().Warn("idgen: the snowflake layout runs out within a year", "expiry", l.Expiry())
	}
}
