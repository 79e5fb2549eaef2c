package adapter

import "reflect"

// Leaf is [Scalar].
func Leaf(v reflect.Value) reflect.Value { return Scalar(v) }

// Set writes a drawn id to v, which is settable and of the field's type.
func (f *Field) Set(v reflect.Value, id int64) {
	switch v.Kind() {
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		v.SetInt(id)
	case reflect.String:
		v.SetString(f.Tag.Format(id))
	case reflect.Pointer, reflect.Struct:
		f.Set(Slot(v), id)
	default:
		v.SetUint(uint64(id))
	}
}

// LeafType is the field's integer or string type, with no pointer or sql.Null around it.
func (f *Field) LeafType() reflect.Type { return f.leaf }

// Plain returns a drawn id as the field's [Field.LeafType].
func (f *Field) Plain(id int64) reflect.Value {
	v := reflect.New(f.leaf).Elem()
	f.Set(v, id)
	return v
}

// Holds tells whether v is the drawn id.
func (f *Field) Holds(v reflect.Value, id int64) bool {
	switch v = Leaf(v); {
	case v.CanInt():
		return v.Int() == id
	case v.CanUint():
		return v.Uint() == uint64(id)
	default:
		return v.Kind() == reflect.String && v.String() == f.Tag.Format(id)
	}
}
