package gormplugin

import (
	"reflect"
	"slices"

	"gorm.io/gorm"
)

// distinctRows returns the first place of each struct or map in the batch.
func (b *batch) distinctRows() []int {
	rows := b.allRows()
	if b.size == 1 || !b.pointers && b.maps == nil {
		return rows
	}
	seen := make(map[uintptr]bool, b.size)
	return slices.DeleteFunc(rows, func(row int) bool {
		address := b.address(row)
		repeated := seen[address]
		seen[address] = true
		return repeated
	})
}

// address tells a row of a slice apart from all others that exist at the same time.
func (b *batch) address(row int) uintptr {
	if b.maps != nil {
		return reflect.ValueOf(b.maps[row]).Pointer()
	}
	return b.row(row).Addr().Pointer()
}

// only returns a batch of some of b's rows, which shares their structs or maps.
func (b *batch) only(rows []int) batch {
	part := batch{size: len(rows), many: true, partial: true, byColumn: b.byColumn}
	if b.maps != nil {
		for _, row := range rows {
			part.maps = append(part.maps, b.maps[row])
		}
		return part
	}
	part.pointers = true
	part.structs = reflect.New(reflect.SliceOf(reflect.PointerTo(b.row(0).Type()))).Elem()
	for _, row := range rows {
		part.structs.Set(reflect.Append(part.structs, pointerTo(b.row(row))))
	}
	for place, value := range b.absent {
		if at, found := slices.BinarySearch(rows, place.row); found {
			part.set(field{Field: place.field}, at, value)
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

// lendTo makes a partial batch the statement's value.
func (b *batch) lendTo(stmt *gorm.Statement) {
	switch {
	case !b.partial:
	case b.maps != nil:
		stmt.Dest = b.maps
	default:
		stmt.Dest, stmt.ReflectValue = b.structs.Addr().Interface(), b.structs
	}
}
