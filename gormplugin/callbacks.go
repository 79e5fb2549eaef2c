package gormplugin

import (
	"errors"
	"fmt"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/statement"
)

// install registers all of the plugin's callbacks.
func (p *Plugin) install(db *gorm.DB) error {
	creates, updates, deletes := db.Callback().Create(), db.Callback().Update(), db.Callback().Delete()
	return errors.Join(
		// create.go
		runFirst(creates, p.beforeCreate),
		wrap(creates, p.aroundInsert, "gorm:create"),
		creates.Before("gorm:save_after_associations").Register("idgen:after_insert", p.afterInsert),

		// update.go
		runFirst(updates, p.beforeUpdate),
		wrap(updates, p.aroundUpdate, "gorm:update"),

		// Any hook may create a gapless row, whose counter stays locked until GORM's transaction ends.
		wrap(creates, statement.RollBackOnPanic, "gorm:before_create", "gorm:save_before_associations",
			"gorm:create", "gorm:save_after_associations", "gorm:after_create"),
		wrap(updates, statement.RollBackOnPanic, "gorm:before_update", "gorm:save_before_associations",
			"gorm:update", "gorm:save_after_associations", "gorm:after_update"),
		wrap(deletes, statement.RollBackOnPanic, "gorm:before_delete", "gorm:delete_before_associations",
			"gorm:delete", "gorm:after_delete"),
		wrap(creates, statement.KeepFirstError, "gorm:commit_or_rollback_transaction"),
		wrap(updates, statement.KeepFirstError, "gorm:commit_or_rollback_transaction"),

		// tenants.go and register.go
		db.Callback().Raw().After("gorm:raw").Register("idgen:watch_tenants", p.tenants.watch),
		db.Callback().Row().Before("gorm:row").Register("idgen:plain_shard_keys", p.beforeRowQuery),
	)
}

// installRefusal is for a database that has inherited the plugin, but is not the one that it serves.
func (p *Plugin) installRefusal(db *gorm.DB) error {
	return runFirst(db.Callback().Create(), func(db *gorm.DB) {
		if m := p.createdModel(db); m != nil && len(m.Tagged) > 0 {
			_ = db.AddError(errOtherDatabase)
		}
	})
}

// steps are GORM's callbacks for one kind of statement. An application may have removed any of them.
type steps interface {
	Get(name string) func(*gorm.DB)
	Replace(name string, step func(*gorm.DB)) error
}

// placedSteps are steps with the method whose result, a place, is of a type that GORM does not export.
type placedSteps[P place] interface {
	steps
	Before(name string) P
}

type place interface {
	Register(name string, callback func(*gorm.DB)) error
}

// openingSteps are those of GORM's steps that a create or an update can begin with, in order.
var openingSteps = []string{
	"gorm:begin_transaction", "gorm:setup_reflect_value", "gorm:before_create", "gorm:before_update",
	"gorm:save_before_associations", "gorm:create", "gorm:update",
}

// runFirst has callback run before the first of GORM's own steps. Which that is can change at any time, as when
// SkipDefaultTransaction is set after gorm.Open, and GORM runs a callback last if its place is gone. So there is one
// before each step, and it acts only while that step is the first.
func runFirst[P place](s placedSteps[P], callback func(*gorm.DB)) (err error) {
	for _, name := range openingSteps {
		if s.Get(name) == nil {
			continue
		}
		err = errors.Join(err, s.Before(name).Register("idgen:before_"+name, func(db *gorm.DB) {
			if name == firstStep(s) {
				callback(db)
			}
		}))
	}
	return err
}

func firstStep(s steps) string {
	for _, name := range openingSteps {
		if s.Get(name) != nil {
			return name
		}
	}
	return ""
}

// wrap has around called in place of each of the named steps, with the step that it is to run.
func wrap(s steps, around func(db *gorm.DB, step func(*gorm.DB)), names ...string) (err error) {
	for _, name := range names {
		if step := s.Get(name); step != nil {
			err = errors.Join(err, s.Replace(name, func(db *gorm.DB) { around(db, step) }))
		}
	}
	return err
}

func errBypassed(m *model, step string) error {
	return fmt.Errorf("%s: %w: another plugin has replaced the callback %s without calling the one that it replaced; "+
		"install idgen after that plugin", m.Tagged[0].Name, core.ErrUnsupported, step)
}
