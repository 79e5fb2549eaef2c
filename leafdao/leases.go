package leafdao

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

const (
	// layoutRow is the worker_id of the row that records the layout. The primary key
	// makes the first writer's layout the only one.
	layoutRow = -1
	// lockPatience is how long the write of a lease may take, before its row counts as
	// locked and the generator tries another. On a slow database it grows.
	lockPatience = time.Second
)

// ReadLeases implements [store.Store].
func (s *Store) ReadLeases(ctx context.Context, req store.LeaseRequest) (store.LeaseResult, error) {
	var res store.LeaseResult
	err := s.write(ctx, s.workers, func(ctx context.Context, q querier) error {
		q.retry = q.retry || s.guard.wasInvalidated() // the last rows may have been a replica's
		p, err := s.primary(ctx, q)
		if err != nil {
			return err
		}
		if res, err = s.readLeases(ctx, q, p, req.First, req.Last); err != nil {
			s.guard.invalidate()
			return err
		}
		if res.Layout == "" {
			return &missingRow{s.insertWorkerRow(q, store.Lease{WorkerID: layoutRow}, req.Layout, statement{})}
		}
		// A lease that the old primary granted ends within one horizon.
		res.FromTop = p.changedAt > 0 && req.Horizon > 0 && res.Now.Sub(time.UnixMilli(p.changedAt)) < req.Horizon
		s.guard.leasesReadOn.Store(&p)
		return nil
	})
	if err != nil {
		return store.LeaseResult{}, err
	}
	return res, nil
}

// readLeases reads on p, or with the zero p on whichever server takes transactions.
func (s *Store) readLeases(ctx context.Context, q querier, p primary, first, last int64) (store.LeaseResult, error) {
	read, identity := q.each, "NULL"
	if p.identity != "" {
		read, identity = q.eachFromAnyServer, q.call.server.Identity
	}
	var res store.LeaseResult
	err := read(ctx, statement{
		"SELECT worker_id, holder, since_tick, ceiling_tick, version, layout, " + s.dialect.Store.NowMillis + ", " +
			identity + " FROM " + q.table + " WHERE worker_id = ? OR worker_id BETWEEN ? AND ? ORDER BY worker_id",
		[]any{layoutRow, max(first, 0), last},
	}, func(rows *sql.Rows) error {
		var l store.Lease
		var layout string
		var now int64
		var server sql.NullString
		switch err := rows.Scan(&l.WorkerID, &l.Holder, &l.Since, &l.Ceiling, &l.Version, &layout, &now, &server); {
		case err != nil:
			return err
		case server.String != p.identity:
			return errStale
		case l.WorkerID == layoutRow:
			res.Layout, res.Now = layout, time.UnixMilli(now)
		default:
			res.Leases = append(res.Leases, l)
		}
		return nil
	})
	return res, err
}

// SwapLease implements [store.Store]. It does not wait long for a locked row.
func (s *Store) SwapLease(ctx context.Context, req store.SwapRequest) (store.SwapResult, error) {
	var swapped bool
	err := s.write(ctx, s.workers, func(ctx context.Context, q querier) (err error) {
		if q.call == nil {
			swapped, err = s.swapWorkerRow(ctx, q, req.Lease, req.Create, req.Lease.Version-1, statement{})
		} else {
			swapped, err = s.swapOnServer(ctx, q, req)
		}
		return err
	})
	if err != nil || !swapped {
		s.guard.invalidate()
		return store.SwapResult{}, err
	}
	return store.SwapResult{Swapped: true}, nil
}

func (s *Store) swapOnServer(ctx context.Context, q querier, req store.SwapRequest) (bool, error) {
	var samePrimary statement
	if p := s.guard.leasesReadOn.Load(); p != nil {
		samePrimary = p.isServer(q)
	}
	began, patience := time.Now(), max(lockPatience, 2*time.Duration(s.swapTook.Load()))
	brief, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	swapped, err := s.swapWorkerRow(brief, q, req.Lease, req.Create, req.Lease.Version-1, samePrimary)
	s.swapTook.Store(int64(time.Since(began)))
	if err != nil && brief.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("the row of worker id %d is locked, or the database is slow: no answer in %s",
			req.Lease.WorkerID, patience)
	}
	return swapped, err
}

// swapWorkerRow creates row, or replaces the one that has the given version, if condition holds.
func (s *Store) swapWorkerRow(
	ctx context.Context, q querier, row store.Lease, create bool, version int64, condition statement,
) (bool, error) {
	swap := statement{
		"UPDATE " + q.table + " SET holder = " + s.dialect.Store.MaybeEmpty +
			", since_tick = ?, ceiling_tick = ?, version = ? WHERE worker_id = ? AND version = ?",
		[]any{row.Holder, row.Since, row.Ceiling, row.Version, row.WorkerID, version},
	}.and(condition)
	if create {
		swap = s.insertWorkerRow(q, row, "", condition)
	}
	changed, err := q.exec(ctx, swap)
	if s.is(err, sqldialect.Duplicate) {
		return false, nil
	}
	return changed == 1, err
}

func (s *Store) insertWorkerRow(q querier, row store.Lease, layout string, condition statement) statement {
	text := s.dialect.Store.MaybeEmpty
	values := statement{
		"?, " + text + ", ?, ?, ?, " + text,
		[]any{row.WorkerID, row.Holder, row.Since, row.Ceiling, row.Version, layout},
	}
	return q.insert("worker_id", "holder, since_tick, ceiling_tick, version, layout", values, condition)
}
