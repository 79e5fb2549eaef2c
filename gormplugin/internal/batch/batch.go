// Package batch reads and writes the rows of a GORM statement, whether they are structs or maps, one or many.
//
// All of the plugin's reflection on users' rows is here. It sends no SQL, and imports GORM, core and the adapter.
package batch

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Field is a column of a model, and the way to it in a struct or a map.
type Field struct {
	*schema.Field
	// Path leads from the model's struct to the field. It is nil for a
	// column of the table that the struct does not have.
	Path []int
}

// FieldOf returns f with the way to it.
func FieldOf(f *schema.Field) Field {
	index := make([]int, len(f.StructField.Index))
	for at, i := range f.StructField.Index {
		index[at] = max(i, -i-1) // GORM marks the index i of an embedded pointer as -i-1
	}
	return Field{f, index}
}

// Batch is the caller's rows: structs or maps, one or many.
type Batch struct {
	Size int
	// Structs is a struct, or a slice or array of structs or of pointers to them.
	Structs        reflect.Value
	Many, Pointers bool
	Maps           []map[string]any
	// ByColumn is set if the statement has no model, so that GORM takes the maps' keys as columns.
	ByColumn bool
	// Absent has the values of columns that the structs have no field for.
	Absent map[cell]reflect.Value
	// partial is set if these are only some of the statement's rows.
	partial bool
}

// cell is one field of one row.
type cell struct {
	field *schema.Field
	row   int
}

// Of returns the rows of a create. It returns an empty batch for what GORM itself will refuse.
func Of(stmt *gorm.Statement) (Batch, error) {
	byColumn := stmt.Schema == nil
	switch dest := stmt.Dest.(type) {
	case map[string]any:
		return Batch{Size: 1, Maps: []map[string]any{dest}, ByColumn: byColumn}, nil
	case *map[string]any:
		return Batch{Size: 1, Maps: []map[string]any{*dest}, ByColumn: byColumn}, nil
	case []map[string]any:
		return Batch{Size: len(dest), Maps: dest, Many: true, ByColumn: byColumn}, nil
	case *[]map[string]any:
		return Batch{Size: len(*dest), Maps: *dest, Many: true, ByColumn: byColumn}, nil
	}
	if byColumn || !stmt.ReflectValue.IsValid() {
		return Batch{}, nil
	}
	b := OfStructs(stmt.ReflectValue)
	if !b.Holds(stmt.Schema.ModelType) {
		return Batch{}, fmt.Errorf("%w: the model is %s but the value is a %T; create a %[2]s or a map[string]any",
			core.ErrUnsupported, stmt.Schema.Name, stmt.Dest)
	}
	return b, nil
}

// OfStructs returns the batch of a struct, or of a slice or array of them.
func OfStructs(structs reflect.Value) Batch {
	if kind := structs.Kind(); kind != reflect.Slice && kind != reflect.Array {
		return Batch{Size: 1, Structs: structs}
	}
	pointers := structs.Type().Elem().Kind() == reflect.Pointer
	return Batch{Size: structs.Len(), Structs: structs, Many: true, Pointers: pointers}
}

// Holds tells whether the rows are structs with the fields of model.
// GORM reads any struct by the model's field positions.
func (b *Batch) Holds(model reflect.Type) bool {
	t := b.ElemType()
	if b.Pointers {
		t = t.Elem()
	}
	return t == model || t.Kind() == reflect.Struct && t.ConvertibleTo(model)
}

// ElemType is the type of one row in b.structs: a struct, or a pointer to one.
func (b *Batch) ElemType() reflect.Type {
	if b.Many {
		return b.Structs.Type().Elem()
	}
	return b.Structs.Type()
}

