package tagged

import (
	"database/sql"
	"math"
	"reflect"
)

// Scalar returns what is inside v's pointers and sql.Null types. It is invalid for nil and NULL.
func Scalar(v reflect.Value) reflect.Value {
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
	v = Scalar(v)
	return !v.IsValid() || v.IsZero()
}

// Slot makes v, which is settable and of a tagged column's type, neither nil nor
// NULL, and returns the integer or string inside it. A pointer is replaced, never
// written through: several rows may share its target.
func Slot(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Struct {
		v = Enter(v)
	}
	return v
}

// Enter is one step of [Slot]. v is a pointer or a sql.Null type.
func Enter(v reflect.Value) reflect.Value {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		return v.Elem()
	}
	if v.NumField() == 2 {
		v.Field(1).SetBool(true)
	}
	return v.Field(0)
}

// maxDepth stops at a type such as `type P *P`.
const maxDepth = 8

// ScalarType is [Scalar] for types.
func ScalarType(t reflect.Type) reflect.Type {
	for range maxDepth {
		switch {
		case t.Kind() == reflect.Pointer:
			t = t.Elem()
		case isNullable(t):
			t = t.Field(0).Type
		}
	}
	return t
}

// isNullable recognises sql.NullInt64, sql.Null[T], and types that embed one or have their shape.
func isNullable(t reflect.Type) bool {
	if t.Kind() != reflect.Struct || t.NumField() == 0 || !t.Field(0).IsExported() ||
		!reflect.PointerTo(t).Implements(reflect.TypeFor[sql.Scanner]()) {
		return false
	}
	if t.NumField() == 1 {
		return t.Field(0).Anonymous && isNullable(t.Field(0).Type)
	}
	return t.NumField() == 2 && t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool
}

// IntegerLimit returns the highest number that a scalar of type t holds, or 0 if t is no integer.
func IntegerLimit(t reflect.Type) int64 {
	switch zero := reflect.Zero(t); {
	case zero.CanInt():
		return math.MaxInt64 >> (64 - t.Bits())
	case zero.CanUint() && t.Kind() != reflect.Uintptr:
		return math.MaxInt64 >> max(63-t.Bits(), 0)
	}
	return 0
}
