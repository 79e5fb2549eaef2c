package leafdao

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
)

const (
	// maxConflicts ends the retries of a caller whose context never does.
	maxConflicts     = 500
	maxConflictPause = 40 * time.Millisecond
	// maxRepairs bounds the attempts to create what stays missing.
	maxRepairs = 4
)

// errOvertaken is a conflict that our own compare-and-set found.
var errOvertaken = errors.New("the row changed while it was locked")

// work is the body of a transaction. It may run more than once.
type work func(context.Context, session) error

// missingRow is how work asks for a row to be inserted before it runs again. The
// insert has a transaction of its own: after a locking read that found nothing,
// it would deadlock with its rivals on MySQL's gap lock.
type missingRow struct{ insert statement }

func (*missingRow) Error() string { return "the row is missing even after an insert" }

func (m *missingRow) create(ctx context.Context, q session) error {
	_, err := q.exec(ctx, m.insert)
	return err
}

// create drops IF NOT EXISTS, which would hide that another table has the index's
// name, and on SQLite would leave the caller's transaction holding a read lock.
func (t *table) create(ctx context.Context, q session) error {
	for _, text := range t.ddl {
		if err := q.do(ctx, strings.Replace(text, " IF NOT EXISTS", "", 1)); err != nil {
			return fmt.Errorf("it is missing, and creating it failed: %w", err)
		}
	}
	return nil
}

// write runs w in a transaction on table t, creating what is missing and retrying conflicts.
func (s *Store) write(ctx context.Context, t *table, w work) error {
	tx, err := s.callerTx(ctx)
	switch {
	case err != nil:
	case tx != nil:
		err = s.withRepair(t, lockFirst(t, w), func(w work) error { return s.within(ctx, s.session(tx, t.quoted), w) })
	default:
		var conn *sql.Conn
		var release func()
		if conn, release, err = s.conn(ctx); err == nil {
			defer release()
			s.learnFileFrom(ctx, conn)
			err = s.withRepair(t, w, func(w work) error { return s.retrying(ctx, conn, t, w) })
			if s.dialect.embedded && s.is(err, conflict) {
				err = fmt.Errorf("%w (inside a transaction, use leafdao.WithTx)", err)
			}
		}
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", t.name, s.explain(err))
	}
	return nil
}

// within runs w on the caller's connection. That may be in no transaction, and then holds no lock between statements.
func (s *Store) within(ctx context.Context, q session, w work) error {
	for conflicts := 0; ; conflicts++ {
		if err := w(ctx, q); !errors.Is(err, errOvertaken) || conflicts == maxConflicts {
			return err
		}
	}
}

// lockFirst makes w start with a write. If a SQLite transaction reads first, its
// first write fails with no busy wait whenever another connection is writing.
func lockFirst(t *table, w work) work {
	return func(ctx context.Context, q session) error {
		if err := q.do(ctx, "UPDATE "+t.quoted+" SET rowid = rowid WHERE 0"); err != nil {
			return err
		}
		return w(ctx, q)
	}
}

// withRepair runs w. If a table or row is missing, it creates that and runs w again.
func (s *Store) withRepair(t *table, w work, run func(work) error) error {
	var err error
	for range maxRepairs {
		var repair work
		var missing *missingRow
		switch err = run(w); {
		case errors.As(err, &missing):
			repair = missing.create
		case !s.is(err, missingTable):
			return err
		case s.cfg.SkipCreate:
			return fmt.Errorf("%w; SkipCreate is set, so create it with the DDL in package schema", err)
		default:
			repair = t.create
		}
		if repairErr := run(repair); s.is(repairErr, duplicate) {
			err = repairErr
		} else if repairErr != nil {
			return repairErr
		}
	}
	return classifiedError{fmt.Errorf("%w: %w", core.ErrRefused, err)}
}

// is tells whether err is the database's, and of kind f.
func (s *Store) is(err error, f fault) bool {
	var own classifiedError
	var missing *missingRow
	switch {
	case err == nil || errors.As(err, &own) || errors.As(err, &missing):
		return false
	case errors.Is(err, errOvertaken):
		return f == conflict
	}
	return s.dialect.classify(err) == f
}

// retrying runs w in a transaction until it ends otherwise than in a conflict.
func (s *Store) retrying(ctx context.Context, conn *sql.Conn, t *table, w work) error {
	pause := time.Millisecond
	for conflicts := 0; ; conflicts++ {
		err := s.transact(ctx, conn, t, w)
		if !s.is(err, conflict) || conflicts == maxConflicts {
			return err
		}
		select {
		case <-time.After(rand.N(pause)):
			pause = min(2*pause, maxConflictPause)
		case <-ctx.Done():
			return fmt.Errorf("%w, after conflicts: %w", ctx.Err(), err)
		}
	}
}

// transact spells out BEGIN and COMMIT because sql.Tx's Commit and Rollback take
// no context: on MySQL they would wait for ever for a reply that was lost.
func (s *Store) transact(ctx context.Context, conn *sql.Conn, t *table, w work) (err error) {
	q := s.session(conn, t.quoted)
	committed := false
	defer func() {
		if committed {
			return
		}
		// The pool must never get back a connection that is inside a transaction, nor
		// one to a server that has become a replica. On SQLite ROLLBACK fails only
		// if there is nothing to undo, and the connection may be the database itself.
		unfit := q.do(ctx, "ROLLBACK") != nil || s.is(err, unavailable)
		if unfit && !s.dialect.embedded {
			_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		}
	}()
	if err := q.do(ctx, s.dialect.begin...); err != nil {
		return err
	}
	if err := w(ctx, q); err != nil {
		return err
	}
	if err := q.do(ctx, "COMMIT"); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	committed = true
	return nil
}
