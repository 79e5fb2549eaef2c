package snowflake

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/internal/engine/errs"
)

// minLeadToRest is how far ahead the open tick must be for a timer to take the
// place of reading the clock. It is well above a timer's usual lateness.
const minLeadToRest = 20 * time.Millisecond

// clock reads the wall clock for snowflakes, and notices when it steps back. Times
// are Unix microseconds. Every method but sameTick needs the issuer's lock.
type clock struct {
	custom    func() time.Time // nil for the system's
	origin    time.Time        // zero of the monotonic readings
	tolerance time.Duration

	// until is the monotonic time at which the open tick ends. Comparing with it
	// costs half as much as reading the system's wall clock. A custom clock has no
	// monotonic part, so it is read on every call and compared with tickEnd.
	until, tickEnd atomic.Int64
	// resting is set while the open tick is so far in the future that the system
	// clock need not be read at all. alarm clears it before that tick comes.
	resting atomic.Bool
	alarm   *time.Timer
	// high is the highest reading that an id or a lease was based on.
	high atomic.Int64

	wasBehind bool
	rollbacks int64
}

// reading is one reading of the clock.
type reading struct {
	wall int64
	// at is wall, or the highest accepted reading if that is later.
	at        int64
	monotonic time.Duration
}

func (r reading) behind() bool { return r.wall < r.at }

// sameTick tells, without a lock, whether the last published reading still holds.
func (c *clock) sameTick() bool {
	if c.custom == nil {
		return c.resting.Load() || int64(time.Since(c.origin)) < c.until.Load()
	}
	high := c.high.Load()
	wall := c.custom().UnixMicro()
	return high <= wall && wall < c.tickEnd.Load() && (wall == high || c.high.CompareAndSwap(high, wall))
}

func (c *clock) now() time.Time {
	if c.custom == nil {
		return time.Now()
	}
	return c.custom()
}

func (c *clock) read() (reading, error) {
	// Load high before reading the clock. In the other order, another goroutine
	// could raise it in between, which would look like a step back.
	high := c.high.Load()
	now := time.Now()
	r := reading{monotonic: now.Sub(c.origin)}
	if c.custom != nil {
		now = c.custom()
	}
	r.wall = now.UnixMicro()
	r.at = max(r.wall, high)
	if r.behind() && !c.wasBehind {
		c.rollbacks++
	}
	c.wasBehind = r.behind()
	if r.behind() && r.at-r.wall > c.tolerance.Microseconds() && high > 0 {
		c.until.Store(0)
		c.rest(0)
		return reading{}, fmt.Errorf("%w by %s, more than the %s tolerated",
			errs.ErrClockBackwards, time.UnixMicro(r.at).Sub(time.UnixMicro(r.wall)), c.tolerance)
	}
	return r, nil
}

// accept makes r the mark that steps back are measured from.
func (c *clock) accept(r reading) {
	for {
		high := c.high.Load()
		if r.at <= high || c.high.CompareAndSwap(high, r.at) {
			return
		}
	}
}

// publish accepts r and lets sameTick hold for the time left in its tick.
func (c *clock) publish(r reading, left time.Duration) {
	c.accept(r)
	c.tickEnd.Store(r.at + left.Microseconds())
	c.until.Store(int64(r.monotonic + left))
}

// rest stops sameTick from reading the clock while the open tick is far in the
// future, as it is when a burst borrows time. lead is how far.
func (c *clock) rest(lead time.Duration) {
	switch resting := c.resting.Load(); {
	case lead < minLeadToRest || c.custom != nil:
		if resting {
			c.resting.Store(false)
			c.alarm.Stop()
		}
	case resting: // the alarm is set; if it rings too early, the clock is merely read again
	case c.alarm == nil:
		c.resting.Store(true)
		c.alarm = time.AfterFunc(lead/2, func() { c.resting.Store(false) })
	default:
		c.resting.Store(true)
		c.alarm.Reset(lead / 2)
	}
}
