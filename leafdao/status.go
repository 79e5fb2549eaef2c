package leafdao

import (
	"context"
	"math"

	"github.com/idgen/idgen/core"
)

// Status is the content of the two tables.
type Status struct {
	// Counters are in order of biz.
	Counters []Counter
	// Workers has the recorded layout, the database's clock and the leases, in
	// order of worker id. It is zero before the first snowflake.
	Workers core.LeaseResult
}

// Status reads both tables and changes nothing. A missing table counts as empty.
func (s *Store) Status(ctx context.Context) (Status, error) {
	conn, release, err := s.conn(ctx)
	if err != nil {
		return Status{}, s.explain(err)
	}
	defer release()
	var status Status
	status.Counters, err = s.readCounters(ctx, s.session(conn, s.counters.quoted), statement{text: " ORDER BY " + s.format.key})
	if err == nil || s.is(err, missingTable) {
		status.Workers, err = s.readLeases(ctx, s.session(conn, s.workers.quoted), 0, math.MaxInt64)
	}
	if err != nil && !s.is(err, missingTable) {
		return Status{}, s.explain(err)
	}
	return status, nil
}
