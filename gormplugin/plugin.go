// Package gormplugin fills the fields of GORM models that have an idgen tag.
//
//	type Order struct {
//		ID     int64  `idgen:"segment,biz=order"`
//		Number string `idgen:"segment,biz=order_no,prefix=ORD-,width=8"`
//	}
//
// After db.Use(gormplugin.New(gormplugin.Config{})), every create gives the empty
// tagged fields an id, before the model's own hooks run. [core.ParseTag] has the
// grammar. Models with no tag are left alone.
package gormplugin

import (
	"database/sql"
	"errors"
	"fmt"
	"sync"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/adapter"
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

	// SkipAdoption stops the plugin from reading a table's highest key on first
	// use in order to start a segment above it.
	SkipAdoption bool
}

// Plugin is a gorm.Plugin for one database.
type Plugin struct {
	cfg Config

	mu     sync.Mutex
	closed bool
	// These are set once, before the callbacks are registered.
	db     *gorm.DB
	source *adapter.Source

	models sync.Map // *schema.Schema → *model
}

var _ gorm.Plugin = (*Plugin)(nil)

// New returns a plugin to pass to db.Use, which reports a bad Config.
func New(cfg Config) *Plugin { return &Plugin{cfg: cfg} }

// Name implements gorm.Plugin.
func (*Plugin) Name() string { return "idgen" }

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
		source, err := adapter.Open(adapter.Config(p.cfg), db.Name(), db.DB)
		if err != nil {
			return err
		}
		p.db, p.source = db, source
	case db.Callback() == p.db.Callback():
		return nil
	case samePool(db, p.db):
	case db.Plugins[p.Name()] == gorm.Plugin(p):
		// gorm.Open initializes the plugins of the Config that it is given. That is
		// how dbresolver opens replicas, whose own callbacks never run.
		return registerFirst(db, p.refuse)
	default:
		return errOtherDatabase
	}
	creates := db.Callback().Create()
	return errors.Join(registerFirst(db, p.fill), creates.Replace("gorm:create", p.aroundInsert(creates.Get("gorm:create"))))
}

var errOtherDatabase = fmt.Errorf("%w: the plugin already serves another database; make a plugin and a gorm.Config for each", core.ErrInvalidConfig)

// registerFirst runs callback before GORM's transaction, so that it holds no
// connection while it waits. A callback that is placed before a missing one runs last.
func registerFirst(db *gorm.DB, callback func(*gorm.DB)) error {
	creates := db.Callback().Create()
	for _, anchor := range []string{"gorm:begin_transaction", "gorm:before_create", "gorm:save_before_associations"} {
		if creates.Get(anchor) != nil {
			return creates.Before(anchor).Register("idgen:fill", callback)
		}
	}
	return creates.Before("gorm:create").Register("idgen:fill", callback)
}

func samePool(a, b *gorm.DB) bool {
	poolA, errA := a.DB()
	poolB, errB := b.DB()
	return errA == nil && errB == nil && poolA == poolB
}

func (p *Plugin) refuse(db *gorm.DB) {
	if p.tagged(db) != nil {
		_ = db.AddError(errOtherDatabase)
	}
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
