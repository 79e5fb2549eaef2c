package audit

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
)

const blockSize = 64

// numberSet records which numbers were added, and which more than once. They may come in any order.
type numberSet struct {
	// blocks may have several of one index, until they are merged.
	blocks []block
}

// block has a bit for each of the numbers from index*blockSize on.
type block struct {
	index          int64
	seen, repeated uint64
}

func (b *block) absorb(other block) {
	b.repeated |= other.repeated | b.seen&other.seen
	b.seen |= other.seen
}

// add takes a positive number.
func (s *numberSet) add(n int64) {
	b := block{index: n / blockSize, seen: 1 << (n % blockSize)}
	if len(s.blocks) > 0 {
		// Its block is the last if the numbers come in order, and in its own place if they have no long gap.
		last := int64(len(s.blocks) - 1)
		for _, i := range [...]int64{last, b.index - s.blocks[0].index} {
			if 0 <= i && i <= last && s.blocks[i].index == b.index {
				s.blocks[i].absorb(b)
				return
			}
		}
	}
	if len(s.blocks) == cap(s.blocks) {
		// Room for as many again keeps the merges rare.
		s.merge()
		s.blocks = slices.Grow(s.blocks, len(s.blocks))
	}
	s.blocks = append(s.blocks, b)
}

// merge leaves one block of each index, in order.
func (s *numberSet) merge() {
	slices.SortFunc(s.blocks, func(a, b block) int { return cmp.Compare(a.index, b.index) })
	merged := s.blocks[:0]
	for _, b := range s.blocks {
		if last := len(merged) - 1; last >= 0 && merged[last].index == b.index {
			merged[last].absorb(b)
		} else {
			merged = append(merged, b)
		}
	}
	s.blocks = merged
}

// all yields the numbers in order, each with whether it was added more than once.
func (s *numberSet) all() iter.Seq2[int64, bool] {
	s.merge()
	return func(yield func(int64, bool) bool) {
		for _, b := range s.blocks {
			for rest := b.seen; rest != 0; rest &= rest - 1 {
				bit := bits.TrailingZeros64(rest)
				if !yield(b.index*blockSize+int64(bit), b.repeated>>bit&1 == 1) {
					return
				}
			}
		}
	}
}
