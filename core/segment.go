package core

import (
	"container/list"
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
	window  atomic.Pointer[window] // never nil; replaced, under mu, only when used up
	gen     *Generator
	counter string    // its name in the store
	biz     *bizState // shared with the other counters of its biz
	scoped  bool      // made by scopedSegment
	broken  error     // set if the name or an option is bad; such a Segment issues nothing

	// floor is the lowest id allowed, in hand or not. It is written under mu.
	floor, newRowStep atomic.Int64
	// started is set once the counter is known to stand above its tables.
	started atomic.Bool

	mu sync.Mutex
	// spare is the range that comes after the window.
	spare span
	// highestReserved is the end of the highest range that this Segment got.
	highestReserved int64
	// committed is a value that the stored counter is known to have reached. If a
	// reservation finds the counter below it, the store has lost writes.
	committed int64
	// passed is at least committed, and every range to come must lie above it. It
	// also covers what happened in transactions, which may have been rolled back.
	passed int64

	// drawers wait for ids, and there are some only while none is in hand. skippers
	// wait for the counter to pass their ids. Both hold *waiter, oldest first.
	drawers, skippers list.List
	fetch             fetchState
	// inlineCallers counts the callers who are about to call the store themselves.
	inlineCallers int
	evicted       bool // another Segment has taken over, or will; see lockLive

	sizer    stepSizer
	imports  importSizer
	attempts attempts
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
	if err := checkOptions(opts); err != nil {
		return g.brokenSegment(biz, err)
	}
	found, ok := g.segments.Load(biz)
	if !ok {
		if err := checkBiz(biz); err != nil {
			return g.brokenSegment(biz, err)
		}
		if g.store == nil {
			return g.brokenSegment(biz, fmt.Errorf("%w: segments need a store", ErrInvalidConfig))
		}
		name := strings.Clone(biz)
		found, _ = g.segments.LoadOrStore(name, g.newSegment(&bizState{name: name}, name))
	}
	s, _ := found.(*Segment)
	s.apply(opts)
	return s
}

func (g *Generator) newSegment(biz *bizState, counter string) *Segment {
	s := &Segment{gen: g, biz: biz, counter: counter}
	s.window.Store(&window{owner: s})
	return s
}

func (g *Generator) brokenSegment(biz string, err error) *Segment {
	name := strings.Clone(biz)
	s := g.newSegment(&bizState{name: name}, name)
	s.broken = err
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

// highest returns the highest id that this generator has reserved, or 0 before
// any. A scoped counter starts from 0 again once it has left memory.
func (s *Segment) highest() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.highestReserved
}

// named says in err which counter it is about.
func (s *Segment) named(err error) error {
	switch {
	case err == nil:
		return nil
	case s.scoped:
		return fmt.Errorf("biz %q, counter %q: %w", s.biz.name, s.counter, err)
	default:
		return fmt.Errorf("biz %.140q: %w", s.counter, err)
	}
}

func checkOptions(opts []SegmentOption) error {
	for _, o := range opts {
		switch {
		case o.kind == stepOption && (o.value < 1 || o.value > maxRowStep):
			return fmt.Errorf("%w: step %d is outside 1 to %d", ErrInvalidConfig, o.value, maxRowStep)
		case o.kind == startOption && o.value < 0:
			return fmt.Errorf("%w: start %d is negative", ErrInvalidConfig, o.value)
		}
	}
	return nil
}

func (s *Segment) apply(opts []SegmentOption) {
	for _, o := range opts {
		switch {
		case o.kind == stepOption && o.value != s.newRowStep.Load():
			s.newRowStep.Store(o.value)
		case o.kind == startOption && o.value > s.floor.Load():
			s.raiseFloor(o.value)
		}
	}
}

func (s *Segment) raiseFloor(floor int64) {
	s = s.lockLive()
	defer s.mu.Unlock()
	s.dropThroughLocked(floor - 1)
	// Last, because whoever sees the new floor skips the lock and draws at once.
	s.floor.Store(max(floor, s.floor.Load()))
}

// dropThroughLocked drops the ids in hand up to and including id.
func (s *Segment) dropThroughLocked(id int64) {
	kept := s.spare.from(min(id, maxSegmentID) + 1)
	s.sizer.dropped += s.window.Load().dropThrough(id) + s.spare.size - kept.size
	s.spare = kept
}

// stop drops the ids in hand, so that every later call finds the generator closed.
func (s *Segment) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.dropThroughLocked(maxSegmentID)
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
