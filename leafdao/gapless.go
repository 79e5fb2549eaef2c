package leafdao

import (
	"cmp"
	"context"
	"fmt"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

// AdvanceGapless implements [store.Store], in the transaction given to [WithTx]. If it cannot tell whether
// the counter has moved, or the database has ended the transaction, it rolls the transaction back.
func (s *Store) AdvanceGapless(ctx context.Context, req store.GaplessRequest) (int64, error) {
	tx, err := gaplessTxOf(ctx)
	if err != nil {
		return 0, err
	}
	last, err := s.advanceGapless(ctx, tx, req)
	if s.is(err, sqldialect.MissingTable) {
		// The table was dropped, or on SQLite is yet to be made. On a server this transaction cannot make it
		// again: it has failed, or holds a lock on the name. The next one will.
		s.gaplessTableExists.Store(false)
		s.gaplessRows.Clear()
		if s.dialect.SingleWriter {
			if err := s.PrepareGapless(ctx); err != nil {
				return 0, err
			}
			last, err = s.advanceGapless(ctx, tx, req)
		}
	}
	if err != nil {
		return 0, s.explainGapless(err)
	}
	return last, nil
}

func (s *Store) advanceGapless(ctx context.Context, tx gaplessTx, req store.GaplessRequest) (last int64, err error) {
	isNew, err := s.prepareCounter(ctx, tx, req)
	if err != nil {
		return 0, classifiedError{err}
	}
	err = s.changeGapless(ctx, tx, func(q querier) (err error) {
		// On MySQL, an UPDATE that finds no row locks the gap, and two transactions that then insert there deadlock.
		if isNew {
			if err := s.insertGapless(ctx, q, req.Counter, 0); err != nil {
				return err
			}
		}
		if last, err = s.addToExisting(ctx, q, req); err != nil {
			return err
		}
		if last != 0 {
			return s.addPassed(ctx, q, req)
		}
		initial, err := req.Initial(ctx)
		if err != nil {
			return classifiedError{err}
		}
		initial.First = cmp.Or(initial.First, req.First)
		if err := s.insertCounter(ctx, q, req.Counter, initial); err != nil {
			return err
		}
		last, err = s.addToGapless(ctx, q, req, 0)
		return err
	})
	switch {
	case err == nil && s.dialect.SingleWriter:
		s.latestWriter.note(tx, req.Counter, last-req.Count)
	case err == nil:
		s.stuckCounters.Delete(req.Counter)
	case ctx.Err() != nil:
		s.stuckCounters.Put(req.Counter, struct{}{})
	}
	return last, err
}

// isStuck tells whether a caller has given up waiting for the counter's lock, and none has got it since.
func (s *Store) isStuck(counter string) bool {
	_, stuck := s.stuckCounters.Get(counter)
	return stuck
}

// addToGapless returns 0 if the counter has no row, or is below least.
func (s *Store) addToGapless(ctx context.Context, q querier, req store.GaplessRequest, least int64) (int64, error) {
	// A waiter that gives up leaves its session waiting on the server, unless its statement has a deadline. Here only
	// a SELECT can have one, which costs a round trip while the lock is held. So it is sent once sessions could pile up.
	if q.locksBySelect && s.isStuck(req.Counter) {
		if _, err := lockGapless(ctx, q, req.Counter); err != nil {
			return 0, err
		}
	}
	u := sqldialect.Update{
		Column: "last_number", Value: s.dialect.Store.Greatest + "(last_number, ?) + ?", Rest: " WHERE counter = ?",
		Args: []any{req.Floor, req.Count, req.Counter},
	}
	if least > 0 {
		u.Rest, u.Args = u.Rest+" AND last_number >= ?", append(u.Args, least)
	}
	last, _, err := q.updateAndRead(ctx, u)
	return last, err
}

// SetGapless implements [store.Store], in the transaction given to [WithTx], which must have drawn from
// the counter. It rolls back as [Store.AdvanceGapless] does.
func (s *Store) SetGapless(ctx context.Context, counter string, last int64) error {
	if last < 0 || last > core.MaxGapless {
		return fmt.Errorf("%w: a gapless counter is from 0 to %d, not %d", core.ErrInvalidID, core.MaxGapless, last)
	}
	tx, err := gaplessTxOf(ctx)
	if err != nil {
		return err
	}
	return s.explainGapless(s.changeGapless(ctx, tx, func(q querier) error {
		drawn, err := lockGapless(ctx, q, counter)
		if err == nil && drawn > 0 {
			err = s.moveFirst(ctx, q, counter, drawn-1, last)
		}
		if err != nil {
			return err
		}
		return setGapless(ctx, q, counter, last)
	}))
}

// insertGapless leaves a row that exists as it is.
func (s *Store) insertGapless(ctx context.Context, q querier, counter string, last int64) error {
	insert := q.insert("counter", "last_number", statement{"?, ?", []any{counter, last}}, statement{})
	insert.text += s.dialect.Store.LockDuplicateCounter
	_, err := q.exec(ctx, insert)
	return err
}

// selectGapless is the query for a counter's value.
func selectGapless(q querier, counter string) statement {
	return statement{"SELECT last_number FROM " + q.table + " WHERE counter = ?", []any{counter}}
}

// lockGapless waits for a counter's lock, and returns its value, or 0 if it has no row.
func lockGapless(ctx context.Context, q querier, counter string) (last int64, err error) {
	locking := selectGapless(q, counter)
	locking.text += q.dialect.ForUpdate
	err = q.row(ctx, locking, &last)
	return last, err
}

func setGapless(ctx context.Context, q querier, counter string, last int64) error {
	_, err := q.exec(ctx, statement{"UPDATE " + q.table + " SET last_number = ? WHERE counter = ?", []any{last, counter}})
	return err
}
