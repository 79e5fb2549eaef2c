package leafdao

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/idgen/idgen/core/store"
)

const (
	// maxGaplessRows bounds the names of rows that are known to exist, to about 4 MB.
	maxGaplessRows = 40_000
	// firstInsertPatience is how long the first try to insert a counter's row may take.
	firstInsertPatience = 250 * time.Millisecond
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

// prepareCounter makes what a server cannot make inside the caller's transaction.
// There, MySQL's CREATE TABLE would commit it, and on PostgreSQL finding the table missing would end it.
func (s *Store) prepareCounter(ctx context.Context, req store.GaplessRequest) error {
	switch {
	case s.dialect.Store.CommitsCounterFirst:
		if _, exists := s.gaplessRows.Get(req.Counter); exists {
			return nil
		}
		if err := s.commitCounter(ctx, req); err != nil {
			return err
		}
		s.gaplessRows.Put(req.Counter, struct{}{})
	case !s.dialect.SingleWriter && !s.gaplessTableExists.Load():
		return s.PrepareGapless(ctx)
	}
	return nil
}

// commitCounter makes sure that the counter's row is committed. It looks before it
// inserts, since an INSERT waits for whoever has locked the row, who may be the caller.
func (s *Store) commitCounter(ctx context.Context, req store.GaplessRequest) error {
	// Not inside write: it runs on the caller's connection, and may take long.
	initial := sync.OnceValues(func() (int64, error) { return req.Initial(ctx) })
	for patience := firstInsertPatience; ; patience *= 2 {
		var stored sql.NullInt64
		err := s.write(ctx, s.gapless, func(ctx context.Context, q querier) error {
			return q.eachFromAnyServer(ctx, selectGapless(q, req.Counter), into(&stored))
		})
		if stored.Valid || err != nil {
			return err
		}
		last, err := initial()
		if err != nil {
			return err
		}
		// A rival may have made and locked the row just now, and may need this very
		// connection before it can commit. So give up soon, and look again.
		var gaveUp bool
		err = s.write(ctx, s.gapless, func(ctx context.Context, q querier) error {
			brief, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			err := s.insertGapless(brief, q, req.Counter, last)
			gaveUp = err != nil && brief.Err() != nil
			return err
		})
		if !gaveUp || ctx.Err() != nil {
			return err
		}
	}
}
