package leafdao

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/idgen/idgen/core"
)

const (
	// queuePatience is how long a reservation queues for a full pool. The pool may
	// be full of transactions that are all waiting for this reservation.
	queuePatience = 50 * time.Millisecond
	// dialPatience is how long before a request that did not queue is suspected of
	// having joined the queue since, as it does after it met a dead connection.
	dialPatience = time.Second
	// maxOverflows is how many reservations of all stores together may go over one
	// pool's limit. With two, one that waits for a row lock stops no other.
	maxOverflows = 2
)

// overflow is process-wide, because several stores may share a pool, and two that
// raised its limit at once would restore it wrongly.
var overflow struct {
	sync.Mutex
	inFlight map[*sql.DB]int
}

// conn returns a connection from the pool, and the function that gives it back.
func (s *Store) conn(ctx context.Context) (*sql.Conn, func(), error) {
	if s.dialect.embedded || s.db.Stats().MaxOpenConnections == 0 {
		conn, err := s.db.Conn(ctx)
		if err != nil && s.dialect.embedded && ctx.Err() != nil {
			err = fmt.Errorf("no free connection (inside a transaction, use leafdao.WithTx): %w", err)
		}
		return conn, func() { _ = conn.Close() }, err
	}
	r := newRace(ctx, s.db)
	defer r.end()
	over, err := s.runRace(r)
	if err != nil {
		if over {
			leaveOverflow(s.db, nil)
		}
		return nil, nil, err
	}
	if over {
		return r.conn, func() { leaveOverflow(s.db, r.conn) }, nil
	}
	return r.conn, func() { _ = r.conn.Close() }, nil
}

// runRace asks the pool until r has a winner. over tells whether an overflow slot was taken.
func (s *Store) runRace(r *race) (over bool, err error) {
	patience, forDial := queuePatience, dialPatience
	if !r.request() {
		patience = forDial
	}
	for !r.wait(patience) {
		switch {
		case !r.mayBeQueued():
		case r.latest.dialled.Load() && (patience < dialPatience || r.hedged):
			patience = dialPatience
		case s.cfg.StrictPool:
			return false, ownError{fmt.Errorf("%w: all %d connections stayed busy, and StrictPool is set; "+
				"raise the limit or give idgen a pool of its own", core.ErrPoolFull, s.db.Stats().MaxOpenConnections)}
		case over || enterOverflow(s.db):
			if !over && s.overflows.Add(1) == 1 {
				cmp.Or(s.cfg.Logger, slog.Default()).Warn("idgen: the connection pool is full, so a reservation goes over its limit; "+
					"later overflows are only counted", "limit", s.db.Stats().MaxOpenConnections)
			}
			if patience >= dialPatience {
				forDial *= 2 // the request that is withdrawn may have been a slow dial
			}
			over, patience = true, forDial
			r.makeWay()
			if queued := requestOverLimit(r); queued {
				patience = time.Millisecond // the application took the slot
			}
		default:
			patience = 2 * time.Millisecond
		}
	}
	return over, r.err
}

func enterOverflow(db *sql.DB) bool {
	overflow.Lock()
	defer overflow.Unlock()
	if overflow.inFlight[db] >= maxOverflows {
		return false
	}
	if overflow.inFlight == nil {
		overflow.inFlight = map[*sql.DB]int{}
	}
	overflow.inFlight[db]++
	return true
}

// leaveOverflow gives conn, if any, back under the lock: while the limit is
// raised, the pool would pass it on rather than close it.
func leaveOverflow(db *sql.DB, conn *sql.Conn) {
	overflow.Lock()
	defer overflow.Unlock()
	if conn != nil {
		_ = conn.Close()
	}
	if overflow.inFlight[db]--; overflow.inFlight[db] == 0 {
		delete(overflow.inFlight, db)
	}
}

// requestOverLimit makes room for one request. The limit is raised only until the
// pool has admitted it, not while it dials.
func requestOverLimit(r *race) (queued bool) {
	overflow.Lock()
	defer overflow.Unlock()
	before := r.db.Stats()
	if before.MaxOpenConnections == 0 {
		return r.request()
	}
	raised := max(before.MaxOpenConnections, before.OpenConnections) + 1
	r.db.SetMaxOpenConns(raised)
	queued = r.request()
	if r.db.Stats().MaxOpenConnections == raised { // else the application has just set a new limit
		r.db.SetMaxOpenConns(before.MaxOpenConnections)
	}
	return queued
}
