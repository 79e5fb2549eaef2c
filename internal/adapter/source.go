// Package adapter is what the GORM plugin and the ent hook share: opening the
// generator, reading a tagged field, and drawing ids for it.
package adapter

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// Config has the fields of both adapters' Config, which convert to it; so the two cannot drift apart.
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

	owned, adopting bool
	closed          atomic.Bool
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
				return nil, fmt.Errorf("%w: %w, or set DAO.Dialect to the one that it is compatible with", core.ErrUnsupported, dialectErr)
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
	s.adopting = !cfg.SkipAdoption && !s.InMemory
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

// Within returns the context for drawing ids inside tx. It is for that call
// only, and must not be passed on to users' hooks.
func (s *Source) Within(ctx context.Context, tx leafdao.Tx) context.Context {
	if s.Dialect != schema.SQLite {
		return ctx
	}
	return leafdao.WithTx(ctx, tx)
}

// Close ends the adapter's use of the generator, and closes it unless it was handed in.
func (s *Source) Close() error {
	s.closed.Store(true)
	if s.owned {
		return s.Generator.Close()
	}
	return nil
}
