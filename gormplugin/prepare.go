package gormplugin

import (
	"context"
	"errors"
	"fmt"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Prepare is an optional start-up step for the given models and those that they are associated with.
//
// It reports at once all that would otherwise fail their first writes: bad tags, columns that cannot store their ids,
// numbers with no unique index, and foreign keys that cannot hold their parents' keys. An index that a model declares
// counts, since the migration is about to create it.
//
// It also makes AutoMigrate create their tagged keys without auto-increment, and creates the counters that are new.
// Afterwards, rows that go into their tables as maps or other structs get ids too. Pass all models in one call: it
// reads their tables and counters together, and reserves no ids from a counter that exists.
//
// Call it after db.Use, and before AutoMigrate or any concurrent use of the
// models: it changes the schemas that GORM has cached.
func (p *Plugin) Prepare(ctx context.Context, models ...any) error {
	db, err := p.installed("Prepare")
	if err != nil {
		return err
	}
	var given []*schema.Schema
	var errs []error
	for _, value := range models {
		s, err := parse(db, value)
		given, errs = append(given, s), append(errs, err)
	}
	var all []*model
	for _, s := range p.reachable(given...) {
		m := p.modelOf(s)
		m.links() // tells the other models of their foreign keys
		all = append(all, m)
	}
	var targets []adapter.Target
	for _, m := range all {
		errs, targets = append(errs, m.err, m.checkFields()), append(targets, m.targets(db)...)
	}
	st := p.statementOn(&gorm.Statement{DB: db, ConnPool: db.ConnPool}, "", nil)
	start, err := p.source.Check(ctx, &st, targets)
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	for _, m := range all {
		for _, col := range m.Tagged {
			m.FieldOf(col).AutoIncrement = false
			p.registry.claimTable(db, m, true)
		}
	}
	return start.Finish(ctx)
}

// checkFields finds the faults that need no database.
func (m *model) checkFields() error {
	var errs []error
	for _, f := range m.Schema.Fields {
		errs = append(errs, tagged.CheckJSON(batch.NameOf(m.Schema, f), f.FieldType, f.Tag))
	}
	for _, ref := range m.links().narrow {
		errs = append(errs, ref.fault)
	}
	return errors.Join(errs...)
}

// targets returns what has to suit the model's own table: its tagged columns, and its foreign keys.
func (m *model) targets(db *gorm.DB) (targets []adapter.Target) {
	table := (&gorm.Statement{DB: db}).Quote(m.Schema.Table)
	if len(m.Tagged) > 0 {
		targets = append(targets, adapter.Target{Model: m.Shared, Table: table})
	}
	if known := m.foreignKeys.Load(); known != nil {
		targets = append(targets, adapter.Target{Model: known.checker, Table: table})
	}
	return targets
}

func parse(db *gorm.DB, model any) (*schema.Schema, error) {
	stmt := gorm.Statement{DB: db}
	if err := stmt.Parse(model); err != nil {
		return nil, fmt.Errorf("%w: model %T: %w", core.ErrInvalidConfig, model, err)
	}
	return stmt.Schema, nil
}
