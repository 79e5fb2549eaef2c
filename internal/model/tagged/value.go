package tagged

import (
	"math"
	"reflect"
	"strconv"
)

// Value is what idgen wrote into a field. The zero Value means that it wrote nothing.
type Value struct {
	// Number is the value of an integer field, or the number inside Text.
	Number int64
	// Text is set for a string field. [Field.AsGiven] also sets it for an unsigned integer that Number cannot hold.
	Text string
}

// IsZero tells whether v stands for no value.
func (v Value) IsZero() bool { return v == Value{} }

// Store writes v to field, which is settable and of the column's type. The zero Value empties it.
func (v Value) Store(field reflect.Value) {
	if v.IsZero() {
		field.SetZero()
		return
	}
	switch scalar := Slot(field); {
	case scalar.CanInt():
		scalar.SetInt(v.Number)
	case scalar.CanUint() && v.Number == 0:
		n, _ := strconv.ParseUint(v.Text, 10, 64) // it was read from such a field
		scalar.SetUint(n)
	case scalar.CanUint():
		scalar.SetUint(uint64(v.Number))
	default:
		scalar.SetString(v.Text)
	}
}

// As returns v as a new value of type t, which is the column's type or its scalar type.
func (v Value) As(t reflect.Type) reflect.Value {
	field := reflect.New(t).Elem()
	v.Store(field)
	return field
}

// IsIn tells whether field still holds v. A hook may have replaced it.
func (v Value) IsIn(field reflect.Value) bool {
	if v.IsZero() {
		return false
	}
	if field.Kind() == reflect.Int64 {
		return field.Int() == v.Number
	}
	switch scalar := Scalar(field); {
	case scalar.CanInt():
		return scalar.Int() == v.Number
	case scalar.CanUint():
		return scalar.Uint() == uint64(v.Number)
	default:
		return scalar.Kind() == reflect.String && scalar.String() == v.Text
	}
}

// String returns v as its column shows it.
func (v Value) String() string {
	if v.Text != "" {
		return v.Text
	}
	return strconv.FormatInt(v.Number, 10)
}

// ValueOf returns a field's integer or string.
func ValueOf(field reflect.Value) (v Value, isNumber bool) {
	switch scalar := Scalar(field); {
	case scalar.CanInt():
		return Value{Number: scalar.Int()}, true
	case scalar.CanUint():
		return Value{Number: int64(min(scalar.Uint(), math.MaxInt64))}, true
	case scalar.Kind() == reflect.String:
		return Value{Text: scalar.String()}, false
	}
	return Value{}, false
}
