package snowflake

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/idrange"
	"github.com/idgen/idgen/internal/engine/storecall"
)

const (
	// maxNap is how long a caller who waits for a tick sleeps before it looks
	// again at the clock, its context and Close.
	maxNap = 5 * time.Millisecond
	// maxLateness is how late a caller may wake and still use the tick that it slept
	// for. Timers overshoot by about a millisecond, which would waste whole ticks.
	maxLateness = 2 * time.Millisecond
	// grace is the least time for which a tick stays open if a sleeper opened it,
	// since the sleeper may have woken at the very end of the tick.
	grace = 800 * time.Microsecond
)

var errTickUsedUp = errors.New("the tick's sequence is used up and the clock has not reached the next")

// Issuer moves a generator's snowflakes from tick to tick. Most ids come
// straight from the open tick; the issuer is called when that is used up or over.
type Issuer struct {
	open  openTick
	clock clock

	calls   *storecall.Runner
	cfg     Config
	layout  Layout
	maxLead int64        // in ticks
	warnAt  atomic.Int64 // the next id at which to warn of the layout's end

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
	// catchingUp is set from a step back until the clock has caught up with the
	// ids. Meanwhile ticks go on at the pace of the monotonic clock.
	catchingUp bool
	queue      tickQueue
	lease      leaseState
}

// tickReading is a reading of the clock in terms of the layout.
type tickReading struct {
	reading
	now  int64         // the clock's tick
	left time.Duration // until the next tick
}

// draw is the state of one call to the issuer.
type draw struct {
	demand
	// place is set while the caller is in the queue. slept stays set afterwards.
	place *tickWaiter
	slept bool
	// txGrant was made inside the caller's transaction, and is for this call only.
	txGrant *grant
}

// waitReason says why a caller got no id.
type waitReason struct {
	action tickAction
	// For waitForTick, the first in the queue sleeps, and the others wait to be woken.
	sleep time.Duration
	woken <-chan struct{}
	// lease is for waitForLease.
	lease tickRequest
}

// NewIssuer does not call the store.
func NewIssuer(calls *storecall.Runner, cfg Config) *Issuer {
	l := cfg.Layout
	t := &Issuer{
		calls: calls, cfg: cfg, layout: l, maxLead: l.ticks(cfg.MaxLead), tick: -1, workerID: -1, openThrough: -1,
	}
	t.open.size = 1 << l.SequenceBits
	t.open.seal()
	t.resumeAt = t.open.size
	t.clock.custom, t.clock.origin, t.clock.tolerance = cfg.Now, time.Now(), max(cfg.MaxRollback, 0)
	t.warnAt.Store(firstExpiryWarning(l))
	if cfg.Store == nil {
		t.lease.grant = grant{workerID: cfg.FirstWorker, ceiling: l.MaxTick()}
	} else {
		t.lease.grant = noGrant
		t.lease.client = newLeaseClient(&t.cfg)
	}
	return t
}

// advance returns at least one id, waiting for a tick or a lease if it must.
func (t *Issuer) advance(ctx context.Context, want demand) (idrange.Range, error) {
	d := draw{demand: want}
	var deadline time.Time
	for {
		got, wait, err := t.step(&d)
		if got.Size == 0 && err == nil {
			if deadline.IsZero() {
				deadline = time.Now().Add(t.calls.Timeout())
			}
			if wait.action == waitForLease {
				d.txGrant, err = t.obtainGrant(ctx, deadline, wait.lease)
			} else {
				got, err = t.awaitTick(ctx, deadline, &d, wait)
			}
		}
		if err != nil {
			return idrange.Range{}, fmt.Errorf("snowflake: %w", err)
		}
		if got.Size > 0 {
			t.warnOfExpiry(got.First)
			return got, nil
		}
	}
}

