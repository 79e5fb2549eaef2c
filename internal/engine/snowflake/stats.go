package snowflake

import "time"

// Stats is core.SnowflakeStats.
type Stats struct {
	WorkerID                      int64
	LeaseLeft                     time.Duration
	Renewals, Failures, Rollbacks int64
	Expiry                        time.Time
}

// Stats does not call the store.
func (t *Issuer) Stats() Stats {
	t.mu.Lock()
	defer t.mu.Unlock()
	stats := Stats{
		WorkerID: t.workerID, Renewals: t.lease.attempts.Succeeded, Failures: t.lease.attempts.Failed,
		Rollbacks: t.clock.rollbacks, Expiry: t.layout.Expiry(),
	}
	if ceiling := t.lease.grant.ceiling; ceiling >= 0 && !t.calls.Closed() {
		stats.LeaseLeft = max(t.layout.TimeOf(ceiling+1).Sub(t.clock.now()), 0)
	}
	return stats
}
