package leafdao

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/backoff"
	"github.com/idgen/idgen/internal/sqldialect"
)

const (
	// maxConflicts ends the retries of a caller whose context never does.
	maxConflicts     = 500
	maxConflictPause = 40 * time.Millisecond
	// maxRepairs bounds the attempts to create what stays missing.
	maxRepairs = 4
)

// work is the statements of one store call. It may run more than once. On SQLite it
// is one transaction. On a server each statement commits by itself, so that a process
// that freezes holds no lock, and a write must compare what it relies on.
type work func(context.Context, querier) error

// runner runs work once, and again after each conflict.
type runner func(context.Context, querier, work) error

// missingRow is how work asks for a row to be inserted before it runs again.
type missingRow struct{ insert statement }

func (*missingRow) Error() string { return "the row is missing even after an insert" }

func (m *missingRow) create(ctx context.Context, q querier) error {
	_, err := q.exec(ctx, m.insert)
	return err
}

// write runs w on table t, creating what is missing and retrying conflicts. Except on
// SQLite, it does so outside the caller's transaction.
func (s *Store) write(ctx context.Context, t *ownTable, w work) error {
	tx, err := s.callerTx(ctx)
	switch {
	case err != nil:
	case tx != nil:
		err = s.withRepair(ctx, s.callersQuerier(tx, t), t, w, runInCallersTx)
	default:
		err = s.withQuerier(ctx, func(q querier) error { return s.writeOn(ctx, q, t, w) })
		if s.dialect.SingleWriter && s.is(err, sqldialect.Conflict) {
			err = fmt.Errorf("%w (inside a transaction, use leafdao.WithTx)", err)
		}
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", t.name, s.explain(err))
	}
	return nil
}

// writeOn is write on a connection that the store already has.
func (s *Store) writeOn(ctx context.Context, q querier, t *ownTable, w work) error {
	err := s.withRepair(ctx, q, t, w, s.runOnOwnConn)
	if err == nil {
		t.used.Store(true)
	}
	return err
}

// withRepair runs w. If a table or row is missing, it creates that and runs w again.
func (s *Store) withRepair(ctx context.Context, q querier, t *ownTable, w work, run runner) error {
	q, err := s.on(q, t)
	if err != nil {
		return err
	}
	for range maxRepairs {
		// A rival may create and use the table after w has missed it, which is no loss.
		wasUsed := t.used.Load()
		err = run(ctx, q, w)
		if q.call != nil && !q.retry && s.is(err, sqldialect.MissingTable) {
			q.retry = true // a replica may have answered, or the missing table may be the guard's
			err = run(ctx, q, w)
		}
		var repair work
		var missing *missingRow
		switch {
		case errors.As(err, &missing):
			repair = missing.create
		case !s.is(err, sqldialect.MissingTable):
			return err
		case s.cfg.SkipCreate:
			s.server.Store(nil) // it may be created in another schema of the search path
			return fmt.Errorf("%w; SkipCreate is set, so create it with the DDL in package schema", err)
		default:
			repair = s.createTable(t, wasUsed)
		}
		q.retry = true
		if repairErr := run(ctx, q, repair); s.is(repairErr, sqldialect.Duplicate, sqldialect.TableExists) {
			err = repairErr
		} else if repairErr != nil {
			return repairErr
		}
	}
	return refusal("%w", err)
}

// runInCallersTx allows for a caller's connection that is in no transaction, and so
// holds no lock between statements.
func runInCallersTx(ctx context.Context, q querier, w work) error {
	for conflicts := 0; ; conflicts++ {
		if err := w(ctx, q); !errors.Is(err, errStale) || conflicts == maxConflicts {
			return err
		}
		q.retry = true
	}
}

func (s *Store) runOnOwnConn(ctx context.Context, q querier, w work) error {
	once := runInTransaction
	if q.call != nil {
		once = runOnServer
	}
	pause := backoff.Backoff{Min: time.Millisecond, Max: maxConflictPause}
	for conflicts := 0; ; conflicts++ {
		err := once(ctx, q, w)
		// A right that is gone may be the failover guard's, which a retry checks and does without.
		again := s.is(err, sqldialect.Conflict) || !q.retry && s.is(err, sqldialect.Denied)
		if !again || conflicts == maxConflicts {
			return err
		}
		q.retry = true
		if pause.Wait(ctx) != nil {
			return fmt.Errorf("%w, after conflicts: %w", ctx.Err(), err)
		}
	}
}

// runOnServer leaves no failed transaction in the way of the next try.
func runOnServer(ctx context.Context, q querier, w work) error {
	err := w(ctx, q)
	if err != nil {
		_ = q.finish(ctx) // if it fails, so does the next statement, and the connection is discarded
	}
	return err
}

// runInTransaction is for SQLite.
func runInTransaction(ctx context.Context, q querier, w work) error {
	committed := false
	defer func() {
		if !committed {
			_ = q.do(ctx, "ROLLBACK") // it fails only if there is nothing to undo
		}
	}()
	if err := q.do(ctx, q.dialect.Store.Begin); err != nil {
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
