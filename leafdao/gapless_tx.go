package leafdao

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/sqldialect"
)

// gaplessTx is a transaction that the store can keep from committing.
type gaplessTx interface {
	Tx
	Rollback() error
}

// errNotInTransaction is for a session whose statements commit one by one.
var errNotInTransaction = classifiedError{fmt.Errorf("%w: a gapless number needs a transaction, and this is none, "+
	"or the database has ended it, by a rollback after a deadlock or by MySQL's implicit commit at DDL such as "+
	"CREATE TABLE; begin a new one after any DDL, or after a deadlock run all of it again", core.ErrUnsupported)}

func gaplessTxOf(ctx context.Context) (gaplessTx, error) {
	tx, ok := sqldialect.TxOf(ctx).(gaplessTx)
	if !ok {
		return nil, fmt.Errorf("%w: a gapless number must be drawn in the transaction that inserts its row; "+
			"begin one, and without an ORM pass its *sql.Tx to leafdao.WithTx (that was given %T)",
			core.ErrUnsupported, sqldialect.TxOf(ctx))
	}
	return tx, nil
}

// changeGapless is the only way in which a caller's transaction changes a counter. It runs change only if the
// transaction lives. Afterwards, either it is known what change did, or the transaction cannot commit.
func (s *Store) changeGapless(ctx context.Context, tx gaplessTx, change func(querier) error) error {
	q, srv, err := s.querierIn(ctx, tx, s.gapless)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	open, err := s.dialect.InTransaction(ctx, tx, q.table)
	switch {
	case err == nil && !open:
		_ = tx.Rollback() // so that its Commit does not report success
		return errNotInTransaction
	case err == nil:
		if srv != nil {
			q.tx, q.locksBySelect = s.dialect.ForRowLocks(tx, &srv.Server), srv.LocksBySelect
		}
		err = change(q)
	}
	if err == nil || errors.As(err, new(classifiedError)) {
		return err
	}
	if outcome := s.dialect.Outcome(err); outcome == sqldialect.Unknown || outcome == sqldialect.TxEnded {
		return rollBack(tx, err)
	}
	return err
}

var errRolledBack = errors.New("the transaction was rolled back; run all of it again")

// rollBack keeps tx from committing, and returns cause with a word of that.
func rollBack(tx gaplessTx, cause error) error {
	if errors.Is(cause, errRolledBack) || errors.Is(cause, sql.ErrTxDone) {
		return cause
	}
	_ = tx.Rollback() // if this fails, the transaction is over already
	return fmt.Errorf("%w (%w)", cause, errRolledBack)
}

// explainGapless is explain for a statement in the caller's transaction.
func (s *Store) explainGapless(err error) error {
	switch {
	case err == nil || errors.As(err, new(classifiedError)):
		return err
	case errors.Is(err, sql.ErrTxDone):
		return fmt.Errorf("%w: %w", core.ErrRefused, err)
	case s.is(err, sqldialect.MissingTable):
		err = fmt.Errorf("%w (the table was dropped, or the transaction is on another database than the store)", err)
	case s.dialect.HidesNewTables && s.is(err, sqldialect.Conflict) &&
		s.dialect.Outcome(err) == sqldialect.StatementFailed:
		err = fmt.Errorf("%w (MySQL hides a new table from a transaction that read before it was made; "+
			"to spare the first one this, call Prepare or Series.Warm at start-up)", err)
	}
	return fmt.Errorf("table %s: %w", s.gapless.name, s.explain(err))
}
