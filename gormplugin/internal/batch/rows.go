package batch

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Rows is a batch of one model's rows, with the values that were drawn for them. It implements [adapter.Rows].
type Rows struct {
	Batch Batch
	Model *Model
	// Drawn has for each tagged column the value that was written to each row, or the zero Value.
	Drawn [][]tagged.Value
	// Extra are the untagged fields that the INSERT must have, whatever GORM would leave out.
	Extra []Field
	// dated has the times that were set to the present.
	dated map[cell]bool
}

// NewRows returns the rows of b, for which nothing is drawn yet.
func NewRows(m *Model, b Batch) *Rows {
	r := &Rows{Batch: b, Model: m, Drawn: make([][]tagged.Value, len(m.Tagged))}
	for i := range r.Drawn {
		r.Drawn[i] = make([]tagged.Value, b.Size)
	}
	return r
}

// Reread is for a statement whose hooks may have added rows, or taken some away.
func (r *Rows) Reread(stmt *gorm.Statement) error {
	b, err := Of(stmt)
	switch {
	case err != nil:
		return err
	case b.HasNilRow():
		return gorm.ErrInvalidData
	case b.Size != r.Batch.Size:
		*r = *NewRows(r.Model, b)
	}
	r.Batch = b
	return nil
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

// Clear empties tagged column i of a row. A map keeps the key, so that a new value goes under the caller's name for it.
func (r *Rows) Clear(i, row int) error {
	col := r.Model.Tagged[i]
	if r.Batch.Maps == nil {
		return r.Set(row, col.Index, tagged.Value{})
	}
	r.Batch.Maps[row][r.Batch.keyOf(r.Model.FieldOf(col), row)] = nil
	return nil
}

// HoldsDrawn tells whether tagged column i of a row holds the value that was drawn for it. A hook may have replaced it.
func (r *Rows) HoldsDrawn(i, row int) bool {
	return r.Drawn[i][row].IsIn(r.Batch.Value(r.Model.FieldOf(r.Model.Tagged[i]), row))
}

// HeldValues returns for each row the drawn value that tagged column i still holds, or the zero Value.
func (r *Rows) HeldValues(i int) []tagged.Value {
	held := make([]tagged.Value, r.Batch.Size)
	for row := range held {
		if r.HoldsDrawn(i, row) {
			held[row] = r.Drawn[i][row]
		}
	}
	return held
}

// IsEmpty tells whether tagged column i of a row has no value.
func (r *Rows) IsEmpty(i, row int) bool {
	return tagged.IsEmpty(r.Batch.Value(r.Model.FieldOf(r.Model.Tagged[i]), row))
}

// SetTime implements [adapter.Rows].
func (r *Rows) SetTime(row, column int, t time.Time) {
	if r.dated == nil {
		r.dated = map[cell]bool{}
	}
	f := r.Model.Fields[column]
	r.dated[cell{f.Field, row}] = true
	r.Batch.SetTime(f, row, t)
}

// LacksTime tells whether a row came without the time that col's tag names.
func (r *Rows) LacksTime(col *tagged.Field, row int) bool {
	f := r.Model.TimeOf(col)
	return f.Field != nil && (r.dated[cell{f.Field, row}] || tagged.IsEmpty(r.Batch.Value(f, row)))
}

// SendKeys makes the INSERT include the primary key, whether or not it is tagged or selected.
func (r *Rows) SendKeys() {
	for _, column := range r.Model.Keys {
		r.Extra = append(slices.Clip(r.Extra), r.Model.Fields[column])
	}
}

// Deal writes values, in order, to the rows whose tagged column i is empty. It returns those that are left.
func (r *Rows) Deal(i int, values []tagged.Value) (rest []tagged.Value, err error) {
	if len(values) == 0 {
		return nil, nil
	}
	first := r.Batch.firstPlaces()
	for row := range r.Batch.Size {
		switch {
		case first != nil && first[row] != row: // the batch lists this struct again
			r.Drawn[i][row] = r.Drawn[i][first[row]]
		case len(values) > 0 && r.IsEmpty(i, row):
			r.Drawn[i][row], values = values[0], values[1:]
			if err := r.Set(row, r.Model.Tagged[i].Index, r.Drawn[i][row]); err != nil {
				return nil, err
			}
		}
	}
	return values, nil
}

// MayLackColumns is false for the everyday INSERT, to which [Rows.AddMissingColumns] would add nothing.
func (r *Rows) MayLackColumns(stmt *gorm.Statement) bool {
	return r.Batch.Maps != nil || len(stmt.Selects)+len(stmt.Omits)+len(r.Extra) > 0 ||
		slices.ContainsFunc(r.Model.Tagged, func(col *tagged.Field) bool {
			f := r.Model.FieldOf(col)
			mayBeEmpty := col.Tag.Deferred || col.InTransaction()
			return f.Path == nil || !f.Creatable || mayBeEmpty && f.HasDefaultValue
		})
}

// AddMissingColumns adds the tagged and Extra columns that GORM has left out of an INSERT's values:
// because of Select or Omit, because it may not create the field, or because the struct has none.
func (r *Rows) AddMissingColumns(values *clause.Values) {
	add := func(f Field) {
		if slices.ContainsFunc(values.Columns, func(c clause.Column) bool { return strings.EqualFold(c.Name, f.DBName) }) {
			return
		}
		if values.Values == nil {
			values.Values = make([][]any, r.Batch.Size)
		}
		values.Columns = append(values.Columns, clause.Column{Name: f.DBName})
		for row := range values.Values {
			var value any
			if v := r.Batch.Scalar(f, row); v.IsValid() {
				value = v.Interface()
			}
			values.Values[row] = append(values.Values[row], value)
		}
	}
	for _, col := range r.Model.Tagged {
		add(r.Model.FieldOf(col))
	}
	for _, f := range r.Extra {
		add(f)
	}
}

// TakeBack empties what was drawn. As with an auto-increment key, a row that was not inserted has no id.
func (r *Rows) TakeBack() {
	for i, col := range r.Model.Tagged {
		col.TakeBack(r, r.Drawn[i])
	}
	r.TakeBackTimes()
}

// TakeBackTimes empties the times that were set to the present, so that another try sets them again.
// A time stays with a number that was drawn for it.
func (r *Rows) TakeBackTimes() {
	for place := range r.dated {
		inUse := false
		for i, col := range r.Model.Tagged {
			inUse = inUse || r.Model.TimeOf(col).Field == place.field && r.HoldsDrawn(i, place.row)
		}
		if !inUse {
			r.Batch.Set(r.Model.Fields[r.Model.IndexOf(place.field.DBName)], place.row, reflect.Value{})
			delete(r.dated, place)
		}
	}
}

// Only returns some of the rows, in ascending order. It shares their structs or maps.
func (r *Rows) Only(rows []int) *Rows {
	if len(rows) == r.Batch.Size {
		return r
	}
	part := NewRows(r.Model, r.Batch.only(rows))
	part.Extra, part.dated = r.Extra, map[cell]bool{}
	for place := range r.dated {
		if at, found := slices.BinarySearch(rows, place.row); found {
			part.dated[cell{place.field, at}] = true
		}
	}
	for i := range r.Drawn {
		for at, row := range rows {
			part.Drawn[i][at] = r.Drawn[i][row]
		}
	}
	return part
}

// Blank is a number of rows that have no fields and keep nothing, to draw values for rows that get them later.
type Blank int

// Len implements [adapter.Rows].
func (b Blank) Len() int { return int(b) }

// Get implements [adapter.Rows].
func (Blank) Get(int, int) reflect.Value { return reflect.Value{} }

// Set implements [adapter.Rows].
func (Blank) Set(int, int, tagged.Value) error { return nil }

// SetTime implements [adapter.Rows].
func (Blank) SetTime(int, int, time.Time) {}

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
func (*readOnlyRows) SetTime(int, int, time.Time)      {}
