package gormplugin

import (
	"context"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
)

// field is a column of a model, and the way to it in a struct or a map.
type field struct {
	*schema.Field
	// index leads from the model's struct to the field. It is nil for a tagged
	// column of the table that the struct does not have.
	index []int
}

func fieldOf(f *schema.Field) field {
	index := make([]int, len(f.StructField.Index))
	for at, i := range f.StructField.Index {
		index[at] = max(i, -i-1) // GORM marks the index i of an embedded pointer as -i-1
	}
	return field{f, index}
}

// batch is the caller's rows: structs or maps, one or many.
type batch struct {
	size int
	// structs is a struct, or a slice or array of structs or of pointers to them.
	structs        reflect.Value
	many, pointers bool
	maps           []map[string]any
	// byColumn is set if the statement has no model, so that GORM takes the maps' keys as columns.
	byColumn bool
	// absent has the values of columns that the structs have no field for.
	absent map[absentValue]reflect.Value
	// partial is set if these are only some of the statement's rows.
	partial bool
}

type absentValue struct {
	field *schema.Field
	row   int
}

// batchOf returns an empty batch for what GORM itself will refuse.
func batchOf(stmt *gorm.Statement) (batch, error) {
	byColumn := stmt.Schema == nil
	switch dest := stmt.Dest.(type) {
	case map[string]any:
		return batch{size: 1, maps: []map[string]any{dest}, byColumn: byColumn}, nil
	case *map[string]any:
		return batch{size: 1, maps: []map[string]any{*dest}, byColumn: byColumn}, nil
	case []map[string]any:
		return batch{size: len(dest), maps: dest, many: true, byColumn: byColumn}, nil
	case *[]map[string]any:
		return batch{size: len(*dest), maps: *dest, many: true, byColumn: byColumn}, nil
	}
	if byColumn || !stmt.ReflectValue.IsValid() {
		return batch{}, nil
	}
	b := structBatch(stmt.ReflectValue)
	if !b.holds(stmt.Schema.ModelType) {
		return batch{}, fmt.Errorf("%w: the model is %s but the value is a %T; create a %[2]s or a map[string]any",
			core.ErrUnsupported, stmt.Schema.Name, stmt.Dest)
	}
	return b, nil
}

func structBatch(structs reflect.Value) batch {
	if kind := structs.Kind(); kind != reflect.Slice && kind != reflect.Array {
		return batch{size: 1, structs: structs}
	}
	return batch{size: structs.Len(), structs: structs, many: true, pointers: structs.Type().Elem().Kind() == reflect.Pointer}
}

// holds tells whether the rows are structs with the fields of model. GORM reads any struct by the model's field positions.
func (b *batch) holds(model reflect.Type) bool {
	t := b.elemType()
	if b.pointers {
		t = t.Elem()
	}
	return t == model || t.Kind() == reflect.Struct && t.ConvertibleTo(model)
}

// elemType is the type of one row in b.structs: a struct, or a pointer to one.
func (b *batch) elemType() reflect.Type {
	if b.many {
		return b.structs.Type().Elem()
	}
	return b.structs.Type()
}

func (b *batch) allRows() []int {
	rows := make([]int, b.size)
	for i := range rows {
		rows[i] = i
	}
	return rows
}

// row returns struct i. It is invalid for a nil element.
func (b *batch) row(i int) reflect.Value {
	switch {
	case b.pointers:
		return b.structs.Index(i).Elem()
	case b.many:
		return b.structs.Index(i)
	default:
		return b.structs
	}
}

// hasNilRow tells whether the batch has a nil pointer, which GORM refuses.
func (b *batch) hasNilRow() bool {
	for i := 0; b.pointers && i < b.size; i++ {
		if b.structs.Index(i).IsNil() {
			return true
		}
	}
	return false
}

// value returns f in row i. It is invalid if the row, an embedded struct or the map's key is missing.
func (b *batch) value(f field, i int) reflect.Value {
	switch {
	case b.maps != nil:
		return reflect.ValueOf(b.maps[i][b.keyOf(f, i)])
	case f.index == nil:
		return b.absent[absentValue{f.Field, i}]
	}
	v := b.row(i)
	for _, at := range f.index {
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

// scalar returns what is inside the pointers and sql.Null types of f in row i. It is invalid for NULL.
func (b *batch) scalar(f field, i int) reflect.Value { return tagged.Scalar(b.value(f, i)) }

// text returns f in row i in a form that is equal for equal values of different types.
func (b *batch) text(f field, i int) string {
	switch v := b.scalar(f, i); {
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
func (b *batch) settable(f field, i int) reflect.Value {
	v := b.row(i)
	for _, at := range f.index {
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

// set writes an integer or a string of f's own type, or empties f if scalar is invalid. It tells whether the row could be written to.
func (b *batch) set(f field, i int, scalar reflect.Value) bool {
	switch {
	case b.maps != nil:
		row := b.maps[i]
		if !scalar.IsValid() {
			delete(row, b.keyOf(f, i))
		} else if row != nil {
			row[b.keyOf(f, i)] = scalar.Interface()
		}
		return row != nil
	case f.index == nil:
		if b.absent == nil {
			b.absent = map[absentValue]reflect.Value{}
		}
		b.absent[absentValue{f.Field, i}] = scalar
		return true
	}
	target := b.settable(f, i)
	switch {
	case !target.CanSet():
	case scalar.IsValid():
		tagged.Slot(target).Set(scalar)
	default:
		target.SetZero()
	}
	return target.CanSet()
}

// store is set for a value that a filler gives.
func (b *batch) store(f field, i int, v tagged.Value) bool {
	switch {
	case v.IsZero():
		return b.set(f, i, reflect.Value{})
	case b.maps != nil || f.index == nil:
		return b.set(f, i, tagged.Scalar(v.As(f.FieldType)))
	}
	target := b.settable(f, i)
	if target.CanSet() {
		v.Store(target)
	}
	return target.CanSet()
}

// lacks tells whether row i leaves f to its default: a struct by its zero value, a map by having no such key.
func (b *batch) lacks(f field, i int) bool {
	if b.maps != nil {
		_, given := b.maps[i][b.keyOf(f, i)]
		return !given
	}
	v := b.value(f, i)
	return !v.IsValid() || v.IsZero()
}

// setAsGORM writes any value that GORM can convert to f's type.
func (b *batch) setAsGORM(ctx context.Context, f field, i int, value any) error {
	if b.maps != nil {
		b.set(f, i, reflect.ValueOf(value))
		return nil
	}
	if !b.row(i).CanSet() {
		return gorm.ErrInvalidValue
	}
	return f.Set(ctx, b.row(i), value)
}

// keyOf returns f's key in map i: the name that the caller used, or else the column's.
func (b *batch) keyOf(f field, i int) string {
	row := b.maps[i]
	if b.byColumn {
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
