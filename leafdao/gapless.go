package leafdao

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

var _ core.GaplessStore = (*Store)(nil)

// gaplessDialect is what gapless counters need to know of a database.
type gaplessDialect struct {
	// advance moves a counter in one statement. It returns 0 if there is no such row.
	advance func(context.Context, session, core.GaplessRequest) (int64, error)
	// commitsRowFirst makes a new counter's row outside the caller's transaction. On MySQL,
	// transactions that wait for a row whose INSERT is then rolled back deadlock with each other.
	// PostgreSQL needs the opposite: at REPEATABLE READ the caller could not see such a row.
	commitsRowFirst bool
	// lockRow makes a SELECT wait for and lock the latest version of its row.
	lockRow string
	// beginCommittedRead starts a transaction that reads committed rows and waits for no lock.
	beginCommittedRead []string
}

var gaplessDialects = map[schema.Dialect]gaplessDialect{
	schema.MySQL: {
		advance: advanceByLastInsertID, commitsRowFirst: true, lockRow: " FOR UPDATE",
		beginCommittedRead: []string{"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "START TRANSACTION"},
	},
	schema.Postgres: {
		advance: advanceReturning("GREATEST"), lockRow: " FOR UPDATE",
		beginCommittedRead: []string{"BEGIN ISOLATION LEVEL READ COMMITTED"},
	},
	schema.SQLite: {advance: advanceReturning("MAX")},
}

func advanceReturning(greatest string) func(context.Context, session, core.GaplessRequest) (int64, error) {
	return func(ctx context.Context, q session, req core.GaplessRequest) (last int64, err error) {
		err = q.row(ctx, statement{
			"UPDATE " + q.table + " SET last_number = " + greatest + "(last_number, ?) + ? WHERE counter = ? RETURNING last_number",
			[]any{req.Floor, req.Count, req.Counter},
		}, &last)
		return last, err
	}
}

// advanceByLastInsertID stands in for RETURNING, which MySQL lacks. It changes what
// SELECT LAST_INSERT_ID() gives in this session, but not the result of any later INSERT.
func advanceByLastInsertID(ctx context.Context, q session, req core.GaplessRequest) (int64, error) {
	res, err := q.tx.ExecContext(ctx,
		"UPDATE "+q.table+" SET last_number = LAST_INSERT_ID(GREATEST(last_number, ?) + ?) WHERE counter = ?",
		req.Floor, req.Count, req.Counter)
	if err != nil {
		return 0, err
	}
	return res.LastInsertId()
}

// AdvanceGapless implements [core.GaplessStore], in the transaction given to [WithTx].
func (s *Store) AdvanceGapless(ctx context.Context, req core.GaplessRequest) (int64, error) {
	tx, err := gaplessTx(ctx)
	if err != nil {
		return 0, err
	}
	last, err := s.advanceGapless(ctx, tx, req)
	if s.is(err, sqldialect.MissingTable) {
		// The table was dropped, or on SQLite is yet to be made.
		s.gaplessKnown.forget()
		if s.cfg.Dialect != schema.Postgres { // where the failure has ended the transaction
			if err := s.PrepareGapless(ctx); err != nil {
				return 0, err
			}
			last, err = s.advanceGapless(ctx, tx, req)
		}
	}
	if s.is(err, sqldialect.MissingTable) {
		err = fmt.Errorf("%w (the table was dropped, or the transaction is on another database than the store)", err)
	}
	return last, s.explainGapless(err)
}

func gaplessTx(ctx context.Context) (Tx, error) {
	tx := sqldialect.TxOf(ctx)
	if _, isPool := tx.(*sql.DB); isPool || tx == nil {
		return nil, fmt.Errorf("%w: a gapless number must be drawn in the transaction that inserts its row; "+
			"begin one, and without an ORM pass leafdao.WithTx(ctx, tx)", core.ErrUnsupported)
	}
	return tx, nil
}

func (s *Store) advanceGapless(ctx context.Context, tx Tx, req core.GaplessRequest) (int64, error) {
	if err := s.prepareCounter(ctx, req); err != nil {
		return 0, classifiedError{err}
	}
	q, err := s.sessionIn(ctx, tx, s.gapless)
	if err != nil {
		return 0, err
	}
	advance := gaplessDialects[s.cfg.Dialect].advance
	if last, err := advance(ctx, q, req); last != 0 || err != nil {
		return last, err
	}
	// MySQL gets here only if the row was deleted. The UPDATE then holds a lock on
	// the gap, so no other connection could insert it.
	initial, err := req.Initial(ctx)
	if err != nil {
		return 0, classifiedError{err}
	}
	if err := s.insertGapless(ctx, q, req.Counter, initial); err != nil {
		return 0, err
	}
	return advance(ctx, q, req)
}

// insertGapless leaves a row that exists as it is.
func (s *Store) insertGapless(ctx context.Context, q session, counter string, last int64) error {
	_, err := q.exec(ctx, q.insert("counter", "last_number", statement{"?, ?", []any{counter, last}}, statement{}))
	if s.is(err, sqldialect.Duplicate) {
		return nil
	}
	return err
}

// selectGapless is the query for a counter's value.
func selectGapless(q session, counter string) statement {
	return statement{"SELECT last_number FROM " + q.table + " WHERE counter = ?", []any{counter}}
}

func (s *Store) explainGapless(err error) error {
	var explained classifiedError
	switch {
	case err == nil || errors.As(err, &explained):
		return err
	case errors.Is(err, sql.ErrTxDone):
		return fmt.Errorf("%w: %w", core.ErrRefused, err)
	case s.is(err, sqldialect.Conflict) && strings.Contains(err.Error(), "Error 1412"):
		err = fmt.Errorf("%w (MySQL hides a new table from a transaction that read before it was made; "+
			"to spare the first one this, call Prepare or Series.Warm at start-up)", err)
	}
	return fmt.Errorf("table %s: %w", s.gapless.name, s.explain(err))
}
