// Package leafdao is idgen's store on a *sql.DB, for MySQL, MariaDB, PostgreSQL
// and SQLite. It imports no driver.
//
// On a server, each call is a short transaction of its own on the given pool, so
// that a reservation outlives the caller's rollback. If the pool is full, the
// store briefly goes over its limit; see [Config.StrictPool]. On SQLite, a caller
// who is inside a transaction must say so with [WithTx].
package leafdao

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/overflow"
	"github.com/idgen/idgen/schema"
)

// Config describes the database. Only Dialect is required.
type Config struct {
	// Dialect is the database's family. The ORM adapters fill it in.
	Dialect schema.Dialect
	// Format is the counter table's format. Default [IDSegment].
	Format Format
	// SegmentTable and WorkerTable rename the tables; see [schema.QuoteTable].
	SegmentTable, WorkerTable string
	// SkipCreate makes a missing table or counter row an error. Rows of the
	// worker table are always created as needed.
	SkipCreate bool
	// StrictPool forbids going over the pool's limit. A reservation that finds the
	// pool full for 50 ms then fails with [core.ErrPoolFull].
	StrictPool bool
	// Logger is told of the first pool overflow. Default [slog.Default].
	Logger *slog.Logger
	// GaplessTable and KeyTable rename the tables of gapless numbers and scramble keys.
	GaplessTable, KeyTable string
}

// Store is a [core.Store] on a SQL database. It is safe for concurrent use and
// holds nothing that needs closing.
type Store struct {
	db      *sql.DB
	cfg     Config
	dialect dialect
	format  format

	counters, workers, gapless, keys *table

	overflows atomic.Int64
	file      atomic.Pointer[string] // of a SQLite database, once known
}

var _ core.Store = (*Store)(nil)

// New returns a store on db, which must lead to the primary. It creates nothing
// and contacts no server.
func New(db *sql.DB, cfg Config) (*Store, error) {
	if db == nil {
		return nil, fmt.Errorf("%w: the *sql.DB is nil", core.ErrInvalidConfig)
	}
	s := &Store{db: db, cfg: cfg}
	var err error
	if s.dialect, err = dialectOf(cfg.Dialect); err != nil {
		return nil, err
	}
	if s.format, err = cfg.Format.describe(); err != nil {
		return nil, err
	}
	if err = s.nameTables(); err != nil {
		return nil, err
	}
	return s, nil
}

// conn returns a connection from the pool, and the function that gives it back.
func (s *Store) conn(ctx context.Context) (*sql.Conn, func(), error) {
	if s.dialect.embedded {
		conn, err := s.db.Conn(ctx)
		if err != nil && ctx.Err() != nil {
			err = fmt.Errorf("no free connection (inside a transaction, use leafdao.WithTx): %w", err)
		}
		return conn, func() { _ = conn.Close() }, err
	}
	conn, release, err := overflow.Conn(ctx, s.db, overflow.Options{Strict: s.cfg.StrictPool, OnOverflow: s.countOverflow})
	if errors.Is(err, core.ErrPoolFull) {
		err = classifiedError{err}
	}
	return conn, release, err
}

func (s *Store) countOverflow() {
	if s.overflows.Add(1) == 1 {
		s.log(slog.LevelWarn, "idgen: the connection pool is full, so a reservation goes over its limit; "+
			"later overflows are only counted", "limit", s.db.Stats().MaxOpenConnections)
	}
}

// log waits only briefly for the handler, which may write to the very pool that
// is full of callers who wait for this store call.
func (s *Store) log(level slog.Level, message string, args ...any) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		cmp.Or(s.cfg.Logger, slog.Default()).Log(context.Background(), level, message, args...)
	}()
	select {
	case <-done:
	case <-time.After(50 * time.Millisecond):
	}
}

// Ping checks that the database answers, for [core.Generator.Health].
func (s *Store) Ping(ctx context.Context) error {
	conn, release, err := s.conn(ctx)
	if err == nil {
		defer release()
		err = conn.PingContext(s.dialect.statementContext(ctx))
	}
	return s.explain(err)
}

// Overflows is how often the store went over its pool's limit.
func (s *Store) Overflows() int64 { return s.overflows.Load() }

// explain makes err match a sentinel, which tells the generator whether to retry.
func (s *Store) explain(err error) error {
	var own classifiedError
	switch {
	case err == nil || errors.As(err, &own):
		return err
	case strings.Contains(err.Error(), "sql: database is closed"):
		return fmt.Errorf("%w: %w: %w", core.ErrUnavailable, core.ErrRefused, err)
	}
	if f := s.dialect.classify(err); f == unavailable || f == conflict {
		return fmt.Errorf("%w: %w", core.ErrUnavailable, err)
	}
	return fmt.Errorf("%w: %w", core.ErrRefused, err)
}

// classifiedError is an error that already matches a sentinel. It may quote a user's
// text, so it is never classified by its message.
type classifiedError struct{ error }

func (e classifiedError) Unwrap() error { return e.error }
