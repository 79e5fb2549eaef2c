// Package adapter is the one path from a tag to a filled field, for GORM and ent alike.
//
// A rule says which tag a [Column] has. A [FieldFiller] gets numbers for rows, and may read
// those rows. A codec turns a number into the field's [Value], and back. Around that,
// the package keeps counters clear of rows that it did not number (presets.go,
// adoption.go, collision.go) and checks that columns can hold them (columns.go).
//
// An adapter supplies only a [Statement]: access to its rows and to its connection.
package adapter

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// Config has the fields that both adapters' Config share.
type Config struct {
	Core         core.Config
	DAO          leafdao.Config
	DB           *sql.DB
	Store        core.Store
	Generator    *core.Generator
	SkipAdoption bool
}

// Source is an adapter's generator.
type Source struct {
	Generator *core.Generator
	// Dialect is the application's, or "" if it is none of ours.
	Dialect schema.Dialect
	// InMemory is set in users' unit tests, whose database may be a mock that expects no SQL of ours.
	InMemory bool

	sharers sharers
	config  core.Config
	dialect dialect
	// pool is Config.DB.
	pool                     *sql.DB
	skipAdoption, strictPool bool

	owned  bool
	closed atomic.Bool

	// life ends at Close, and with it the reads in the background. spawning orders their start before Close's Wait.
	life       context.Context
	end        context.CancelFunc
	spawning   sync.Mutex
	background sync.WaitGroup
}

// Open makes or takes the generator that cfg describes. dialectName is the ORM's
// name for its dialect, and pool finds the ORM's *sql.DB if that is needed.
func Open(cfg Config, dialectName string, pool func() (*sql.DB, error)) (*Source, error) {
	if cfg.Generator != nil && cfg.Store != nil || (cfg.Generator != nil || cfg.Store != nil) && cfg.DB != nil {
		return nil, fmt.Errorf("%w: set at most one of Generator, Store and DB", core.ErrInvalidConfig)
	}
	s := &Source{Generator: cfg.Generator, owned: cfg.Generator == nil}
	dialect, dialectErr := schema.ParseDialect(dialectName)
	s.Dialect = cmp.Or(dialect, cfg.DAO.Dialect)
	if s.owned {
		store := cfg.Store
		var err error
		if store == nil {
			if s.Dialect == "" {
				return nil, fmt.Errorf("%w: %w; if it speaks the SQL of one of those, set DAO.Dialect to that; otherwise keep the counters "+
					"in a database that does, with leafdao.New and core.New, and set Config.Generator", core.ErrUnsupported, dialectErr)
			}
			if store, err = openDAO(cfg, s.Dialect, pool); err != nil {
				return nil, err
			}
		}
		if s.Generator, err = core.New(store, cfg.Core); err != nil {
			return nil, err
		}
	}
	_, s.InMemory = s.Generator.Store().(*core.MemoryStore)
	s.config, s.dialect = s.Generator.Config(), dialectOf(s.Dialect)
	s.pool, s.skipAdoption, s.strictPool = cfg.DB, cfg.SkipAdoption, cfg.DAO.StrictPool
	s.life, s.end = context.WithCancel(context.Background())
	return s, nil
}

func openDAO(cfg Config, dialect schema.Dialect, pool func() (*sql.DB, error)) (*leafdao.Store, error) {
	db := cfg.DB
	if db == nil {
		if cfg.DAO.Dialect != "" && cfg.DAO.Dialect != dialect {
			if _, err := schema.ParseDialect(string(cfg.DAO.Dialect)); err != nil {
				return nil, fmt.Errorf("%w: %w", core.ErrUnsupported, err)
			}
			return nil, fmt.Errorf("%w: DAO.Dialect is %s, but the ORM's database is %s", core.ErrInvalidConfig, cfg.DAO.Dialect, dialect)
		}
		var err error
		if db, err = pool(); err != nil {
			return nil, fmt.Errorf("%w: cannot find the ORM's *sql.DB, so set Config.DB: %w", core.ErrInvalidConfig, err)
		}
	}
	cfg.DAO.Dialect = cmp.Or(cfg.DAO.Dialect, dialect)
	cfg.DAO.Logger = cmp.Or(cfg.DAO.Logger, cfg.Core.Logger)
	return leafdao.New(db, cfg.DAO)
}

// reservesInTx tells whether numbers for st are reserved in its own transaction, and may be rolled back with it.
func (s *Source) reservesInTx(st *Statement) bool { return st.InTx && s.Dialect == schema.SQLite }

// on returns the context for drawing st's numbers. It must not be passed on to users' hooks.
func (s *Source) on(ctx context.Context, st *Statement) context.Context {
	if s.reservesInTx(st) {
		return leafdao.WithTx(ctx, st.Conn)
	}
	return ctx
}

// inBackground runs work on a goroutine that belongs to no caller, unless the source is closed.
func (s *Source) inBackground(work func(context.Context)) (started bool) {
	s.spawning.Lock()
	defer s.spawning.Unlock()
	if s.closed.Load() {
		return false
	}
	s.background.Go(func() { work(s.life) })
	return true
}

func (s *Source) log() *slog.Logger { return cmp.Or(s.config.Logger, slog.Default()) }

// Close ends the adapter's use of the generator, and closes it unless it was handed in.
func (s *Source) Close() error {
	s.spawning.Lock()
	s.closed.Store(true)
	s.spawning.Unlock()
	s.end()
	done := make(chan struct{})
	go func() {
		s.background.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(s.config.WaitTimeout): // a driver may not give up a silent connection
	}
	if s.owned {
		return s.Generator.Close()
	}
	return nil
}
