package segment

import (
	"context"
	"sync/atomic"

	"github.com/idgen/idgen/internal/engine/idrange"
)

// cacheLine is wide enough for processors that fetch lines in pairs.
const cacheLine = 128

// Window is the segment in use. An id belongs to whoever moves cursor over it.
type Window struct {
	// cursor is the last id claimed. It only rises, and runs on past last: being
	// unsigned, it has 2^63 to spare.
	cursor atomic.Uint64
	_      [cacheLine - 8]byte
	// mark is at most last. Whoever claims an id above it starts the prefetch of
	// the next range, and moves the mark to last.
	mark  atomic.Uint64
	last  uint64
	owner *Counter
	_     [cacheLine - 24]byte
}

// newWindow sets the mark so that the id that completes a tenth of r passes it.
func newWindow(owner *Counter, r idrange.Range) *Window {
	w := &Window{last: uint64(r.Last()), owner: owner}
	w.cursor.Store(uint64(r.First - 1))
	w.mark.Store(uint64(r.First - 1 + (r.Size-1)/10))
	return w
}

// Next takes one id. The slow path comes as a parameter because the compiler rates
// calling a parameter as cheap. That keeps core.Segment.Next just small enough to be
// inlined, which saves a quarter of its time.
func (w *Window) Next(
	ctx context.Context, pastMark func(context.Context, *Window, uint64) (int64, error),
) (int64, error) {
	id := w.cursor.Add(1)
	if id <= w.mark.Load() {
		return int64(id), nil
	}
	return pastMark(ctx, w, id)
}

// claim takes up to n ids.
func (w *Window) claim(n int64) idrange.Range {
	end := w.cursor.Add(uint64(n))
	before := end - uint64(n)
	if before >= w.last {
		return idrange.Range{}
	}
	return idrange.Range{First: int64(before) + 1, Size: int64(min(end, w.last) - before)}
}

// dropThrough claims the ids up to and including id, and returns how many those were.
func (w *Window) dropThrough(id int64) int64 {
	end := min(uint64(id), w.last)
	for {
		cursor := w.cursor.Load()
		if cursor >= end {
			return 0
		}
		if w.cursor.CompareAndSwap(cursor, end) {
			return int64(end - cursor)
		}
	}
}

// unclaimed is the ids that are left at this moment.
func (w *Window) unclaimed() idrange.Range {
	claimed := min(w.cursor.Load(), w.last)
	return idrange.Range{First: int64(claimed) + 1, Size: int64(w.last - claimed)}
}

func (w *Window) left() int64 { return w.unclaimed().Size }
