package adapter

import "reflect"

// OffsetOf returns where the field at index lies in a struct of type t, and the
// field's type. The type is nil if the field is behind an embedded pointer.
func OffsetOf(t reflect.Type, index []int) (offset uintptr, field reflect.Type) {
	for _, i := range index {
		if t.Kind() != reflect.Struct {
			return 0, nil
		}
		offset, t = offset+t.Field(i).Offset, t.Field(i).Type
	}
	return offset, t
}
