package core

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxNap is how long a caller who waits for a tick sleeps before it looks
	// again at the clock, its context and Close.
	maxNap = 5 * time.Millisecond
	// catchUp is how late a caller may wake and still use the tick that it slept
	// for. Timers overshoot by about a millisecond, which would waste whole ticks.
	catchUp = 2 * time.Millisecond
	// grace is how long the tick that a sleeper opens stays in use at least, since
	// it may wake at the very end of it.
	grace = 800 * time.Microsecond
	// expiryNotice is how long before the layout's end the daily warning starts.
	expiryNotice = 365 * 24 * time.Hour
)

var errTickUsedUp = errors.New("the tick's sequence is used up and the clock has not reached the next")

// tickIssuer moves a generator's snowflakes from tick to tick.
type tickIssuer struct {
	open  openTick
	clock clock

	gen    *Generator
	layout Layout
	lead   int64        // MaxLead in ticks
	warnAt atomic.Int64 // the next id at which to warn of the layout's end

	mu sync.Mutex
	// tick and workerID are those of the last id. tick never falls, and stays the
	// same only on the same worker id, which is why ids rise.
	tick, workerID int64
	// openThrough is the last tick of the clock in which open may still be used.
	openThrough int64
	// These are monotonic. graceEnds is set only with the system's clock.
	openedAt, graceEnds time.Duration
	// resumeAt is the next sequence number of a tick that was issued on a
	// transaction's grant, and so never opened; otherwise it is open.size.
	resumeAt int64
	// pacing is set from a step back until the clock has caught up with the ids.
	pacing bool
	lease  leaseState
}

// call is the state of one caller on the locked path.
type call struct {
	want  int64
	slept bool
	// lent was granted inside the caller's transaction, and is for this call only.
	lent *grant
}

// stall is what a caller has to do before it can have an id: sleep, or else get a grant.
type stall struct {
	sleep time.Duration
	ask   ask
}

func newTickIssuer(g *Generator) *tickIssuer {
	l := g.cfg.Layout
	f := &tickIssuer{gen: g, layout: l, lead: l.ticks(g.cfg.MaxLead), tick: -1, workerID: -1, openThrough: -1}
	f.open.size = 1 << l.SequenceBits
	f.open.seal()
	f.resumeAt = f.open.size
	f.clock.custom, f.clock.origin, f.clock.tolerance = g.cfg.Now, time.Now(), max(g.cfg.MaxRollback, 0)
	f.warnAt.Store(l.pack(max(l.maxTick()-l.ticks(expiryNotice), 0), 0))
	f.lease.grant = grant{workerID: -1, ceiling: -1}
	if g.store == nil {
		f.lease.grant = grant{workerID: g.cfg.firstWorker, ceiling: l.maxTick()}
	} else {
		f.lease.lessee = newLessee(g.store, &g.cfg)
	}
	return f
}

// advance returns 1 to want ids, waiting for a tick or a lease if it must.
func (f *tickIssuer) advance(ctx context.Context, want int64) (span, error) {
	c := call{want: want}
	var deadline time.Time
	for {
		got, stalled, err := f.step(&c)
		if got.size > 0 {
			f.warnOfExpiry(got.first)
			return got, nil
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(f.gen.cfg.WaitTimeout)
		}
		switch {
		case err != nil:
		case stalled.sleep == 0:
			c.lent, err = f.obtain(ctx, deadline, stalled.ask)
		case ctx.Err() != nil || time.Until(deadline) <= 0:
			err = f.gen.gaveUp(ctx, errTickUsedUp)
		default:
			time.Sleep(min(stalled.sleep, maxNap))
			c.slept = true
		}
		if err != nil {
			return span{}, fmt.Errorf("snowflake: %w", err)
		}
	}
}

