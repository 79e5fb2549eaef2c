package batch

import (
	"reflect"
	"slices"

	"gorm.io/gorm"
)

// DistinctRows returns the first place of each struct or map in the batch.
func (b *Batch) DistinctRows() []int {
	rows := b.AllRows()
	first := b.firstPlaces()
	return slices.DeleteFunc(rows, func(row int) bool { return first != nil && first[row] != row })
}

// firstPlaces returns for each row the first place of its struct or map. It is nil if none can be listed twice.
func (b *Batch) firstPlaces() []int {
	if b.Size == 1 || !b.Pointers && b.Maps == nil {
		return nil
	}
	first, seen := b.AllRows(), make(map[uintptr]int, b.Size)
	for row := range first {
		if place, repeated := seen[b.Address(row)]; repeated {
			first[row] = place
		} else {
			seen[b.Address(row)] = row
		}
	}
	return first
}

// Address tells a row of a slice apart from all others that exist at the same time.
func (b *Batch) Address(row int) uintptr {
	if b.Maps != nil {
		return reflect.ValueOf(b.Maps[row]).Pointer()
	}
	return b.Row(row).Addr().Pointer()
}

// only returns a batch of some of b's rows, which shares their structs or maps.
func (b *Batch) only(rows []int) Batch {
	part := Batch{Size: len(rows), Many: true, partial: true, ByColumn: b.ByColumn}
	if b.Maps != nil {
		for _, row := range rows {
			part.Maps = append(part.Maps, b.Maps[row])
		}
		return part
	}
	part.Pointers = true
	part.Structs = reflect.New(reflect.SliceOf(reflect.PointerTo(b.Row(0).Type()))).Elem()
	for _, row := range rows {
		part.Structs.Set(reflect.Append(part.Structs, pointerTo(b.Row(row))))
	}
	for place, value := range b.Absent {
		if at, found := slices.BinarySearch(rows, place.row); found {
			part.Set(Field{Field: place.field}, at, value)
		}
	}
	return part
}

// pointerTo copies a struct that was passed by value, in an array.
func pointerTo(row reflect.Value) reflect.Value {
	if row.CanAddr() {
		return row.Addr()
	}
	pointer := reflect.New(row.Type())
	pointer.Elem().Set(row)
	return pointer
}

// LendTo makes a partial batch the statement's value. restore puts back the value that it had.
func (b *Batch) LendTo(stmt *gorm.Statement) (restore func()) {
	dest, value := stmt.Dest, stmt.ReflectValue
	switch {
	case !b.partial:
	case b.Maps != nil:
		stmt.Dest = b.Maps
	default:
		stmt.Dest, stmt.ReflectValue = b.Structs.Addr().Interface(), b.Structs
	}
	return func() { stmt.Dest, stmt.ReflectValue = dest, value }
}
