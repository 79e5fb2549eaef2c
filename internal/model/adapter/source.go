package adapter

import (
	"cmp"
	"database/sql"
	"fmt"
	"sync/atomic"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/sqldialect"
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
	GroupAssign  bool
}

// Source is an adapter's generator.
type Source struct {
	Generator *core.Generator
	// Dialect is the application's, or "" if it is none of ours.
	Dialect schema.Dialect
	// InMemory is set in users' unit tests, whose database may be a mock that expects no SQL of ours.
	InMemory bool

	config       core.Config
	dialect      *sqldialect.Dialect
	adopter      *adopt.Adopter
	latestWriter latestWriter
	// groups is nil unless Assign calls may share transactions.
	groups *groups
	// owned is set unless the generator was handed in.
	owned  bool
	closed atomic.Bool
	// gaplessPrepared is set once the table of gapless counters is known to exist.
	gaplessPrepared atomic.Bool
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
				return nil, fmt.Errorf(
					"%w: %w; if it speaks the SQL of one of those, set DAO.Dialect to that; otherwise keep the counters "+
						"in a database that does, with leafdao.New and core.New, and set Config.Generator",
					core.ErrUnsupported,
					dialectErr,
				)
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
	s.config, s.dialect = s.Generator.Config(), sqldialect.For(s.Dialect)
	s.adopter = adopt.New(adopt.Config{
		Generator: s.Generator, Dialect: s.dialect, Pool: cfg.DB, StrictPool: cfg.DAO.StrictPool,
		SkipAdoption: cfg.SkipAdoption, InMemory: s.InMemory,
	})
	if cfg.GroupAssign && !s.InMemory {
		s.groups = newGroups(s.dialect, s.config.WaitTimeout)
	}
	return s, nil
}

func openDAO(cfg Config, dialect schema.Dialect, pool func() (*sql.DB, error)) (*leafdao.Store, error) {
	db := cfg.DB
	if db == nil {
		if cfg.DAO.Dialect != "" && cfg.DAO.Dialect != dialect {
			if _, err := schema.ParseDialect(string(cfg.DAO.Dialect)); err != nil {
				return nil, fmt.Errorf("%w: %w", core.ErrUnsupported, err)
			}
			return nil, fmt.Errorf(
				"%w: DAO.Dialect is %s, but the ORM's database is %s",
				core.ErrInvalidConfig,
				cfg.DAO.Dialect,
				dialect,
			)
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

// Close ends the adapter's use of the generator, and closes it unless it was handed in.
func (s *Source) Close() error {
	s.closed.Store(true)
	if s.groups != nil {
		s.groups.close()
	}
	s.adopter.Close()
	if s.owned {
		return s.Generator.Close()
	}
	return nil
}
