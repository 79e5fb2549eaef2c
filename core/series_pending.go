package core

import (
	"context"
	"fmt"
	"sync"
)

// TODO: stand-ins for parts of Segment, Generator and MemoryStore that are being written.

func pendingSkip(ctx context.Context, s any, ids ...int64) error {
	if s, ok := s.(interface {
		Skip(context.Context, ...int64) error
	}); ok {
		return s.Skip(ctx, ids...)
	}
	return fmt.Errorf("%w: Segment.Skip", ErrUnsupported)
}

var pendingFields sync.Map

func pendingField[T any](owner any) *T {
	field, _ := pendingFields.LoadOrStore(owner, new(T))
	return field.(*T)
}
