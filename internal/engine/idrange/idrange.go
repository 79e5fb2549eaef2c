// Package idrange has the run of consecutive ids that both engines hand out. It imports nothing.
package idrange

// Range is the ids First through First+Size-1.
type Range struct{ First, Size int64 }

// Last is the highest id of a range that is not empty.
func (r Range) Last() int64 { return r.First + r.Size - 1 }

// Contains tells whether id is in the range.
func (r Range) Contains(id int64) bool { return id >= r.First && id-r.First < r.Size }

// From drops the ids below floor.
func (r Range) From(floor int64) Range {
	if floor <= r.First {
		return r
	}
	return Range{floor, max(r.Size-(floor-r.First), 0)}
}

// Write stores the range's ids, each xor flip, at the start of dst and returns the rest of dst.
func (r Range) Write(dst []int64, flip int64) []int64 {
	id, out := r.First, dst[:r.Size]
	for ; len(out) >= 4; id, out = id+4, out[4:] {
		out[0], out[1], out[2], out[3] = id^flip, (id+1)^flip, (id+2)^flip, (id+3)^flip
	}
	for i := range out {
		out[i] = (id + int64(i)) ^ flip
	}
	return dst[r.Size:]
}
