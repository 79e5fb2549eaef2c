package batch

import (
	"slices"
	"strings"

	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Model is the columns of one struct type.
type Model struct {
	Schema *schema.Schema
	// Fields are all its columns, as the adapter counts them, and Tagged those that have a tag.
	Fields []Field
	Tagged []*tagged.Field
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

// TaggedAt returns the place in Tagged of Fields[index], or -1.
func (m *Model) TaggedAt(index int) int {
	return slices.IndexFunc(m.Tagged, func(c *tagged.Field) bool { return c.Index == index })
}

// FieldOf returns the struct's field for a tagged column.
func (m *Model) FieldOf(col *tagged.Field) Field { return m.Fields[col.Index] }

// TimeOf returns the field that dates col's number. It is zero if there is none.
func (m *Model) TimeOf(col *tagged.Field) Field {
	if at, named := col.TimeColumn(); named {
		return m.Fields[at]
	}
	return Field{}
}

// ScopeOf returns the fields whose values choose col's counter.
func (m *Model) ScopeOf(col *tagged.Field) (fields []Field) {
	for _, column := range col.ScopeColumns() {
		fields = append(fields, m.Fields[column])
	}
	return fields
}

// NameOf returns "Model.Field", for messages.
func NameOf(s *schema.Schema, f *schema.Field) string {
	return strings.TrimPrefix(s.Name+"."+strings.Join(f.BindNames, "."), ".")
}
