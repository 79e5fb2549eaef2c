package leafdao

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/storecall"
	"github.com/idgen/idgen/internal/overflow"
	"github.com/idgen/idgen/internal/sqldialect"
)

const (
	// driverGrace is how long a driver has to notice that its context has ended.
	driverGrace = time.Second
	// maxStaleConns ends the search for a writable connection if the context never does.
	maxStaleConns = 1000
)

// withQuerier runs use on a connection of the pool.
//
// After a failover the pool may be full of connections to the old primary, which
// has become read-only. They are closed one after another, with no pause, until one
// works or a new one fails too.
func (s *Store) withQuerier(ctx context.Context, use func(querier) error) error {
	for stale := 0; ; stale++ {
		again, err := s.withOneConn(ctx, use)
		if !again || stale == maxStaleConns {
			return err
		}
	}
}

func (s *Store) withOneConn(ctx context.Context, use func(querier) error) (stale bool, err error) {
	asked := time.Now()
	conn, release, srv, err := s.locatedConn(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	q := s.querier(conn, "")
	if s.dialect.SingleWriter {
		s.learnFileFrom(ctx, conn)
		return false, use(q)
	}
	q.call = &serverCall{server: srv}
	wasUsed := overflow.WasUsed(conn)
	err = use(q)
	switch {
	case errors.Is(err, driver.ErrBadConn): // perhaps for being read-only, as with MySQL's rejectReadOnly
		stale = wasUsed
		overflow.Discard(conn)
	case s.is(err, sqldialect.ReadOnly):
		stale = wasUsed || q.isOlderThan(ctx, asked)
		s.endServerSession(ctx, conn)
	case s.is(err, sqldialect.NotReported, sqldialect.Unavailable) || q.finish(ctx) != nil:
		overflow.Discard(conn) // the pool must never get one back that is inside a transaction
	}
	return stale, err
}

// isOlderThan tells whether the server's session began before t, as it may have
// if a second pool lies behind database/sql's.
func (q querier) isOlderThan(ctx context.Context, t time.Time) bool {
	var age float64
	query := q.dialect.Store.SessionAge
	return query != "" && q.row(ctx, statement{text: query}, &age) == nil && age > time.Since(t).Seconds()
}

// endServerSession closes conn inside a transaction, which makes pgxpool and
// PgBouncer close the session behind it too.
func (s *Store) endServerSession(ctx context.Context, conn *sql.Conn) {
	if s.dialect.Store.SessionAge != "" {
		_ = s.querier(conn, "").do(ctx, s.dialect.Store.Begin)
	}
	overflow.Discard(conn)
}

// conn returns a connection from the pool, and the function that gives it back.
func (s *Store) conn(ctx context.Context) (*sql.Conn, func(), error) {
	if !s.dialect.SingleWriter {
		return s.serverConn(ctx, overflow.Conn)
	}
	conn, err := s.db.Conn(ctx)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("no free connection (inside a transaction, use leafdao.WithTx): %w", err)
	}
	return conn, func() { _ = conn.Close() }, err
}

// connSource is [overflow.Conn] or [overflow.UnusedConn].
type connSource func(context.Context, *sql.DB, overflow.Options) (*sql.Conn, func(), error)

func (s *Store) serverConn(ctx context.Context, source connSource) (*sql.Conn, func(), error) {
	options := overflow.Options{Strict: s.cfg.StrictPool, OnOverflow: s.countOverflow}
	conn, release, err := source(storecall.ForConnecting(ctx), s.db, options)
	switch {
	case errors.Is(err, core.ErrPoolFull):
		return nil, nil, classifiedError{err}
	case err != nil && ctx.Err() != nil && s.db.Stats().MaxOpenConnections == 0:
		return nil, nil, fmt.Errorf("no connection (if this is a full pgxpool, "+
			"give idgen a pool of its own in Config.DB): %w", err)
	case err != nil:
		return nil, nil, err
	}
	stop := closeIfStuck(ctx, conn)
	return conn, func() {
		stop()
		release()
	}, nil
}

// closeIfStuck closes the driver's connection if it is still in use a while after ctx
// has ended. lib/pq only asks the server to cancel, and so would wait for ever on
// a connection that has gone silent.
func closeIfStuck(ctx context.Context, conn *sql.Conn) (stop func()) {
	var driverConn io.Closer
	_ = conn.Raw(func(c any) error { // it cannot be reached later, while a statement runs
		driverConn, _ = c.(io.Closer)
		return nil
	})
	done, watched := make(chan struct{}), make(chan struct{})
	cancelWatch := context.AfterFunc(ctx, func() {
		defer close(watched)
		select {
		case <-done:
		case <-time.After(driverGrace):
			_ = driverConn.Close()
		}
	})
	return func() {
		if !cancelWatch() {
			close(done)
			<-watched
		}
	}
}

func (s *Store) countOverflow() {
	if s.overflows.Add(1) == 1 {
		s.log(slog.LevelWarn, "idgen: the connection pool is full, so a reservation goes over its limit; "+
			"later overflows are only counted", "limit", s.db.Stats().MaxOpenConnections)
	}
}
