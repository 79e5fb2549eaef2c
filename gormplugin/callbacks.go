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
		creates.Before(firstStep(creates)).Register("idgen:fill", p.beforeCreate),
		wrap(creates, p.aroundInsert, "gorm:create"),
		creates.Before("gorm:save_after_associations").Register("idgen:after_insert", p.afterInsert),

		// update.go
		updates.Before(firstStep(updates)).Register("idgen:fill", p.beforeUpdate),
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
	creates := db.Callback().Create()
	return creates.Before(firstStep(creates)).Register("idgen:fill", func(db *gorm.DB) {
		if m := p.createdModel(db); m != nil && len(m.Columns) > 0 {
			_ = db.AddError(errOtherDatabase)
		}
	})
}

// steps are GORM's callbacks for one kind of statement. An application may have removed any of them.
type steps interface {
	Get(name string) func(*gorm.DB)
	Replace(name string, step func(*gorm.DB)) error
}

// firstStep names the first of GORM's own steps. A callback that is placed before a missing one would run last.
func firstStep(s steps) string {
	for _, name := range []string{
		"gorm:begin_transaction", "gorm:setup_reflect_value", "gorm:before_create", "gorm:save_before_associations",
	} {
		if s.Get(name) != nil {
			return name
		}
	}
	return "gorm:create"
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
		"install idgen after that plugin", m.Columns[0].Name, core.ErrUnsupported, step)
}
