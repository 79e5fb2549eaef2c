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

func (f *tickIssuer) stats() SnowflakeStats {
	f.mu.Lock()
	defer f.mu.Unlock()
	stats := SnowflakeStats{
		WorkerID: f.workerID, Renewals: f.lease.attempts.succeeded, Failures: f.lease.attempts.failed,
		Rollbacks: f.clock.rollbacks, Expiry: f.layout.Expiry(),
	}
	if ceiling := f.lease.grant.ceiling; ceiling >= 0 && !f.gen.closed() {
		stats.LeaseLeft = max(f.layout.timeOf(ceiling+1).Sub(f.clock.now()), 0)
	}
	return stats
}
