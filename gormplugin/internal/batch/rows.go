package batch

import (
	"fmt"
	"reflect"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
)

// Model is the columns of one struct type.
type Model struct {
	Schema *schema.Schema
	// Fields are all its columns, as the adapter counts them, and Columns the tagged ones.
	Fields  []Field
	Columns []*Column
	// Shared is the adapter's view of it.
	Shared *adapter.Model
}

// Column is a tagged field.
type Column struct {
	*adapter.FieldFiller
	Field Field
	// Reads are the fields that its tag names, and Scope those of them whose values choose its counter.
	Reads, Scope []Field
}

// IsScoped tells whether the column has more than one counter.
func (c *Column) IsScoped() bool { return c.Tag.Per != "" || c.Tag.Reset != "" }

// Rows is a batch of one model's rows, with the values that were drawn for them. It implements [adapter.Rows].
type Rows struct {
	Batch Batch
	Model *Model
	// Drawn has for each tagged column the value that was written to each row, or the zero Value.
	Drawn [][]tagged.Value
}

// NewRows returns the rows of b, for which nothing is drawn yet.
func NewRows(m *Model, b Batch) *Rows {
	r := &Rows{Batch: b, Model: m, Drawn: make([][]tagged.Value, len(m.Columns))}
	for i := range r.Drawn {
		r.Drawn[i] = make([]tagged.Value, b.Size)
	}
	return r
}

// Len implements [adapter.Rows].
func (r *Rows) Len() int { return r.Batch.Size }

// Get implements [adapter.Rows].
func (r *Rows) Get(row, column int) reflect.Value { return r.Batch.Value(r.Model.Fields[column], row) }

// Set implements [adapter.Rows].
func (r *Rows) Set(row, column int, v tagged.Value) error {
	f := r.Model.Fields[column]
	if !r.Batch.Store(f, row, v) {
		return fmt.Errorf("%s: %w: the id cannot be written to a struct passed by value or a nil map; pass a pointer",
			NameOf(r.Model.Schema, f.Field), core.ErrUnsupported)
	}
	return nil
}

// HoldsDrawn tells whether tagged column i of a row holds the value that was drawn for it. A hook may have replaced it.
func (r *Rows) HoldsDrawn(i, row int) bool {
	return r.Drawn[i][row].IsIn(r.Batch.Value(r.Model.Columns[i].Field, row))
}

// TakeBack empties what was drawn. As with an auto-increment key, a row that was not inserted has no id.
func (r *Rows) TakeBack() {
	for i, col := range r.Model.Columns {
		col.TakeBack(r, r.Drawn[i])
	}
}

// Only returns some of the rows, in ascending order. It shares their structs or maps.
func (r *Rows) Only(rows []int) *Rows {
	if len(rows) == r.Batch.Size {
		return r
	}
	part := NewRows(r.Model, r.Batch.only(rows))
	for i := range r.Drawn {
		for at, row := range rows {
			part.Drawn[i][at] = r.Drawn[i][row]
		}
	}
	return part
}

// ReadOnly returns the given fields of b as [adapter.Rows], for checks that write nothing.
func ReadOnly(b Batch, fields []Field) adapter.Rows { return &readOnlyRows{b, fields} }

type readOnlyRows struct {
	batch  Batch
	fields []Field
}

func (r *readOnlyRows) Len() int { return r.batch.Size }

func (r *readOnlyRows) Get(row, column int) reflect.Value {
	return r.batch.Value(r.fields[column], row)
}

func (*readOnlyRows) Set(int, int, tagged.Value) error { return gorm.ErrNotImplemented }

// NameOf returns "Model.Field", for messages.
func NameOf(s *schema.Schema, f *schema.Field) string {
	return strings.TrimPrefix(s.Name+"."+strings.Join(f.BindNames, "."), ".")
}
