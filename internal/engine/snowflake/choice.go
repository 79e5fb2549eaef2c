package snowflake

// tickFacts is all that the choice of a tick depends on. Times are in ticks.
type tickFacts struct {
	now int64
	// last and lastWorkerID are those of the last id, or -1.
	last, lastWorkerID int64
	// resumable tells that the last tick has sequence numbers left which were never
	// opened to other callers, because it was granted inside a transaction.
	resumable bool
	// draining tells that callers use up ticks as fast as they come.
	draining bool
	// mayOutrunClock tells that the clock is catching up after a step back, and
	// that a whole tick has passed on the monotonic clock since the last one began.
	mayOutrunClock bool

	grant grant
	// inTx tells that grant was made inside the caller's transaction.
	inTx bool

	maxLead, maxLateness, maxTick int64
}

// tickAction is what a caller has to do about the tick that was chosen.
type tickAction int

const (
	issueIDs tickAction = iota
	waitForTick
	waitForLease
	failExpired
)

// chooseTick picks the tick for the next ids, when the open one is used up or over.
func chooseTick(f tickFacts) (int64, tickAction) {
	tick := max(f.preferredTick(), f.grant.since)
	tooEarly := tick > max(f.now+f.maxLead, f.last) && !f.mayOutrunClock
	switch {
	case tick > f.maxTick:
		return tick, failExpired
	case tooEarly:
		return tick, waitForTick
	case tick > f.grant.ceiling:
		return tick, waitForLease
	default:
		return tick, issueIDs
	}
}

func (f tickFacts) preferredTick() int64 {
	now, following := f.now, f.last+1
	if f.inTx {
		// The transaction reserved exactly the tick asked for, and the clock may
		// have moved on since. Chasing it would never end.
		now = min(now, f.grant.ceiling)
	}
	// Another worker id on the same tick could make ids fall. A grant that does
	// not reach the tick is no obstacle, since it is about to be replaced.
	sameWorker := f.grant.workerID == f.lastWorkerID || f.grant.ceiling < f.last
	switch {
	case f.resumable && f.last >= now && sameWorker:
		return f.last
	case f.draining && now-following <= f.maxLateness:
		return following
	default:
		return max(now, following)
	}
}