// AllRows returns the numbers of the rows.
func (b *Batch) AllRows() []int {
	rows := make([]int, b.Size)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

// Row returns struct i. It is invalid for a nil element.
func (b *Batch) Row(i int) reflect.Value {
	switch {
	case b.Pointers:
		return b.Structs.Index(i).Elem()
	case b.Many:
		return b.Structs.Index(i)
	default:
		return b.Structs
	}
}

// HasNilRow tells whether the batch has a nil pointer, which GORM refuses.
func (b *Batch) HasNilRow() bool {
	for i := 0; b.Pointers && i < b.Size; i++ {
		if b.Structs.Index(i).IsNil() {
			return true
		}
	}
	return false
}

// Value returns f in row i. It is invalid if the row, an embedded struct or the map's key is missing.
func (b *Batch) Value(f Field, i int) reflect.Value {
	switch {
	case b.Maps != nil:
		return reflect.ValueOf(b.Maps[i][b.keyOf(f, i)])
	case f.Path == nil:
		return b.Absent[cell{f.Field, i}]
	}
	v := b.Row(i)
	for _, at := range f.Path {
		if v.Kind() == reflect.Pointer {
			v = v.Elem()
		}
		if !v.IsValid() {
			break
		}
		v = v.Field(at)
	}
	return v
}

// Scalar returns what is inside the pointers and sql.Null types of f in row i. It is invalid for NULL.
func (b *Batch) Scalar(f Field, i int) reflect.Value { return tagged.Scalar(b.Value(f, i)) }

// Text returns f in row i in a form that is equal for equal values of different types.
func (b *Batch) Text(f Field, i int) string { return TextOf(b.Value(f, i)) }

// TextOf is [Batch.Text] for any value.
func TextOf(value reflect.Value) string {
	switch v := tagged.Scalar(value); {
	case !v.IsValid():
		return "\x00"
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case v.Kind() == reflect.String:
		return v.String()
	default:
		return fmt.Sprint(v.Interface())
	}
}

// settable returns f in struct i, making the embedded structs on the way. It cannot
// be set if the struct was passed by value.
func (b *Batch) settable(f Field, i int) reflect.Value {
	v := b.Row(i)
	for _, at := range f.Path {
		if v.Kind() == reflect.Pointer {
			if v.IsNil() && !v.CanSet() {
				break
			}
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(at)
	}
	return v
}

// Set writes a value of the type inside f's pointers and sql.Null types, or empties f if scalar is invalid.
// It tells whether the row could be written to.
func (b *Batch) Set(f Field, i int, scalar reflect.Value) bool {
	switch {
	case b.Maps != nil:
		row := b.Maps[i]
		if !scalar.IsValid() {
			delete(row, b.keyOf(f, i))
		} else if row != nil {
			row[b.keyOf(f, i)] = scalar.Interface()
		}
		return row != nil
	case f.Path == nil:
		if b.Absent == nil {
			b.Absent = map[cell]reflect.Value{}
		}
		b.Absent[cell{f.Field, i}] = scalar
		return true
	}
	target := b.settable(f, i)
	switch {
	case !target.CanSet():
	case scalar.IsValid():
		slot(target, scalar.Type()).Set(scalar)
	default:
		target.SetZero()
	}
	return target.CanSet()
}

// slot is [tagged.Slot] for a field whose scalar, of type t, may itself be a struct, as a time is.
func slot(v reflect.Value, t reflect.Type) reflect.Value {
	for v.Type() != t {
		v = tagged.Enter(v)
	}
	return v
}

// Store writes a generated value to row i, and tells whether the row could be written to.
func (b *Batch) Store(f Field, i int, v tagged.Value) bool {
	switch {
	case v.IsZero():
		return b.Set(f, i, reflect.Value{})
	case b.Maps != nil || f.Path == nil:
		return b.Set(f, i, tagged.Scalar(v.As(f.FieldType)))
	}
	target := b.settable(f, i)
	if target.CanSet() {
		v.Store(target)
	}
	return target.CanSet()
}

// SetTime writes to a field of any type of time.
func (b *Batch) SetTime(f Field, i int, t time.Time) {
	b.Set(f, i, reflect.ValueOf(t).Convert(tagged.ScalarType(f.FieldType)))
}

// Lacks tells whether row i leaves f to its default: a struct by its zero value, a map by having no such key.
func (b *Batch) Lacks(f Field, i int) bool {
	if b.Maps != nil {
		_, given := b.Maps[i][b.keyOf(f, i)]
		return !given
	}
	v := b.Value(f, i)
	return !v.IsValid() || v.IsZero()
}

// SetAsGORM writes any value that GORM can convert to f's type.
func (b *Batch) SetAsGORM(ctx context.Context, f Field, i int, value any) error {
	if b.Maps != nil {
		b.Set(f, i, reflect.ValueOf(value))
		return nil
	}
	if !b.Row(i).CanSet() {
		return gorm.ErrInvalidValue
	}
	return f.Set(ctx, b.Row(i), value)
}

// keyOf returns f's key in map i: the name that the caller used, or else the column's.
func (b *Batch) keyOf(f Field, i int) string {
	row := b.Maps[i]
	if b.ByColumn {
		for key := range row {
			if strings.EqualFold(key, f.DBName) { // as MySQL and SQLite compare names
				return key
			}
		}
	} else if _, ok := row[f.Name]; ok && f.Schema.LookUpField(f.Name) == f.Field {
		return f.Name
	}
	return f.DBName
}
