package core

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"
)

// maxBizLength is the widest column of any table format; a store may allow less.
const maxBizLength = 128

// Segment issues the ids of one counter. They rise, with gaps. It is safe for concurrent use.
type Segment struct {
	window atomic.Pointer[window] // never nil; replaced, under mu, only when used up
	gen    *Generator
	biz    string
	broken error // set if the biz or an option is bad; such a Segment issues nothing

	// floor is the lowest id allowed; it is written under mu.
	floor, newRowStep atomic.Int64

	mu sync.Mutex
	// spare is the prefetched segment. It is empty while a fetch is in flight.
	spare span
	// high is the highest id that this generator may have issued or holds.
	high int64
	// committed is the highest id that the store has committed for us. Below it, the store was rewound.
	committed int64
	// waiters are served in order. There are some only while nothing is in hand.
	waiters        []*waiter
	fetching       bool
	sizer          stepSizer
	attempts       attempts
	waits, rewinds int64
}

// SegmentOption is an option of [Generator.Segment].
type SegmentOption struct {
	kind  segmentOptionKind
	value int64
}

type segmentOptionKind int

const (
	stepOption segmentOptionKind = iota + 1
	startOption
)

// Step is the step of the counter's row, if the row has to be created. Default 1000.
func Step(n int64) SegmentOption { return SegmentOption{stepOption, n} }

// Start is the lowest id allowed. Ids in hand below it are dropped, and the next
// reservation raises the row. It never lowers a counter.
func Start(id int64) SegmentOption { return SegmentOption{startOption, id} }

// Segment returns the counter named biz. Finding one that is in use takes no lock.
// Options act on the counter, so also on its other users in this generator.
// A bad biz or option is reported by Next and Fill.
func (g *Generator) Segment(biz string, opts ...SegmentOption) *Segment {
	for _, opt := range opts {
		if err := opt.check(); err != nil {
			return g.newSegment(biz, err)
		}
	}
	found, ok := g.segments.Load(biz)
	if !ok {
		if err := checkBiz(biz); err != nil {
			return g.newSegment(biz, err)
		}
		if g.store == nil {
			return g.newSegment(biz, fmt.Errorf("%w: segments need a store", ErrInvalidConfig))
		}
		fresh := g.newSegment(biz, nil)
		found, _ = g.segments.LoadOrStore(fresh.biz, fresh)
	}
	s, _ := found.(*Segment)
	for _, opt := range opts {
		s.apply(opt)
	}
	return s
}

func (g *Generator) newSegment(biz string, broken error) *Segment {
	s := &Segment{gen: g, biz: strings.Clone(biz), broken: broken}
	s.window.Store(&window{owner: s})
	return s
}

// Next returns an id. It waits only when none is in hand.
func (s *Segment) Next(ctx context.Context) (int64, error) {
	return s.window.Load().next(ctx, nextPastMark)
}

func nextPastMark(ctx context.Context, w *window, id uint64) (int64, error) {
	if id <= w.last {
		w.owner.passMark(w)
		return int64(id), nil
	}
	got, err := w.owner.refill(ctx, 1)
	return got.first, err
}

// Fill sets every element of ids to a new id, in ascending order. After an error they are all 0.
func (s *Segment) Fill(ctx context.Context, ids []int64) error {
	for rest := ids; len(rest) > 0; {
		w := s.window.Load()
		got := w.claim(int64(len(rest)))
		if got.size == 0 {
			var err error
			if got, err = s.refill(ctx, int64(len(rest))); err != nil {
				clear(ids)
				return err
			}
		} else if uint64(got.last()) > w.mark.Load() {
			s.passMark(w)
		}
		rest = got.write(rest, 0)
	}
	return nil
}

// Warm waits until an id is in hand, without issuing it.
func (s *Segment) Warm(ctx context.Context) error {
	_, err := s.refill(ctx, 0)
	return err
}

func (o SegmentOption) check() error {
	switch {
	case o.kind == stepOption && (o.value < 1 || o.value > maxRowStep):
		return fmt.Errorf("%w: step %d is outside 1 to %d", ErrInvalidConfig, o.value, maxRowStep)
	case o.kind == startOption && o.value < 0:
		return fmt.Errorf("%w: start %d is negative", ErrInvalidConfig, o.value)
	}
	return nil
}

func (s *Segment) apply(opt SegmentOption) {
	switch {
	case opt.kind == stepOption && opt.value != s.newRowStep.Load():
		s.newRowStep.Store(opt.value)
	case opt.kind == startOption && opt.value > s.floor.Load():
		s.raiseFloor(opt.value)
	}
}

func (s *Segment) raiseFloor(floor int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.window.Load()
	w.skipTo(uint64(floor))
	s.spare = s.spare.from(floor)
	// Last, because whoever sees the new floor skips the lock and draws at once.
	s.floor.Store(max(floor, s.floor.Load()))
}

// stop drops the ids in hand, so that every later call finds the generator closed.
func (s *Segment) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.window.Load()
	w.skipTo(w.last + 1)
	s.spare = span{}
}

func checkBiz(biz string) error {
	var problem string
	switch {
	case strings.TrimSpace(biz) == "":
		problem = "it is empty"
	case !utf8.ValidString(biz) || strings.ContainsRune(biz, 0):
		problem = "it must be valid UTF-8 with no NUL"
	case utf8.RuneCountInString(biz) > maxBizLength:
		problem = "it is longer than any counter table's column"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", ErrInvalidBiz, problem)
}
