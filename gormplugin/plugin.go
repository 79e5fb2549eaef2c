// Package gormplugin fills the fields of GORM models that have an idgen tag.
//
//	type Order struct {
//		ID     int64  `idgen:"segment,biz=order"`
//		Number string `idgen:"segment,biz=order_no,prefix=ORD-,width=8" gorm:"size:32;uniqueIndex"`
//	}
//
// After db.Use(gormplugin.New(gormplugin.Config{})), every create gives the empty
// tagged fields an id. [core.ParseTag] has the grammar. Models with no tag are left
// alone, unless [Config].Default or [Plugin.Register] gives them one.
//
// Code that is right with auto-increment stays right: hooks see an empty id unless they
// call [FillNow], and a value that Select or Omit leaves out is not stored. A row keeps
// its number through updates and upserts, until [Plugin.Reassign] gives it another.
//
// To read the code, start with callbacks.go and create.go. The package imports GORM, and
// no driver or other ORM.
package gormplugin

import (
	"database/sql"
	"fmt"
	"strings"
	"sync"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/leafdao"
)

// Config tunes the plugin. The zero value works.
type Config struct {
	// Core tunes the generator.
	Core core.Config
	// DAO tunes the store. Its Dialect defaults to GORM's.
	DAO leafdao.Config

	// DB is a pool for the store to use instead of GORM's. At most one of DB,
	// Store and Generator may be set.
	DB *sql.DB
	// Store replaces the store that DAO describes. With a [core.MemoryStore] the
	// plugin does not read the highest keys of tables either.
	Store core.Store
	// Generator replaces the generator that Core describes. The plugin does not close it.
	Generator *core.Generator

	// SkipAdoption keeps counters from following their tables: they neither start
	// above a table's highest value, nor rise to the values that rows are given.
	// It also allows snowflakes that would sort before those that a table has.
	SkipAdoption bool
	// GroupAssign lets concurrent calls of [Plugin.Assign] for single rows of one gapless counter share a transaction,
	// if they are in none. A busy counter then issues many times as many numbers. It is off by default, because one
	// caller's session then writes another's row: leave it off if a context chooses a session's schema, role or
	// variables.
	GroupAssign bool

	// Default is a tag, such as "snowflake", for every key that has none and that GORM
	// would leave to auto-increment. A key tagged idgen:"-" is exempt.
	Default string
}

// Plugin is a gorm.Plugin for one database.
type Plugin struct {
	cfg Config

	mu     sync.Mutex
	closed bool
	// These are set once, before the callbacks are registered.
	db         *gorm.DB
	pool       *sql.DB // nil if a wrapper hides it
	source     *adapter.Source
	defaultTag core.Tag

	registry      registry
	tenants       tenants
	given         givenValues
	models        sync.Map // modelKey → *model
	defaultBizzes sync.Map // a table's name without its schema → the first default biz for it
}

var _ gorm.Plugin = (*Plugin)(nil)

// New returns a plugin to pass to db.Use, which reports a bad Config.
func New(cfg Config) *Plugin {
	return &Plugin{cfg: cfg, tenants: newTenants(), given: newGivenValues()}
}

const pluginName = "idgen"

// Name implements gorm.Plugin.
func (*Plugin) Name() string { return pluginName }

// Initialize implements gorm.Plugin.
func (p *Plugin) Initialize(db *gorm.DB) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
		return core.ErrClosed
	case db.Dialector == nil || db.Callback().Create().Get("gorm:create") == nil:
		return fmt.Errorf("%w: the gorm.DB has no dialector that can create rows", core.ErrUnsupported)
	case p.source == nil:
		if err := p.open(db); err != nil {
			return err
		}
	case db.Callback() == p.db.Callback():
		return nil
	case samePool(db, p.db):
	case db.Plugins[p.Name()] == gorm.Plugin(p):
		// gorm.Open initializes the plugins of the Config that it is given. That is
		// how dbresolver opens replicas, whose own callbacks never run.
		return p.installRefusal(db)
	default:
		return errOtherDatabase
	}
	return p.install(db)
}

func (p *Plugin) open(db *gorm.DB) (err error) {
	cfg := p.cfg
	if strings.TrimSpace(cfg.Default) != "" {
		if p.defaultTag, err = core.ParseTag(cfg.Default); err != nil {
			return fmt.Errorf("%w: Default: %w", core.ErrInvalidConfig, err)
		}
	}
	shared := adapter.Config{
		Core: cfg.Core, DAO: cfg.DAO, DB: cfg.DB, Store: cfg.Store, Generator: cfg.Generator,
		SkipAdoption: cfg.SkipAdoption, GroupAssign: cfg.GroupAssign,
	}
	if p.source, err = adapter.Open(shared, db.Name(), db.DB); err != nil {
		return err
	}
	p.db = db
	p.pool, _ = db.DB() // without it, tables are read on each statement's own connection
	return nil
}

// installed returns the database of a plugin that is in use. caller is the method that needs it.
func (p *Plugin) installed(caller string) (*gorm.DB, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closed:
		return nil, core.ErrClosed
	case p.db == nil:
		return nil, fmt.Errorf("%w: call db.Use(plugin) before %s", core.ErrInvalidConfig, caller)
	}
	return p.db, nil
}

var errOtherDatabase = fmt.Errorf(
	"%w: the plugin already serves another database; make a plugin and a gorm.Config for each", core.ErrInvalidConfig)

func samePool(a, b *gorm.DB) bool {
	poolA, errA := a.DB()
	poolB, errB := b.DB()
	return errA == nil && errB == nil && poolA == poolB
}

// Generator returns the plugin's generator. Unless one was handed in, it is nil before db.Use.
func (p *Plugin) Generator() *core.Generator {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.source == nil {
		return p.cfg.Generator
	}
	return p.source.Generator
}

// Close closes the generator, unless it was handed in. Call it before closing the
// database. Creates that need an id then fail with [core.ErrClosed].
func (p *Plugin) Close() error {
	p.mu.Lock()
	p.closed = true
	source := p.source
	p.mu.Unlock()
	if source == nil {
		return nil
	}
	return source.Close()
}
