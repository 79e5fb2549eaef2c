package gormplugin

import (
	"reflect"
	"slices"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin/internal/batch"
	"github.com/idgen/idgen/gormplugin/internal/statement"
	"github.com/idgen/idgen/internal/tagged"
)

// relationsOf returns the associations that GORM saves with a row of s.
func relationsOf(s *schema.Schema) []*schema.Relationship {
	r := &s.Relationships
	return slices.Concat(r.BelongsTo, r.HasOne, r.HasMany, r.Many2Many)
}

// reachable returns schemas, and all that their associations lead to.
func (p *Plugin) reachable(schemas ...*schema.Schema) (all []*schema.Schema) {
	add := func(s *schema.Schema) {
		if s != nil && !slices.Contains(all, s) {
			p.awaitParsed(s)
			all = append(all, s)
		}
	}
	for _, s := range schemas {
		add(s)
	}
	for i := 0; i < len(all); i++ {
		for _, rel := range relationsOf(all[i]) {
			add(rel.FieldSchema)
			add(rel.JoinTable)
		}
	}
	return all
}

// awaitParsed is for a schema that was reached through an association, which another goroutine may still be parsing.
func (p *Plugin) awaitParsed(s *schema.Schema) {
	_, _ = parse(p.db, reflect.New(s.ModelType).Interface()) // the statement that saves it reports a failure
}

// association is a field that holds other models' rows.
type association struct {
	*schema.Relationship
	field batch.Field
}

// each visits the structs that row i of b holds in the association.
func (a *association) each(b *batch.Batch, i int, visit func(related reflect.Value)) {
	held := reflect.Indirect(b.Value(a.field, i))
	switch held.Kind() {
	case reflect.Slice, reflect.Array:
		for at := range held.Len() {
			if related := reflect.Indirect(held.Index(at)); related.IsValid() {
				visit(related)
			}
		}
	case reflect.Struct:
		if a.FieldSchema.ModelType == held.Type() && (a.Field.FieldType.Kind() == reflect.Pointer || !held.IsZero()) {
			visit(held)
		}
	}
}

// structsOf returns the statement's rows if they are structs of its model, and otherwise an empty batch.
// In an update these are the Model, whose associations GORM saves.
func structsOf(stmt *gorm.Statement) batch.Batch {
	if stmt.Schema == nil || !stmt.ReflectValue.IsValid() {
		return batch.Batch{}
	}
	if b := batch.OfStructs(stmt.ReflectValue); b.Holds(stmt.Schema.ModelType) {
		return b
	}
	return batch.Batch{}
}

// skipAssociatedPresets keeps the values that associated rows already have from being
// drawn. GORM saves those rows by later statements, which would be too late: a new
// category could get the id of its own preset child, and be overwritten by it.
func (p *Plugin) skipAssociatedPresets(stmt *gorm.Statement, m *model) error {
	if len(m.links().toCounters) == 0 || statement.SavesAssociation(stmt) { // then the first statement has been here
		return nil
	}
	w := presetWalk{plugin: p}
	selection, b := statement.SelectionOf(stmt), structsOf(stmt)
	for _, a := range m.links().toCounters {
		for row := 0; row < b.Size && selection.Includes(a.Name); row++ {
			w.follow(a, &b, row)
		}
	}
	for _, found := range w.found {
		rows := batch.OfStructs(found.rows)
		st := p.statementOn(stmt, stmt.Quote(found.model.Schema.Table), batch.ReadOnly(rows, found.model.Fields))
		st.Tentative = true
		for _, col := range found.model.Columns {
			if !hasSegment(col) {
				continue
			}
			if err := col.SkipPresets(stmt.Context, &st); err != nil {
				return err
			}
		}
	}
	return nil
}

func hasSegment(c *batch.Column) bool { return c.Tag.Strategy == core.StrategySegment }

// presetWalk collects the associated rows that have a preset.
type presetWalk struct {
	plugin *Plugin
	found  []presetRows
	// seen has the rows with associations of their own, which may form a cycle.
	seen map[reflect.Value]bool
}

// presetRows is a slice of pointers to rows of one model.
type presetRows struct {
	model *model
	rows  reflect.Value
}

func (w *presetWalk) follow(a *association, b *batch.Batch, row int) {
	m := w.plugin.modelOf(a.FieldSchema)
	a.each(b, row, func(related reflect.Value) {
		one, further := batch.OfStructs(related), m.links().toCounters
		if !related.CanAddr() || w.seen[related.Addr()] {
			return
		}
		if slices.ContainsFunc(m.Columns, func(col *batch.Column) bool { return hasSegment(col) && !tagged.IsEmpty(one.Value(col.Field, 0)) }) {
			w.add(m, related.Addr())
		}
		if len(further) == 0 {
			return
		}
		if w.seen == nil {
			w.seen = map[reflect.Value]bool{}
		}
		w.seen[related.Addr()] = true
		for _, next := range further {
			w.follow(next, &one, 0)
		}
	})
}

func (w *presetWalk) add(m *model, row reflect.Value) {
	at := slices.IndexFunc(w.found, func(found presetRows) bool { return found.model == m })
	if at < 0 {
		at, w.found = len(w.found), append(w.found, presetRows{m, reflect.Zero(reflect.SliceOf(row.Type()))})
	}
	w.found[at].rows = reflect.Append(w.found[at].rows, row)
}
