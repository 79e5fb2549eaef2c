package leafdao

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/idgen/idgen/core"
)

// layoutRow is the worker_id of the row that records the layout. The primary key
// makes the first writer's layout the only one.
const layoutRow = -1

var errNotSwapped = classifiedError{errors.New("another writer came first")}

// ReadLeases implements [core.LeaseStore].
func (s *Store) ReadLeases(ctx context.Context, req core.LeaseRequest) (core.LeaseResult, error) {
	var res core.LeaseResult
	err := s.write(ctx, s.workers, func(ctx context.Context, q session) (err error) {
		if res, err = s.readLeases(ctx, q, req.First, req.Last); err == nil && res.Layout == "" {
			return &missingRow{s.insertLease(q, core.Lease{WorkerID: layoutRow}, req.Layout)}
		}
		return err
	})
	if err != nil {
		return core.LeaseResult{}, err
	}
	return res, nil
}

func (s *Store) readLeases(ctx context.Context, q session, first, last int64) (core.LeaseResult, error) {
	var res core.LeaseResult
	err := q.each(ctx, statement{
		"SELECT worker_id, holder, since_tick, ceiling_tick, version, layout, " + s.dialect.nowMillis + " FROM " + q.table +
			" WHERE worker_id = ? OR worker_id BETWEEN ? AND ? ORDER BY worker_id",
		[]any{layoutRow, first, last},
	}, func(rows *sql.Rows) error {
		var l core.Lease
		var layout string
		var now int64
		if err := rows.Scan(&l.WorkerID, &l.Holder, &l.Since, &l.Ceiling, &l.Version, &layout, &now); err != nil {
			return err
		}
		if l.WorkerID == layoutRow {
			res.Layout, res.Now = layout, time.UnixMilli(now)
		} else {
			res.Leases = append(res.Leases, l)
		}
		return nil
	})
	return res, err
}

// SwapLease implements [core.LeaseStore].
func (s *Store) SwapLease(ctx context.Context, req core.SwapRequest) (core.SwapResult, error) {
	l := req.Lease
	err := s.write(ctx, s.workers, func(ctx context.Context, q session) error {
		swap := s.insertLease(q, l, "")
		if !req.Create {
			swap = statement{
				"UPDATE " + q.table + " SET holder = ?, since_tick = ?, ceiling_tick = ?, version = ? WHERE worker_id = ? AND version = ?",
				[]any{l.Holder, l.Since, l.Ceiling, l.Version, l.WorkerID, l.Version - 1},
			}
		}
		changed, err := q.exec(ctx, swap)
		if err == nil && changed != 1 || s.is(err, duplicate) {
			return errNotSwapped
		}
		return err
	})
	if errors.Is(err, errNotSwapped) {
		return core.SwapResult{}, nil
	}
	return core.SwapResult{Swapped: err == nil}, err
}

func (s *Store) insertLease(q session, l core.Lease, layout string) statement {
	return statement{
		"INSERT INTO " + q.table + " (worker_id, holder, since_tick, ceiling_tick, version, layout) VALUES (?, ?, ?, ?, ?, ?)" +
			s.dialect.onDuplicate("worker_id"),
		[]any{l.WorkerID, l.Holder, l.Since, l.Ceiling, l.Version, layout},
	}
}
