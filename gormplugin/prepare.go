package gormplugin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
)

// Prepare is an optional start-up step for the given models and those that they
// are associated with. It reports all their bad tags at once, makes AutoMigrate
// create their tagged keys without auto-increment, and gets ids into hand.
//
// Call it after db.Use, and before AutoMigrate or any concurrent use of the
// models: it changes the schemas that GORM has cached.
func (p *Plugin) Prepare(ctx context.Context, models ...any) error {
	p.mu.Lock()
	db, closed := p.db, p.closed
	p.mu.Unlock()
	switch {
	case closed:
		return core.ErrClosed
	case db == nil:
		return fmt.Errorf("%w: call db.Use(plugin) before Prepare", core.ErrInvalidConfig)
	}
	schemas, errs := reachable(db, models)
	for _, s := range schemas {
		errs = append(errs, p.modelOf(s).err)
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	for _, s := range schemas {
		for _, c := range p.modelOf(s).columns {
			c.field.AutoIncrement = false
		}
	}
	for _, s := range schemas {
		if err := p.modelOf(s).warm(ctx, db); err != nil {
			return err
		}
	}
	return nil
}

// reachable returns the schemas of models and of all that they lead to.
func reachable(db *gorm.DB, models []any) (schemas []*schema.Schema, errs []error) {
	add := func(s *schema.Schema) {
		if s != nil && !slices.Contains(schemas, s) {
			schemas = append(schemas, s)
		}
	}
	for _, value := range models {
		stmt := gorm.Statement{DB: db}
		if err := stmt.Parse(value); err != nil {
			errs = append(errs, fmt.Errorf("%w: model %T: %w", core.ErrInvalidConfig, value, err))
			continue
		}
		add(stmt.Schema)
	}
	for i := 0; i < len(schemas); i++ {
		relations := schemas[i].Relationships.Relations
		for _, name := range slices.Sorted(maps.Keys(relations)) {
			add(relations[name].FieldSchema)
			add(relations[name].JoinTable)
		}
	}
	return schemas, errs
}

func (m *model) warm(ctx context.Context, db *gorm.DB) error {
	stmt := &gorm.Statement{DB: db, ConnPool: db.ConnPool, Table: m.schema.Table}
	for _, c := range m.columns {
		if c.field.PrimaryKey && c.Adopts() {
			// This only saves fetching ids that the first create would drop. That create
			// reads the highest key again, since the table may not even exist yet.
			_, _ = c.adoptFrom(ctx, stmt, m.tableOf(stmt))
		}
		if err := c.Warm(ctx); err != nil {
			return err
		}
	}
	return nil
}