// awaitTick waits in the queue. It returns ids if the first in the queue handed it some.
func (t *Issuer) awaitTick(ctx context.Context, deadline time.Time, d *draw, wait waitReason) (idrange.Range, error) {
	d.slept = true
	switch {
	case ctx.Err() != nil || time.Until(deadline) <= 0:
	case wait.woken == nil:
		time.Sleep(min(wait.sleep, maxNap))
		return idrange.Range{}, nil
	case t.calls.Await(ctx, deadline, wait.woken):
		return d.place.got, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue.leave(d.place)
	return idrange.Range{}, t.calls.GaveUp(ctx, errTickUsedUp)
}

// step issues ids if that needs no waiting, and otherwise says what to wait for.
// Afterwards the caller is in the queue if, and only if, it waits for a tick.
func (t *Issuer) step(d *draw) (idrange.Range, waitReason, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	got, wait, err := t.tryIssue(d)
	switch {
	case wait.action == waitForTick && d.place == nil:
		d.place = t.queue.join(d.demand)
		if t.queue.anyAheadOf(d.place) {
			wait.woken = d.place.woken
		}
	case wait.action != waitForTick && d.place != nil:
		t.queue.leave(d.place)
		d.place = nil
	}
	return got, wait, err
}

func (t *Issuer) tryIssue(d *draw) (idrange.Range, waitReason, error) {
	r, err := t.readTick()
	if err != nil {
		return idrange.Range{}, waitReason{}, err
	}
	if got := t.claimOpen(d.demand, r); got.Size > 0 {
		return got, waitReason{}, nil
	}
	// A caller with a transaction's grant left the queue to get that, and need not queue again.
	if t.queue.anyAheadOf(d.place) && d.txGrant == nil {
		return idrange.Range{}, waitReason{action: waitForTick}, nil
	}

	facts := t.facts(d, r)
	tick, action := chooseTick(facts)
	if action == failExpired {
		return idrange.Range{}, waitReason{}, t.layout.Expired()
	}
	if action != issueIDs {
		return idrange.Range{}, waitReason{action: action, sleep: t.untilNextTick(r), lease: tickRequest{r, tick}}, nil
	}

	got, rest := d.takeFrom(t.beginTick(tick, facts.grant.workerID, d.demand, r))
	if facts.inTx {
		t.resumeAt = t.open.size - rest.Size
	} else {
		rest = t.queue.serveFollowers(rest)
		t.openToAll(t.open.size-rest.Size, r, facts.draining)
	}
	return got, waitReason{}, nil
}

// readTick reads the clock, and fails if no id may be issued at that time.
func (t *Issuer) readTick() (tickReading, error) {
	if t.calls.Closed() {
		return tickReading{}, errs.ErrClosed
	}
	r, err := t.clock.read()
	if err != nil {
		return tickReading{}, err
	}
	t.catchingUp = t.catchingUp || r.behind()
	sinceEpoch, tickLength := r.at-t.layout.Epoch.UnixMicro(), t.layout.Tick.Microseconds()
	if sinceEpoch < 0 {
		return tickReading{}, fmt.Errorf("%w: it reads %s, before the layout's epoch, %s",
			errs.ErrClockBackwards, Stamp(time.UnixMicro(r.wall)), Stamp(t.layout.Epoch))
	}
	now := sinceEpoch / tickLength
	if now > t.layout.MaxTick() {
		return tickReading{}, t.layout.Expired()
	}
	return tickReading{r, now, time.Duration(tickLength-sinceEpoch%tickLength) * time.Microsecond}, nil
}

func (t *Issuer) readTickWithLock() (tickReading, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.readTick()
}

// claimOpen takes ids of the open tick, unless that is over.
func (t *Issuer) claimOpen(want demand, r tickReading) (got idrange.Range) {
	left := r.left
	if r.now > t.openThrough {
		left = t.graceEnds - r.monotonic
	}
	if left > 0 {
		got = t.open.claimFor(want)
	}
	if got.Size > 0 {
		t.clock.publish(r.reading, left)
	}
	return got
}

func (t *Issuer) facts(d *draw, r tickReading) tickFacts {
	f := tickFacts{
		now: r.now, last: t.tick, lastWorkerID: t.workerID, grant: t.lease.grant,
		resumable:      d.firstFit(t.resumeAt) < t.open.size,
		draining:       d.slept || r.monotonic < t.graceEnds,
		mayOutrunClock: t.catchingUp && t.untilNextTick(r) <= 0,
		maxLead:        t.maxLead, maxLateness: t.layout.ticks(maxLateness), maxTick: t.layout.MaxTick(),
	}
	if d.txGrant != nil {
		f.grant, f.inTx = *d.txGrant, true
	}
	return f
}

func (t *Issuer) untilNextTick(r tickReading) time.Duration {
	if t.catchingUp {
		return t.openedAt + t.layout.Tick - r.monotonic
	}
	return r.left
}

// beginTick seals the open tick, moves on to the given one, and returns its free ids.
func (t *Issuer) beginTick(tick, workerID int64, want demand, r tickReading) idrange.Range {
	var start int64
	busy := t.open.seal() && t.resumeAt == t.open.size && t.tick >= 0 && tick-t.tick <= 2
	switch {
	case tick == t.tick:
		start = t.resumeAt
	case !busy:
		// Otherwise nearly all ids of a quiet service would be multiples of the
		// sequence's size, and id % n would pick one shard. Rounding down leaves
		// an id for every shard that the caller may want.
		start = rand.Int64N(max(t.open.size/4, 1)) &^ (want.shards - 1)
	}
	if tick != t.tick {
		t.openedAt = r.monotonic
	}
	t.tick, t.workerID = tick, workerID
	t.catchingUp = t.catchingUp && (r.behind() || tick > r.now+t.maxLead)
	first := t.layout.Pack(tick, workerID)
	return idrange.Range{First: first + start, Size: t.open.size - start}
}

// openToAll lets callers take the current tick's sequence numbers from used on, without the lock.
func (t *Issuer) openToAll(used int64, r tickReading, draining bool) {
	if draining && t.clock.custom == nil {
		t.graceEnds = r.monotonic + grace
	}
	t.resumeAt, t.openThrough = t.open.size, max(t.tick, r.now)
	t.open.reopen(t.layout.Pack(t.tick, t.workerID), used)
	t.clock.publish(r.reading, max(r.left, t.graceEnds-r.monotonic))
	t.clock.rest(time.Duration(max(t.tick-r.now-1, 0)) * t.layout.Tick)
	t.renewIfDueLocked(tickRequest{r, t.tick})
}

// Stop ends the issuing of ids for a closed generator, and returns the last tick used.
func (t *Issuer) Stop() int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.open.seal()
	t.clock.rest(0)
	return t.tick
}
