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
// It also makes AutoMigrate create their tagged keys without auto-increment, and reserves ids for the first creates.
// Afterwards, rows that go into their tables as maps or other structs get ids too.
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
	for _, m := range all {
		errs = append(errs, m.err, p.checkColumns(ctx, m))
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, m := range all {
		for _, col := range m.Columns {
			m.FieldOf(col).AutoIncrement = false
			p.registry.claimTable(db, m, true)
		}
	}
	for _, m := range all {
		if len(m.Columns) == 0 {
			continue
		}
		if err := m.Shared.Warm(ctx, p.ownTable(m)); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plugin) checkColumns(ctx context.Context, m *model) error {
	var errs []error
	for _, f := range m.Schema.Fields {
		errs = append(errs, tagged.CheckJSON(batch.NameOf(m.Schema, f), f.FieldType, f.Tag))
	}
	for _, ref := range m.links().narrow {
		errs = append(errs, ref.fault)
	}
	if len(m.Columns) > 0 {
		errs = append(errs, m.Shared.Check(ctx, p.ownTable(m)))
	}
	if known := m.foreignKeys.Load(); known != nil {
		errs = append(errs, known.checker.Check(ctx, p.ownTable(m)))
	}
	return errors.Join(errs...)
}

// ownTable describes an INSERT of no rows into the model's own table, on GORM's pool.
func (p *Plugin) ownTable(m *model) *adapter.Statement {
	stmt := &gorm.Statement{DB: p.db, ConnPool: p.db.ConnPool}
	st := p.statementOn(stmt, stmt.Quote(m.Schema.Table), batch.ReadOnly(batch.Batch{}, nil))
	return &st
}

func parse(db *gorm.DB, model any) (*schema.Schema, error) {
	stmt := gorm.Statement{DB: db}
	if err := stmt.Parse(model); err != nil {
		return nil, fmt.Errorf("%w: model %T: %w", core.ErrInvalidConfig, model, err)
	}
	return stmt.Schema, nil
}
