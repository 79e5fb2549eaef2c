package core

import (
	"context"
	"sync/atomic"
)

// cacheLine is wide enough for processors that fetch lines in pairs.
const cacheLine = 128

// span is the ids first through first+size-1.
type span struct{ first, size int64 }

func (s span) last() int64 { return s.first + s.size - 1 }

func (s span) contains(id int64) bool { return id >= s.first && id-s.first < s.size }

// from drops the ids below floor.
func (s span) from(floor int64) span {
	if floor <= s.first {
		return s
	}
	return span{floor, max(s.size-(floor-s.first), 0)}
}

// write stores the span's ids, each xor flip, at the start of dst and returns the rest of dst.
func (s span) write(dst []int64, flip int64) []int64 {
	id, out := s.first, dst[:s.size]
	for ; len(out) >= 4; id, out = id+4, out[4:] {
		out[0], out[1], out[2], out[3] = id^flip, (id+1)^flip, (id+2)^flip, (id+3)^flip
	}
	for i := range out {
		out[i] = (id + int64(i)) ^ flip
	}
	return dst[s.size:]
}

// window is the segment in use. An id belongs to whoever moves cursor over it.
type window struct {
	// cursor is the last id claimed. It only rises, and runs on past last: being
	// unsigned, it has 2^63 to spare.
	cursor atomic.Uint64
	_      [cacheLine - 8]byte
	// mark is at most last. Whoever claims an id above it starts the prefetch of
	// the next range, and moves the mark to last.
	mark  atomic.Uint64
	last  uint64
	owner *Segment
	_     [cacheLine - 24]byte
}

// newWindow sets the mark so that the id that completes a tenth of s passes it.
func newWindow(owner *Segment, s span) *window {
	w := &window{last: uint64(s.last()), owner: owner}
	w.cursor.Store(uint64(s.first - 1))
	w.mark.Store(uint64(s.first - 1 + (s.size-1)/10))
	return w
}

// next takes one id. The slow path comes as a parameter because the compiler rates
// calling a parameter as cheap. That keeps [Segment.Next] just small enough to be
// inlined, which saves a quarter of its time.
func (w *window) next(ctx context.Context, pastMark func(context.Context, *window, uint64) (int64, error)) (int64, error) {
	id := w.cursor.Add(1)
	if id <= w.mark.Load() {
		return int64(id), nil
	}
	return pastMark(ctx, w, id)
}

// claim takes up to n ids.
func (w *window) claim(n int64) span {
	end := w.cursor.Add(uint64(n))
	before := end - uint64(n)
	if before >= w.last {
		return span{}
	}
	return span{int64(before) + 1, int64(min(end, w.last) - before)}
}

// dropThrough claims the ids up to and including id, and returns how many those were.
func (w *window) dropThrough(id int64) int64 {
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
func (w *window) unclaimed() span {
	claimed := min(w.cursor.Load(), w.last)
	return span{int64(claimed) + 1, int64(w.last - claimed)}
}

func (w *window) left() int64 { return w.unclaimed().size }
