package adapter

import (
	"slices"
	"sync"
)

// scratch is room for one statement's numbers. ent fills a bulk row by row, so
// allocating it anew would cost each row an allocation.
type scratch struct{ numbers []int64 }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func borrowNumbers(count int) *scratch {
	s, _ := scratches.Get().(*scratch)
	s.numbers = slices.Grow(s.numbers[:0], count)[:count]
	return s
}

func (s *scratch) release() { scratches.Put(s) }
