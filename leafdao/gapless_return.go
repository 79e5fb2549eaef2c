package leafdao

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/sqldialect"
)

// ReturnGapless implements [store.Store], in the transaction given to [WithTx]. It refuses numbers that
// are committed, or are not the latest. If it fails, the transaction cannot commit.
func (s *Store) ReturnGapless(ctx context.Context, counter string, first, last int64) error {
	tx, err := gaplessTxOf(ctx)
	if err != nil {
		return err
	}
	err = s.changeGapless(ctx, tx, func(q querier) error {
		current, err := lockGapless(ctx, q, counter)
		switch {
		case err != nil || current < first: // a rollback, or an earlier call, has taken them back
			return err
		case current != last:
			return cannotReturn(first, fmt.Sprintf("the counter is at %d by now", current))
		}
		// Comparing is not enough: a rollback to a savepoint may have let a rival commit the same numbers.
		switch committed, err := s.committedGapless(ctx, tx, q.table, counter, current); {
		case err != nil:
			return classifiedError{s.explain(err)}
		case first <= committed && committed <= last:
			return cannotReturn(first, "another transaction has committed it")
		}
		return setGapless(ctx, q, counter, first-1)
	})
	switch {
	case err == nil || errors.Is(err, errNotInTransaction): // then the database has taken them back, with all else
		return nil
	case s.dialect.Outcome(err) == sqldialect.TxAborted && !errors.As(err, new(classifiedError)):
		err = fmt.Errorf("%w (roll back to your savepoint before you give a number back)", err)
	default:
		err = rollBack(tx, err)
	}
	return s.explainGapless(err)
}

func cannotReturn(number int64, reason string) error {
	return classifiedError{fmt.Errorf("%w: number %d cannot be given back, since %s; "+
		"only the transaction that has just drawn it can do that", core.ErrUnsupported, number, reason)}
}

// committedGapless returns a counter as other transactions see it. tx has locked it, and sees current.
func (s *Store) committedGapless(
	ctx context.Context, tx Tx, table, counter string, current int64,
) (committed int64, err error) {
	if s.dialect.SingleWriter { // a second connection would wait for tx
		return s.latestWriter.before(tx, counter, current), nil
	}
	conn, release, err := s.conn(ctx)
	if err != nil {
		return 0, err
	}
	defer release()
	err = s.dialect.ReadSnapshot(ctx, conn, func(snapshot sqldialect.Conn) error {
		q := s.querier(snapshot, table)
		return q.row(ctx, selectGapless(q, counter), &committed)
	})
	return committed, err
}

// latestWriter is the last transaction to have drawn gapless numbers, in a database that has one writer at a time.
type latestWriter struct {
	mu sync.Mutex
	tx Tx
	// found has each counter's value before tx first drew from it.
	found map[string]int64
}

func (w *latestWriter) note(tx Tx, counter string, before int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !isSameTx(w.tx, tx) {
		w.tx, w.found = tx, map[string]int64{}
	}
	if _, drawn := w.found[counter]; !drawn {
		w.found[counter] = before
	}
}

// before returns the counter's value before tx drew from it. If tx has not, that is current.
func (w *latestWriter) before(tx Tx, counter string, current int64) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if found, drawn := w.found[counter]; drawn && isSameTx(w.tx, tx) {
		return found
	}
	return current
}
