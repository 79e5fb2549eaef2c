package leafdao

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

const (
	// primaryRow is the worker_id of the row that records the primary. Its holder is the
	// primary's identity, its version counts the changes, and since_tick dates the last.
	primaryRow = -2
	// guardPause is how long a guard that the database has refused stays off.
	guardPause = time.Minute
)

// primary is the content of primaryRow. The zero value stands for a guard that is off.
type primary struct {
	identity string
	// changedAt is in Unix milliseconds. It is 0 before the first change, and rises with each.
	changedAt int64
}

// failoverGuard notices a change of primary. A new primary may lack the last reservations,
// which running processes still hold. So after a change each counter skips a gap
// (failover_gap.go), and new leases come from the other end of the worker ids (leases.go).
//
// The record is not read for each call. Instead each write has a condition that fails
// if the record, or the server, is no longer the one that was read.
type failoverGuard struct {
	mu sync.Mutex
	// last is the record as it was last read. It is used as it is while trusted is set.
	last     primary
	trusted  bool
	offUntil time.Time

	// leasesReadOn is the primary that answered the last ReadLeases.
	leasesReadOn atomic.Pointer[primary]
	changesSeen  atomic.Int64
	warnedOff    atomic.Bool
}

// invalidate makes the next call read the record again.
func (g *failoverGuard) invalidate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.trusted = false
}

// wasInvalidated tells whether a write has failed since the record was read.
func (g *failoverGuard) wasInvalidated() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.trusted && g.last != primary{}
}

// primary returns the record, and first brings it up to date if q leads to another server.
func (s *Store) primary(ctx context.Context, q querier) (primary, error) {
	if q.call == nil || s.cfg.SkipFailoverGuard {
		return primary{}, nil
	}
	g := &s.guard
	g.mu.Lock()
	last, trusted, off := g.last, g.trusted, time.Now().Before(g.offUntil)
	g.mu.Unlock()
	switch {
	case off:
		return primary{}, nil
	case q.call.server.Identity == "":
		return primary{}, s.turnGuardOff(refusal("the nodes of this cluster have no identity in common"))
	case trusted && !q.retry && !q.call.server.ReplaysStatements:
		return last, nil
	}
	q.retry = q.retry || last != primary{} // a lagging replica could hide a change from what we know
	check := primaryCheck{store: s, last: last}
	if err := s.writeOn(ctx, q, s.workers, check.run); err != nil {
		return primary{}, s.turnGuardOff(err)
	}
	s.notePrimary(check.found, check.recordedChange)
	return check.found, nil
}

// turnGuardOff returns nil if err shows that the guard cannot work here, and else err.
func (s *Store) turnGuardOff(err error) error {
	if !s.is(err, sqldialect.Refused, sqldialect.Denied, sqldialect.NotOffered, sqldialect.MissingTable) &&
		!errors.Is(err, core.ErrRefused) {
		return err
	}
	s.guard.mu.Lock()
	s.guard.trusted, s.guard.offUntil = false, time.Now().Add(guardPause)
	s.guard.mu.Unlock()
	if !s.guard.warnedOff.Swap(true) {
		s.log(slog.LevelWarn, "idgen: the failover guard is off, because it cannot read or record "+
			"which server is the primary; a failover that loses writes may repeat ids", "table", s.workers.name, "error", err)
	}
	return nil
}

func (s *Store) notePrimary(p primary, recordedChange bool) {
	g := &s.guard
	g.mu.Lock()
	changed := p.changedAt > g.last.changedAt && (recordedChange || g.last != primary{})
	g.last, g.trusted = p, true
	g.mu.Unlock()
	if changed {
		g.changesSeen.Add(1)
		s.log(slog.LevelWarn, "idgen: the database has a new primary, so each counter skips a gap", "primary", p.identity)
	}
}

// primaryCheck is one comparison of the record with the server.
type primaryCheck struct {
	store *Store
	// last is what this store knew before.
	last           primary
	found          primary
	recordedChange bool
}

func (c *primaryCheck) run(ctx context.Context, q querier) error {
	s := c.store
	var identity string
	var now int64
	var recorded sql.NullString
	var changedAt, changes sql.NullInt64
	err := q.eachFromAnyServer(ctx, statement{
		text: "SELECT " + q.call.server.Identity + ", " + s.dialect.Store.NowMillis +
			", holder, since_tick, version" + fromOptionalRow(q, strconv.Itoa(primaryRow)),
	}, into(&identity, &now, &recorded, &changedAt, &changes))
	switch {
	case s.is(err, sqldialect.NotOffered):
		return c.unlessIdentityChanged(ctx, q, func() error { return err })
	case err != nil:
		return err
	case recorded.Valid && recorded.String == identity:
		c.found = primary{identity, changedAt.Int64}
		return nil
	case !q.retry:
		return errStale // a replica may have answered
	case identity == "":
		return errReplica
	}
	record := store.Lease{WorkerID: primaryRow, Holder: identity}
	if !recorded.Valid && (c.last == primary{} || c.last.identity == identity) {
		return &missingRow{s.insertWorkerRow(q, record, "", statement{})}
	}
	// The primary has changed. If there is no record, that was among the writes that were lost.
	record.Since, record.Version = max(now, changedAt.Int64+1, c.last.changedAt+1), changes.Int64+1
	return c.unlessIdentityChanged(ctx, q, func() error {
		swapped, err := s.swapWorkerRow(ctx, q, record, !recorded.Valid, changes.Int64, statement{})
		if err != nil {
			return err
		}
		c.recordedChange = c.recordedChange || swapped
		return errStale // read it back
	})
}

// unlessIdentityChanged keeps processes that read the identity in different ways from
// taking turns to record a change.
func (c *primaryCheck) unlessIdentityChanged(ctx context.Context, q querier, then func() error) error {
	if err := q.finish(ctx); err != nil {
		return err
	}
	changed, err := c.store.identityChanged(ctx, q)
	switch {
	case err != nil:
		return err
	case changed:
		return errStale
	}
	return then()
}

// fromOptionalRow makes a query give one row, with NULLs if the worker table has no such id.
func fromOptionalRow(q querier, workerID string) string {
	return " FROM (SELECT 1 AS n) AS one LEFT JOIN " + q.table + " ON worker_id = " + workerID
}

// isServer is the condition that a statement runs on p.
func (p primary) isServer(q querier) statement {
	if p.identity == "" || q.call.server.ReplaysStatements {
		return statement{}
	}
	return statement{q.call.server.Identity + " = ?", []any{p.identity}}
}

// isCurrent is isServer, and that the primary has not changed and changed back.
func (s *Store) isCurrent(q querier, p primary) (statement, error) {
	condition := p.isServer(q)
	if condition.text == "" {
		return condition, nil
	}
	workers, err := s.on(q, s.workers)
	changedAt := "(SELECT since_tick FROM " + workers.table + " WHERE worker_id = " + strconv.Itoa(primaryRow) + ")"
	return condition.and(statement{changedAt + " = ?", []any{p.changedAt}}), err
}
