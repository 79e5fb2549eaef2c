package adapter

import "reflect"

// Leaf returns what is inside v's pointers and sql.Null types. It is invalid for nil and NULL.
func Leaf(v reflect.Value) reflect.Value {
	for {
		switch kind := v.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Interface:
			v = v.Elem()
		case kind != reflect.Struct || !isNullable(v.Type()):
			return v
		case v.NumField() == 2 && !v.Field(1).Bool():
			return reflect.Value{}
		default:
			v = v.Field(0)
		}
	}
}

// IsEmpty tells whether v means "fill me": nil, NULL, 0 or "", also behind pointers.
func IsEmpty(v reflect.Value) bool {
	if v.Kind() == reflect.Int64 {
		return v.Int() == 0
	}
	v = Leaf(v)
	return !v.IsValid() || v.IsZero()
}

// Slot makes v, which is settable and of a [Field]'s type, neither nil nor NULL,
// and returns the integer or string inside it. A pointer is replaced, never
// written through: several rows may share its target.
func Slot(v reflect.Value) reflect.Value {
	for {
		switch v.Kind() {
		case reflect.Pointer:
			v.Set(reflect.New(v.Type().Elem()))
			v = v.Elem()
		case reflect.Struct:
			if v.NumField() == 2 {
				v.Field(1).SetBool(true)
			}
			v = v.Field(0)
		default:
			return v
		}
	}
}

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
