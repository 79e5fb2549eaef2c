package gormplugin

import (
	"reflect"
	"slices"

	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/gormplugin/internal/batch"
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

// structsOf returns the rows in value if they are structs of model s, and otherwise an empty batch.
func structsOf(s *schema.Schema, value reflect.Value) batch.Batch {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	if !value.IsValid() {
		return batch.Batch{}
	}
	if b := batch.OfStructs(value); b.Holds(s.ModelType) && !b.HasNilRow() {
		return b
	}
	return batch.Batch{}
}
