package leafdao

import (
	"context"
	"database/sql"
	"fmt"
	"unicode/utf8"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

// maxGaplessName is the width of the column, at which a lax MySQL would cut a name.
const maxGaplessName = 191

// GaplessCounter is a row of the gapless table.
type GaplessCounter = store.GaplessCounter

// ReadGapless implements [store.Store]. It reads as [Store.GaplessCounters] does.
func (s *Store) ReadGapless(ctx context.Context, counter string) (last int64, exists bool, err error) {
	var stored sql.NullInt64
	err = s.readGapless(ctx, func(ctx context.Context, q querier) error {
		return q.each(ctx, selectGapless(q, counter), into(&stored))
	})
	return stored.Int64, stored.Valid, err
}

// readGapless is read, in the caller's transaction if there is one.
func (s *Store) readGapless(ctx context.Context, w work) error {
	tx := sqldialect.TxOf(ctx)
	if tx == nil {
		return s.read(ctx, s.gapless, w)
	}
	q, _, err := s.querierIn(ctx, tx, s.gapless)
	if err == nil && s.dialect.FailureAbortsTx && !s.gaplessTableExists.Load() {
		var t *sqldialect.Table
		if t, err = s.dialect.ReadTable(ctx, tx, q.table); err == nil && t.Missing {
			return nil
		}
	}
	if err == nil {
		err = w(ctx, q)
	}
	if s.is(err, sqldialect.MissingTable) && !s.dialect.FailureAbortsTx {
		return nil
	}
	return s.explainGapless(err)
}

// RaiseGapless makes the named counter's next number higher than last, and returns
// the counter's value. It never lowers a counter, creates one that is missing, and
// waits for a transaction that has drawn from it. A series that has used no number then begins after last.
func (s *Store) RaiseGapless(ctx context.Context, name string, last int64) (value int64, err error) {
	if last < 1 || last > core.MaxGapless {
		return 0, fmt.Errorf("%w: a gapless number is from 1 to %d, not %d", core.ErrInvalidID, core.MaxGapless, last)
	}
	if name == "" || utf8.RuneCountInString(name) > maxGaplessName || !utf8.ValidString(name) {
		return 0, fmt.Errorf("%w: a gapless counter's name is 1 to %d characters of UTF-8",
			core.ErrInvalidBiz, maxGaplessName)
	}
	if isReserved(name) {
		return 0, fmt.Errorf("%w: that name is reserved for idgen's own records", core.ErrInvalidBiz)
	}
	err = s.write(ctx, s.gapless, func(ctx context.Context, q querier) error {
		var before int64
		if err := q.each(ctx, selectGapless(q, name), into(&before)); err != nil {
			return err
		}
		if last > before {
			if err := s.moveFirst(ctx, q, name, before, last); err != nil {
				return err
			}
		}
		if err := s.insertGapless(ctx, q, name, last); err != nil {
			return err
		}
		raise := statement{
			"UPDATE " + q.table + " SET last_number = ? WHERE counter = ? AND last_number < ?", []any{last, name, last},
		}
		if _, err := q.exec(ctx, raise); err != nil {
			return err
		}
		return q.each(ctx, selectGapless(q, name), into(&value))
	})
	return value, err
}

// GaplessSchema implements [store.Store]. It is "" on SQLite.
func (s *Store) GaplessSchema(ctx context.Context) (string, error) {
	srv, err := s.locatedServer(ctx)
	if srv == nil {
		return "", err
	}
	return srv.schemaOf(s.gapless), nil
}
