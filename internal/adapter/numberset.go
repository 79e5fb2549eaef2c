package adapter

import (
	"sync"
	"sync/atomic"
)

// maxAvoided bounds a numberSet at a few megabytes. A number that is dropped from it
// can still never overwrite its row: at worst, one create fails.
const maxAvoided = 1 << 18

// numberSet holds numbers that must be left out when they are drawn. It is nearly always empty.
type numberSet struct {
	size    atomic.Int64
	mu      sync.Mutex
	numbers map[int64]struct{}
}

func (s *numberSet) add(numbers []int64) {
	if len(numbers) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.numbers == nil {
		s.numbers = map[int64]struct{}{}
	}
	for _, n := range numbers {
		s.numbers[n] = struct{}{}
	}
	for n := range s.numbers {
		if len(s.numbers) <= maxAvoided {
			break
		}
		delete(s.numbers, n)
	}
	s.size.Store(int64(len(s.numbers)))
}

// filter moves the numbers that are not in the set to the front, and returns how many those are.
func (s *numberSet) filter(numbers []int64) (kept int) {
	if s.size.Load() == 0 {
		return len(numbers)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range numbers {
		if _, taken := s.numbers[n]; !taken {
			numbers[kept] = n
			kept++
		}
	}
	return kept
}
