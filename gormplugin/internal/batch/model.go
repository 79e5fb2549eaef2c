package batch

import (
	"slices"
	"strings"

	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Model is the columns of one struct type.
type Model struct {
	Schema *schema.Schema
	// Fields are all its columns, as the adapter counts them, and Columns the tagged ones.
	Fields  []Field
	Columns []*Column
	// Keys are the places in Fields of the primary key.
	Keys []int
	// Shared is the adapter's view of it.
	Shared *adapter.Model
}

// IndexOf returns the place in Fields of a column as an assignment may name it, or -1.
func (m *Model) IndexOf(column string) int {
	if at := slices.IndexFunc(m.Fields, func(f Field) bool { return f.DBName == column }); at >= 0 {
		return at
	}
	_, bare := sqldialect.SplitName(column)
	return slices.IndexFunc(m.Fields, func(f Field) bool { return strings.EqualFold(f.DBName, bare) })
}

// TaggedAt returns the place in Columns of Fields[index], or -1.
func (m *Model) TaggedAt(index int) int {
	return slices.IndexFunc(m.Columns, func(c *Column) bool { return c.Index == index })
}

// Column is a tagged field.
type Column struct {
	*adapter.FieldFiller
	Field Field
	// Reads are the fields that its tag names, and Scope those of them whose values choose its counter.
	Reads, Scope []Field
	// Time is the field that dates its number. It is zero if there is none.
	Time Field
}

// NewColumn returns the column of filler among the fields of its model.
func NewColumn(filler *adapter.FieldFiller, fields []Field) *Column {
	c := &Column{FieldFiller: filler, Field: fields[filler.Index]}
	for _, i := range filler.Inputs() {
		c.Reads = append(c.Reads, fields[i])
	}
	for _, i := range filler.ScopeColumns() {
		c.Scope = append(c.Scope, fields[i])
	}
	if i, has := filler.TimeColumn(); has {
		c.Time = fields[i]
	}
	return c
}

// NameOf returns "Model.Field", for messages.
func NameOf(s *schema.Schema, f *schema.Field) string {
	return strings.TrimPrefix(s.Name+"."+strings.Join(f.BindNames, "."), ".")
}
