package entruntime

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/helper"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Entity describes an entity that has an idgen tag, or whose edges write to the table of one.
type Entity struct {
	// Type is the entity's struct.
	Type    reflect.Type
	Table   string
	Columns []Column
	// Unique has the columns of each unique index that the schema declares.
	Unique [][]string
	// References are the columns of other tables that hold the entity's tagged key.
	References []Reference
}

// Column describes a stored field.
type Column struct {
	// Name is the column's, Field the schema's name for it, and StructField Go's.
	Name, Field, StructField string
	// Tag is the field's idgen tag, or "".
	Tag string
	// Nillable is set if the struct has a pointer to the field's type.
	Key, Optional, Nillable bool
	// SchemaType has the column's type for the dialects in which the schema chooses it.
	SchemaType map[string]string
}

// Reference is a foreign key column.
type Reference struct{ Table, Column string }

// entity is an [Entity] with the rules of one client.
type entity struct {
	*Entity
	model *adapter.Model
	// quoted is the table's name as ent writes it, with no schema.
	quoted  string
	columns []tagged.Column
	// inStruct has each column's index in the entity's struct.
	inStruct []int
	// fields are the tagged columns. Those that read their row come last, since they may read the others.
	fields []*tagged.Field
	// key is one of fields, or nil if the key has no tag.
	key *tagged.Field
	// sharers are the other entities that take numbers from one of its counters.
	sharers []*entity
	// referrers has a model of one column for each of References.
	referrers []*adapter.Model
	presets   presets
}

func (r *Runtime) newEntity(described *Entity) (e *entity, err error) {
	e = &entity{Entity: described, quoted: r.quote(described.Table)}
	for _, c := range e.Columns {
		field, _ := e.Type.FieldByName(c.StructField)
		column := tagged.Column{
			Name: e.Type.Name() + "." + c.StructField, Aliases: []string{c.StructField, c.Field},
			DBName: c.Name, Quoted: r.quote(c.Name), Type: field.Type, Key: c.Key, Optional: c.Optional,
			SQLType: c.SchemaType[r.driver.Dialect()],
		}
		if c.Nillable {
			column.Type = field.Type.Elem()
		}
		if c.Tag != "" {
			if column.Tag, err = core.ParseTag(c.Tag); err != nil {
				return nil, err
			}
		}
		e.columns, e.inStruct = append(e.columns, column), append(e.inStruct, field.Index[0])
	}
	declared := adapter.Declarations{Indexes: e.declaredIndexes, Advise: helper.AdviseIndex}
	if e.model, err = r.source.NewModel(e.Table, e.columns, declared); err != nil {
		return nil, err
	}
	for _, readsRow := range []bool{false, true} {
		for _, f := range e.model.Fields {
			if f.ReadsRow() == readsRow {
				e.fields = append(e.fields, f)
			}
		}
	}
	if at := slices.IndexFunc(e.fields, func(f *tagged.Field) bool { return f.Key }); at >= 0 {
		e.key = e.fields[at]
	}
	for _, ref := range e.References {
		model, refErr := r.source.NewModel(ref.Table, []tagged.Column{{
			Name: ref.Table + "." + ref.Column, DBName: ref.Column, Quoted: r.quote(ref.Column),
			Type: e.key.Type, Parent: e.key.Column,
		}}, adapter.Declarations{})
		e.referrers, err = append(e.referrers, model), errors.Join(err, refErr)
	}
	return e, err
}

func (e *entity) sharesCounterWith(other *entity) bool {
	return other != e && slices.ContainsFunc(e.fields, func(f *tagged.Field) bool {
		sameBiz := func(theirs *tagged.Field) bool { return theirs.Biz == f.Biz }
		return f.Biz != "" && slices.ContainsFunc(other.fields, sameBiz)
	})
}

func (e *entity) declaredIndexes() (indexes []sqldialect.Index) {
	for _, columns := range e.Unique {
		indexes = append(indexes, sqldialect.Index{Unique: true, Columns: columns})
	}
	return indexes
}

// columnNamed returns the index of a column, or -1. A modifier may have quoted the name, or put the table's before it.
func (e *entity) columnNamed(name string) int {
	name = strings.Trim(name[strings.LastIndexByte(name, '.')+1:], "`\"")
	return slices.IndexFunc(e.Columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
}

// positionOf returns a column's place in e.fields, or -1 if it has no tag.
func (e *entity) positionOf(column int) int {
	return slices.IndexFunc(e.fields, func(f *tagged.Field) bool { return f.Index == column })
}

// dependents returns the fields for which dependsOn holds, or nil.
func (e *entity) dependents(dependsOn func(*tagged.Field) bool) (fields []*tagged.Field) {
	for _, f := range e.fields {
		if dependsOn(f) {
			fields = append(fields, f)
		}
	}
	return fields
}

// scopedBy returns the fields whose counter the column chooses, other than by its time, or nil.
func (e *entity) scopedBy(column int) []*tagged.Field {
	return e.dependents(func(f *tagged.Field) bool {
		at, _ := f.TimeColumn()
		return column != f.Index && column != at && slices.Contains(f.Watched(), column)
	})
}

// datedBy returns the fields whose at names the column, or nil.
func (e *entity) datedBy(column int) []*tagged.Field {
	return e.dependents(func(f *tagged.Field) bool {
		at, named := f.TimeColumn()
		return named && at == column
	})
}

// fieldIn returns a column's field in node, which points to the entity's struct.
func (e *entity) fieldIn(node any, column int) reflect.Value {
	return reflect.ValueOf(node).Elem().Field(e.inStruct[column])
}

// store writes a value of the column's type to node. An invalid one empties the field.
func (e *entity) store(node any, column int, value reflect.Value) {
	switch field := e.fieldIn(node, column); {
	case !value.IsValid():
		field.SetZero()
	case e.Columns[column].Nillable:
		field.Set(reflect.New(value.Type()))
		field.Elem().Set(value)
	default:
		field.Set(value)
	}
}

// timeAs returns t as a value of a column's type.
func (e *entity) timeAs(column int, t time.Time) reflect.Value {
	field := reflect.New(e.columns[column].Type).Elem()
	slot := field
	for !reflect.TypeOf(t).ConvertibleTo(slot.Type()) { // a pointer, or the likes of sql.NullTime
		slot = tagged.Enter(slot)
	}
	slot.Set(reflect.ValueOf(t).Convert(slot.Type()))
	return field
}

// named puts the entity's name before err.
func (e *entity) named(err error) error { return fmt.Errorf("%s: %w", e.Type.Name(), err) }
