package gormplugin

import (
	"fmt"
	"reflect"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/adapter"
)

// batch is the caller's rows: structs or maps, one or many.
type batch struct {
	size int
	// structs is a struct, or a slice or array of structs or of pointers to them.
	structs        reflect.Value
	many, pointers bool
	maps           []map[string]any
}

// batchOf returns an empty batch for what GORM itself will refuse.
func batchOf(stmt *gorm.Statement, m *model) (batch, error) {
	switch dest := stmt.Dest.(type) {
	case map[string]any:
		return batch{size: 1, maps: []map[string]any{dest}}, nil
	case *map[string]any:
		return batch{size: 1, maps: []map[string]any{*dest}}, nil
	case []map[string]any:
		return batch{size: len(dest), maps: dest, many: true}, nil
	case *[]map[string]any:
		return batch{size: len(*dest), maps: *dest, many: true}, nil
	}
	b := batch{size: 1, structs: stmt.ReflectValue}
	if !b.structs.IsValid() {
		return batch{}, nil
	}
	t := b.structs.Type()
	if t.Kind() == reflect.Slice || t.Kind() == reflect.Array {
		b.size, b.many, t = b.structs.Len(), true, t.Elem()
		if b.pointers = t.Kind() == reflect.Pointer; b.pointers {
			t = t.Elem()
		}
	}
	// GORM reads any struct by the model's field positions.
	if t != m.schema.ModelType && (t.Kind() != reflect.Struct || !t.ConvertibleTo(m.schema.ModelType)) {
		return batch{}, fmt.Errorf("%w: the model is %s but the value is a %T; create a %[2]s or a map[string]any",
			core.ErrUnsupported, m.schema.Name, stmt.Dest)
	}
	return b, nil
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

// value returns c in row i. It is invalid if the row, an embedded struct or the map's key is missing.
func (b *batch) value(c *column, i int) reflect.Value {
	if b.maps != nil {
		return reflect.ValueOf(b.maps[i][c.keyIn(b.maps[i])])
	}
	v := b.row(i)
	for _, at := range c.index {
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

// needs tells whether c is to be filled in row i.
func (b *batch) needs(c *column, i int) bool {
	return adapter.IsEmpty(b.value(c, i)) && (!b.pointers || b.row(i).IsValid())
}

// countEmpty counts the rows in which c is to be filled.
func (b *batch) countEmpty(c *column) (count int) {
	for i := range b.size {
		if b.needs(c, i) {
			count++
		}
	}
	return count
}

// field returns c in struct i, making the embedded structs on the way. It cannot
// be set if the struct was passed by value.
func (b *batch) field(c *column, i int) reflect.Value {
	v := b.row(i)
	for _, at := range c.index {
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

// setID writes a drawn id, and tells whether the row could be written to.
func (b *batch) setID(c *column, i int, id int64) bool {
	if b.maps != nil {
		return b.set(c, i, c.Plain(id))
	}
	field := b.field(c, i)
	if field.CanSet() {
		c.Set(field, id)
	}
	return field.CanSet()
}

// set writes a value of c's leaf type, or empties c if leaf is invalid.
func (b *batch) set(c *column, i int, leaf reflect.Value) bool {
	if b.maps != nil {
		row := b.maps[i]
		if !leaf.IsValid() {
			delete(row, c.keyIn(row))
		} else if row != nil {
			row[c.keyIn(row)] = leaf.Interface()
		}
		return row != nil
	}
	field := b.field(c, i)
	switch {
	case !field.CanSet():
	case leaf.IsValid():
		adapter.Slot(field).Set(leaf)
	default:
		field.SetZero()
	}
	return field.CanSet()
}

// keyIn returns c's key in row: the field's name if the caller used that, else the column's.
func (c *column) keyIn(row map[string]any) string {
	if _, ok := row[c.field.Name]; ok && c.field.Schema.LookUpField(c.field.Name) == c.field {
		return c.field.Name
	}
	return c.field.DBName
}

func (c *column) unwritable() error {
	return fmt.Errorf("%s: %w: the id cannot be written to a struct passed by value or a nil map; pass a pointer", c.Name, core.ErrUnsupported)
}
