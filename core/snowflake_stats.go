package core

import "time"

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

func (t *tickIssuer) stats() SnowflakeStats {
	t.mu.Lock()
	defer t.mu.Unlock()
	stats := SnowflakeStats{
		WorkerID: t.workerID, Renewals: t.lease.attempts.succeeded, Failures: t.lease.attempts.failed,
		Rollbacks: t.clock.rollbacks, Expiry: t.layout.Expiry(),
	}
	if ceiling := t.lease.grant.ceiling; ceiling >= 0 && !t.gen.closed() {
		stats.LeaseLeft = max(t.layout.timeOf(ceiling+1).Sub(t.clock.now()), 0)
	}
	return stats
}
