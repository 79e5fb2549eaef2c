package leafdao

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/overflow"
)

// ReturnGapless implements [core.GaplessStore], in the transaction given to [WithTx].
func (s *Store) ReturnGapless(ctx context.Context, counter string, first, last int64) error {
	tx, err := gaplessTx(ctx)
	if err != nil {
		return err
	}
	q, err := s.sessionIn(ctx, tx, s.gapless)
	if err == nil {
		err = s.returnGapless(ctx, q, counter, first, last)
	}
	if cannotCommit(err) {
		return nil
	}
	return s.explainGapless(err)
}

// returnGapless cannot just compare and set. The failure may have rolled the
// transaction back, as a deadlock does, and a rival may since have committed the same numbers.
func (s *Store) returnGapless(ctx context.Context, q session, counter string, first, last int64) error {
	if s.dialect.SingleWriter {
		if open, err := sqliteInTransaction(ctx, q); !open {
			return err
		}
	}
	var current int64
	locking := selectGapless(q, counter)
	locking.text += gaplessDialects[s.cfg.Dialect].lockRow
	if err := q.row(ctx, locking, &current); err != nil || current < first {
		return err
	}
	if !s.dialect.SingleWriter {
		// What is committed never falls. If even now it is below first, current was the caller's own.
		if committed, err := s.committedGapless(ctx, q.table, counter); err != nil || committed >= first {
			return err
		}
	}
	if current != last {
		return classifiedError{fmt.Errorf("%w: number %d cannot be given back, since the transaction has drawn up to %d; roll it back",
			core.ErrUnsupported, first, current)}
	}
	_, err := q.exec(ctx, statement{"UPDATE " + q.table + " SET last_number = ? WHERE counter = ?", []any{first - 1, counter}})
	return err
}

// sqliteInTransaction tries to begin one, as SQL has no other way to ask.
func sqliteInTransaction(ctx context.Context, q session) (bool, error) {
	switch err := q.do(ctx, "BEGIN"); {
	case err == nil:
		return false, q.do(ctx, "ROLLBACK")
	case strings.Contains(err.Error(), "within a transaction"):
		return true, nil
	default:
		return false, err
	}
}

// committedGapless reads a counter as other transactions see it. It does so in a
// transaction, which a proxy does not send to a replica.
func (s *Store) committedGapless(ctx context.Context, table, counter string) (int64, error) {
	conn, release, err := s.conn(ctx)
	if err != nil {
		return 0, err
	}
	defer release()
	q := s.session(conn, table)
	defer func() {
		if q.do(ctx, "ROLLBACK") != nil {
			overflow.Discard(conn)
		}
	}()
	if err := q.do(ctx, gaplessDialects[s.cfg.Dialect].beginCommittedRead...); err != nil {
		return 0, err
	}
	var last int64
	err = q.row(ctx, selectGapless(q, counter), &last)
	return last, err
}

// cannotCommit tells whether err is PostgreSQL's for a transaction that has failed, and can only be rolled back.
func cannotCommit(err error) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && coded.SQLState() == "25P02"
}
