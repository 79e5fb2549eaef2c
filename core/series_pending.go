package core

import (
	"sync"
)

// TODO: stand-ins for parts of Segment, Generator and MemoryStore that are being written.

var pendingFields sync.Map

func pendingField[T any](owner any) *T {
	field, _ := pendingFields.LoadOrStore(owner, new(T))
	return field.(*T)
}
