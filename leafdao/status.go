package leafdao

import (
	"context"
	"math"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Status is the content of the counter table and the worker table.
type Status struct {
	// Counters are in order of biz.
	Counters []Counter
	// Workers has the recorded layout, the database's clock and the leases, in
	// order of worker id. It is zero before the first snowflake.
	Workers store.LeaseResult
}

// Status reads both tables and changes nothing. A missing table counts as empty.
func (s *Store) Status(ctx context.Context) (Status, error) {
	var status Status
	err := s.read(ctx, s.counters, func(ctx context.Context, q querier) error {
		status.Counters = nil
		all := statement{text: s.selectCounters(q) + " ORDER BY " + s.format.key}
		return q.each(ctx, all, s.scanCounters(&status.Counters))
	})
	if err == nil {
		err = s.read(ctx, s.workers, func(ctx context.Context, q querier) (err error) {
			status.Workers, err = s.readLeases(ctx, q, primary{}, 0, math.MaxInt64)
			return err
		})
	}
	if err != nil {
		return Status{}, err
	}
	return status, nil
}

// ReadCounter implements [store.Store].
func (s *Store) ReadCounter(ctx context.Context, biz string) (highest int64, err error) {
	if err := s.checkBiz(biz); err != nil {
		return 0, err
	}
	var rows []Counter
	read := func(ctx context.Context, q querier) error {
		rows = nil
		return q.each(ctx, s.selectCounter(q, biz), s.scanCounters(&rows))
	}
	switch tx, txErr := s.callerTx(ctx); {
	case txErr != nil:
		err = s.explain(txErr)
	case tx == nil:
		err = s.read(ctx, s.counters, read)
	default:
		if err = read(ctx, s.callersQuerier(tx, s.counters)); s.is(err, sqldialect.MissingTable) {
			return 0, nil
		}
		err = s.explain(err)
	}
	if err != nil || len(rows) == 0 {
		return 0, err
	}
	return max(rows[0].Highest, 0), nil
}

// read runs w on table t, outside the caller's transaction. It creates nothing,
// and a missing table is no error.
func (s *Store) read(ctx context.Context, t *ownTable, w work) error {
	err := s.withQuerier(ctx, func(q querier) error {
		q, err := s.on(q, t)
		if err != nil {
			return err
		}
		return w(ctx, q)
	})
	if s.is(err, sqldialect.MissingTable) {
		return nil
	}
	return s.explain(err)
}
