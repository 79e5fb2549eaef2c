package gormplugin

// This file is the quick way through the usual batch: a slice of structs, or of
// pointers to them, with a plain integer field. It uses unsafe because reflection
// takes four times as long. batchOf has checked that the structs are the model's.

import (
	"reflect"
	"unsafe"

	"github.com/idgen/idgen/internal/adapter"
)

// place is where a struct has an integer of 4 or 8 bytes. size is 0 for any other field.
type place struct{ offset, size uintptr }

func placeOf(model reflect.Type, index []int) place {
	offset, t := adapter.OffsetOf(model, index)
	if t == nil || t.Size() < 4 || !reflect.Zero(t).CanInt() && !reflect.Zero(t).CanUint() {
		return place{}
	}
	return place{offset, t.Size()}
}

// integers is a column of a slice.
type integers struct {
	place
	first    unsafe.Pointer
	stride   uintptr
	pointers bool
}

func (b *batch) integers(c *column) (n integers, ok bool) {
	if c.place.size == 0 || b.structs.Kind() != reflect.Slice {
		return n, false
	}
	return integers{c.place, b.structs.UnsafePointer(), b.structs.Type().Elem().Size(), b.pointers}, true
}

// ifEmpty returns the address of row i's field if that is zero, and otherwise nil.
func (n *integers) ifEmpty(i int) unsafe.Pointer {
	row := unsafe.Add(n.first, uintptr(i)*n.stride)
	if n.pointers {
		if row = *(*unsafe.Pointer)(row); row == nil {
			return nil
		}
	}
	field := unsafe.Add(row, n.offset)
	if n.size == 8 && *(*int64)(field) != 0 || n.size == 4 && *(*int32)(field) != 0 {
		return nil
	}
	return field
}

// countEmpty counts the rows in which c is to be filled.
func (b *batch) countEmpty(c *column) (count int) {
	n, direct := b.integers(c)
	for i := range b.size {
		if direct && n.ifEmpty(i) != nil || !direct && b.needs(c, i) {
			count++
		}
	}
	return count
}

// setLeading gives ids[i] to row i for as long as the rows are empty, and returns
// how many it has set. There is an id for each row, and each fits the field.
func (b *batch) setLeading(c *column, ids []int64) int {
	n, direct := b.integers(c)
	if !direct {
		return 0
	}
	for i, id := range ids[:b.size] {
		switch field := n.ifEmpty(i); {
		case field == nil:
			return i
		case n.size == 8:
			*(*int64)(field) = id
		default:
			*(*int32)(field) = int32(id)
		}
	}
	return b.size
}
