package leafdao

import (
	"context"
	"database/sql"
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

// ReadCounters implements [store.Store].
func (s *Store) ReadCounters(ctx context.Context, bizzes []string) ([]int64, error) {
	for _, biz := range bizzes {
		if err := s.checkBiz(biz); err != nil {
			return nil, err
		}
	}
	highest := make([]int64, len(bizzes))
	err := s.readAsCaller(ctx, s.counters, func(ctx context.Context, q querier) error {
		return q.eachNamed(ctx, s.format.key, bizzes, "max_id", func(rows *sql.Rows) error {
			var place int
			var maxID sql.NullString
			if err := rows.Scan(&place, &maxID); err != nil {
				return err
			}
			n, err := s.highestOf(maxID)
			highest[place] = max(n, 0)
			return err
		})
	})
	return highest, err
}

// readAsCaller is read, but in the caller's transaction on SQLite, where a second connection might wait for that.
func (s *Store) readAsCaller(ctx context.Context, t *ownTable, w work) error {
	tx, err := s.callerTx(ctx)
	switch {
	case err != nil:
	case tx == nil:
		return s.read(ctx, t, w)
	default:
		if err = w(ctx, s.callersQuerier(tx, t)); s.is(err, sqldialect.MissingTable) {
			return nil
		}
	}
	return s.explain(err)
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
