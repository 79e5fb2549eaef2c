package leafdao

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core"
)

const (
	// knownGeneration bounds the names in knownGapless to twice as many, about 4 MB.
	knownGeneration = 20_000
	// firstInsertPatience is how long the first try to insert a counter's row may take.
	firstInsertPatience = 250 * time.Millisecond
)

// knownGapless remembers what is known to exist, so that a draw needs one statement.
// To forget something costs a read, and to be wrong about it is noticed.
type knownGapless struct {
	table atomic.Bool

	mu sync.Mutex
	// When recent is full it replaces older, so only counters out of use are forgotten.
	recent, older map[string]bool
}

func (k *knownGapless) has(counter string) bool {
	k.mu.Lock()
	isRecent, isOlder := k.recent[counter], k.older[counter]
	k.mu.Unlock()
	if isOlder && !isRecent {
		k.add(counter)
	}
	return isRecent || isOlder
}

func (k *knownGapless) add(counter string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.recent == nil || len(k.recent) >= knownGeneration {
		k.recent, k.older = map[string]bool{}, k.recent
	}
	k.recent[counter] = true
}

func (k *knownGapless) forget() {
	k.table.Store(false)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.recent, k.older = nil, nil
}

// PrepareGapless implements [core.GaplessStore]. It creates the table if it is missing.
func (s *Store) PrepareGapless(ctx context.Context) error {
	err := s.write(ctx, s.gapless, func(ctx context.Context, q session) error {
		return q.each(ctx, statement{text: "SELECT counter, last_number FROM " + q.table + " WHERE 1 = 0"}, into())
	})
	if err == nil {
		s.gaplessKnown.table.Store(true)
	}
	return err
}

// prepareCounter makes what a server cannot make inside the caller's transaction.
// There, MySQL's CREATE TABLE would commit it, and on PostgreSQL finding the table missing would end it.
func (s *Store) prepareCounter(ctx context.Context, req core.GaplessRequest) error {
	known := &s.gaplessKnown
	switch {
	case gaplessDialects[s.cfg.Dialect].commitsRowFirst:
		if known.has(req.Counter) {
			return nil
		}
		if err := s.commitCounter(ctx, req); err != nil {
			return err
		}
		known.add(req.Counter)
	case !s.dialect.SingleWriter && !known.table.Load():
		return s.PrepareGapless(ctx)
	}
	return nil
}

// commitCounter makes sure that the counter's row is committed. It looks before it
// inserts, since an INSERT waits for whoever has locked the row, who may be the caller.
func (s *Store) commitCounter(ctx context.Context, req core.GaplessRequest) error {
	// Not inside write: it runs on the caller's connection, and may take long.
	initial := sync.OnceValues(func() (int64, error) { return req.Initial(ctx) })
	for patience := firstInsertPatience; ; patience *= 2 {
		var stored sql.NullInt64
		err := s.write(ctx, s.gapless, func(ctx context.Context, q session) error {
			return q.peek(ctx, selectGapless(q, req.Counter), into(&stored))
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
		err = s.write(ctx, s.gapless, func(ctx context.Context, q session) error {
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