// step issues ids if that needs no waiting, and otherwise says what to wait for.
func (f *tickIssuer) step(c *call) (span, stall, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.gen.closed() {
		return span{}, stall{}, ErrClosed
	}
	r, now, left, err := f.look()
	if err != nil {
		return span{}, stall{}, err
	}
	if got := f.claimOpen(c.want, r, now, left); got.size > 0 {
		return got, stall{}, nil
	}

	g, due := f.lease.grant, now
	if c.lent != nil {
		// The transaction reserved exactly the tick asked for, and the clock may
		// have moved on since. Chasing it would never end.
		g, due = *c.lent, min(now, c.lent.ceiling)
	}
	draining := c.slept || r.monotonic < f.graceEnds
	tick := max(f.nextTick(due, g, draining), g.since)
	if tick > f.layout.maxTick() {
		return span{}, stall{}, f.layout.expired()
	}
	if sleep := f.tooEarly(tick, now, r, left); sleep > 0 {
		return span{}, stall{sleep: sleep}, nil
	}
	if tick > g.ceiling {
		return span{}, stall{ask: ask{r, now, tick}}, nil
	}

	got := f.issue(tick, g.workerID, c.want, r)
	f.pacing = f.pacing && (r.behind() || tick > now+f.lead)
	if used := got.first&(f.open.size-1) + got.size; c.lent != nil {
		f.resumeAt = used
	} else {
		if draining && f.clock.custom == nil {
			f.graceEnds = r.monotonic + grace
		}
		f.resumeAt, f.openThrough = f.open.size, max(tick, now)
		f.open.reopen(f.layout.pack(tick, g.workerID), used)
		f.clock.publish(r, max(left, f.graceEnds-r.monotonic))
		f.clock.rest(time.Duration(max(tick-now-1, 0)) * f.layout.Tick)
		f.renewIfDueLocked(ask{r, now, tick})
	}
	return got, stall{}, nil
}

// claimOpen takes ids of the open tick, unless that is stale.
func (f *tickIssuer) claimOpen(want int64, r reading, now int64, left time.Duration) (got span) {
	if now > f.openThrough {
		left = f.graceEnds - r.monotonic
	}
	if left > 0 {
		got = f.open.claim(want)
	}
	if got.size > 0 {
		f.clock.publish(r, left)
	}
	return got
}

// look reads the clock, and returns its tick and the time left in that tick.
func (f *tickIssuer) look() (r reading, now int64, left time.Duration, err error) {
	if r, err = f.clock.read(); err != nil {
		return r, 0, 0, err
	}
	f.pacing = f.pacing || r.behind()
	sinceEpoch, tickLength := r.at-f.layout.Epoch.UnixMicro(), f.layout.Tick.Microseconds()
	if sinceEpoch < 0 {
		return r, 0, 0, fmt.Errorf("%w: it reads %s, before the layout's epoch, %s",
			ErrClockBackwards, stamp(time.UnixMicro(r.wall)), stamp(f.layout.Epoch))
	}
	if now = sinceEpoch / tickLength; now > f.layout.maxTick() {
		return r, 0, 0, f.layout.expired()
	}
	return r, now, time.Duration(tickLength-sinceEpoch%tickLength) * time.Microsecond, nil
}

// nextTick chooses the tick to issue on, the open one being used up or stale.
func (f *tickIssuer) nextTick(now int64, g grant, draining bool) int64 {
	following := f.tick + 1
	switch {
	case f.resumeAt < f.open.size && f.tick >= now && (g.workerID == f.workerID || g.ceiling < f.tick):
		return f.tick
	case draining && now-following <= f.layout.ticks(catchUp):
		return following
	default:
		return max(now, following)
	}
}

// tooEarly returns how long to sleep before tick may be used.
func (f *tickIssuer) tooEarly(tick, now int64, r reading, left time.Duration) time.Duration {
	switch {
	case tick <= max(now+f.lead, f.tick):
		return 0
	case f.pacing:
		return f.openedAt + f.layout.Tick - r.monotonic
	default:
		return left
	}
}

// issue seals the open tick and takes up to want ids on the given one.
func (f *tickIssuer) issue(tick, workerID, want int64, r reading) span {
	busy := f.open.seal() && f.resumeAt == f.open.size && f.tick >= 0 && tick-f.tick <= 2
	var start int64
	switch {
	case tick == f.tick:
		start = f.resumeAt
	case !busy:
		// Otherwise nearly all ids of a quiet service would be multiples of the
		// sequence's size, and id % n would pick one shard.
		start = rand.Int64N(max(f.open.size/4, 1))
	}
	if tick != f.tick {
		f.openedAt = r.monotonic
	}
	f.tick, f.workerID = tick, workerID
	return span{f.layout.pack(tick, workerID) | start, min(want, f.open.size-start)}
}

func (f *tickIssuer) warnOfExpiry(id int64) {
	at := f.warnAt.Load()
	if id < at {
		return
	}
	l := &f.layout
	tomorrow := id>>(l.WorkerBits+l.SequenceBits) + max(l.ticks(24*time.Hour), 1)
	next := int64(1<<63 - 1)
	if tomorrow <= l.maxTick() {
		next = l.pack(tomorrow, 0)
	}
	if f.warnAt.CompareAndSwap(at, next) {
		f.gen.cfg.log().Warn("idgen: the snowflake layout runs out within a year", "expiry", l.Expiry())
	}
}

// stop ends the issuing of ids for a closed generator, and returns the last tick used.
func (f *tickIssuer) stop() int64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open.seal()
	f.clock.rest(0)
	return f.tick
}
