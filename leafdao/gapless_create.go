package leafdao

import (
	"context"
	"database/sql"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

const (
	// maxGaplessRows bounds the names of rows that are known to exist, to about 4 MB.
	maxGaplessRows = 40_000
	// maxTroubled bounds the counters and the transactions that are remembered for having had to wait.
	maxTroubled = 1024
	// insertPatience is how long the store's own connection waits to insert a counter's row.
	insertPatience = 250 * time.Millisecond
)

// PrepareGapless implements [store.Store]. It creates the table if it is missing.
func (s *Store) PrepareGapless(ctx context.Context) error {
	err := s.write(ctx, s.gapless, func(ctx context.Context, q querier) error {
		return q.each(ctx, statement{text: "SELECT counter, last_number FROM " + q.table + " WHERE 1 = 0"}, into())
	})
	if err == nil {
		s.gaplessTableExists.Store(true)
	}
	return err
}

// prepareCounter makes what a server should not make inside the caller's transaction. There, MySQL's CREATE TABLE
// would commit it, and on PostgreSQL finding the table missing would end it. isNew is set if the counter is
// known to have neither a row nor any numbers, so that the transaction can begin by inserting it.
func (s *Store) prepareCounter(ctx context.Context, tx Tx, req store.GaplessRequest) (isNew bool, err error) {
	switch {
	case s.dialect.Store.CommitsCounterFirst:
		return s.commitCounter(ctx, tx, req)
	case !s.dialect.SingleWriter && !s.gaplessTableExists.Load():
		return false, s.PrepareGapless(ctx)
	}
	return false, nil
}

// commitCounter tries to have the counter's row committed before tx uses it.
//
// That cannot be had at any price, since the INSERT may be waiting for tx itself: when InnoDB splits a page, a lock on
// another counter's row grows into a lock on the gap before it. Or a rival may have made and locked the row just now,
// and need this very connection before it can commit. So the INSERT soon gives up, and leaves the row to tx.
func (s *Store) commitCounter(ctx context.Context, tx Tx, req store.GaplessRequest) (isNew bool, err error) {
	if exists, err := s.hasCommittedRow(ctx, req.Counter); exists || err != nil || s.isStuck(req.Counter) {
		return false, err
	}
	// Not inside write: it runs on the caller's connection, and may take long.
	initial, err := req.Initial(ctx)
	if err != nil || s.hasBlockedInsert(tx) {
		return initial.Last == 0, err
	}
	if initial.Last > 0 {
		// The numbers may be those of a rival who has inserted the row itself, and may yet roll both back.
		if exists, err := s.hasUncommittedRow(ctx, req.Counter); exists || err != nil {
			return false, err
		}
	}
	var gaveUp bool
	err = s.write(ctx, s.gapless, func(ctx context.Context, q querier) (err error) {
		gaveUp, err = briefly(ctx, func(ctx context.Context) error { return s.insertCounter(ctx, q, req.Counter, initial) })
		return err
	})
	if err == nil {
		s.gaplessRows.Put(req.Counter, struct{}{})
	}
	if !gaveUp || ctx.Err() != nil {
		return false, err
	}
	if exists, err := s.hasCommittedRow(ctx, req.Counter); exists || err != nil {
		return false, err
	}
	if isComparable(tx) {
		s.blockingTxs.Put(tx, struct{}{})
	}
	return initial.Last == 0, nil
}

// briefly runs an insert that may be waiting for the caller's own transaction, and gives up after insertPatience.
func briefly(ctx context.Context, insert func(context.Context) error) (gaveUp bool, err error) {
	brief, cancel := context.WithTimeout(ctx, insertPatience)
	defer cancel()
	err = insert(brief)
	return err != nil && brief.Err() != nil, err
}

// hasBlockedInsert tells whether an INSERT has had to give up for tx before. Each one that does so wastes its
// patience, and leaves a session waiting on the server.
func (s *Store) hasBlockedInsert(tx Tx) (blocked bool) {
	if isComparable(tx) {
		_, blocked = s.blockingTxs.Get(tx)
	}
	return blocked
}

// hasCommittedRow takes no lock, and so does not wait for whoever has the row's, who may be the caller.
func (s *Store) hasCommittedRow(ctx context.Context, counter string) (bool, error) {
	if _, exists := s.gaplessRows.Get(counter); exists {
		return true, nil
	}
	var stored sql.NullInt64
	err := s.write(ctx, s.gapless, func(ctx context.Context, q querier) error {
		return q.eachFromAnyServer(ctx, selectGapless(q, counter), into(&stored))
	})
	if err != nil || !stored.Valid {
		return false, err
	}
	s.gaplessRows.Put(counter, struct{}{})
	return true, nil
}

// hasUncommittedRow also finds a row that an open transaction has inserted. It takes no lock.
func (s *Store) hasUncommittedRow(ctx context.Context, counter string) (bool, error) {
	conn, release, srv, err := s.locatedConn(ctx)
	if err != nil {
		return false, s.explain(err)
	}
	defer release()
	table, err := s.qualify(srv, s.gapless)
	if err != nil {
		return false, err
	}
	var stored sql.NullInt64
	err = s.dialect.ReadNewest(ctx, conn, func(newest sqldialect.Conn) error {
		q := s.querier(newest, table)
		return q.row(ctx, selectGapless(q, counter), &stored)
	})
	return stored.Valid, s.explain(err)
}
