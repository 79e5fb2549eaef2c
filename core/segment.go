package core

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/segment"
)

// Segment issues the ids of one counter. They rise, with gaps. It is safe for concurrent use.
type Segment struct {
	window  atomic.Pointer[segment.Window] // kept by counter
	counter *segment.Counter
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

// Start is the lowest id allowed. Reserved ids below it are dropped, and the next
// reservation raises the row. It never lowers a counter.
func Start(id int64) SegmentOption { return SegmentOption{startOption, id} }

// Segment returns the counter named biz. Finding one that is in use takes no lock.
// Options act on the counter, so also on its other users in this generator.
// A bad biz or option is reported by Next and Fill.
func (g *Generator) Segment(biz string, opts ...SegmentOption) *Segment {
	if err := checkOptions(opts); err != nil {
		return g.newSegment(biz, err)
	}
	found, ok := g.segments.Load(biz)
	if !ok {
		if err := store.CheckBiz(biz); err != nil {
			return g.newSegment(biz, err)
		}
		if g.store == nil {
			return g.newSegment(biz, fmt.Errorf("%w: segments need a store", ErrInvalidConfig))
		}
		found, _ = g.segments.LoadOrStore(strings.Clone(biz), g.newSegment(biz, nil))
	}
	s, _ := found.(*Segment)
	applyOptions(s.counter, opts)
	return s
}

// newSegment returns one that fails every call with broken, unless that is nil.
func (g *Generator) newSegment(biz string, broken error) *Segment {
	s := new(Segment)
	s.counter = g.segmentEngine.NewCounter(strings.Clone(biz), &s.window, broken)
	return s
}

// Next returns an id. It waits only when none is in reserve.
func (s *Segment) Next(ctx context.Context) (int64, error) {
	return s.window.Load().Next(ctx, segment.NextPastMark)
}

// Fill sets every element of ids to a new id, in ascending order. After an error they are all 0.
func (s *Segment) Fill(ctx context.Context, ids []int64) error { return s.counter.Fill(ctx, ids) }

// Warm waits until an id is in reserve, without issuing it.
func (s *Segment) Warm(ctx context.Context) error { return s.counter.Warm(ctx) }

// Skip makes sure that none of ids is issued from now on. Call it for ids that
// come from elsewhere, such as an import, before their rows are inserted.
//
//   - If an id is in reserve, the ids up to it are dropped.
//   - If the stored counter has passed it, nothing is lost. That takes no store
//     call once the counter is known to be that high.
//   - If it is above the counter, the range just above it is reserved and replaces
//     what is in reserve. These ranges grow while an import keeps passing them, so a
//     long import makes few writes.
//
// Skip cannot reach the ids that another generator has in reserve. It ignores ids
// below 1, and, unless the counter is already there, those within 2^40 of the
// end of int64. In a SQLite transaction it raises the counter to exactly the highest id.
func (s *Segment) Skip(ctx context.Context, ids ...int64) error { return s.counter.Skip(ctx, ids...) }

func checkOptions(opts []SegmentOption) error {
	for _, o := range opts {
		switch {
		case o.kind == stepOption && (o.value < 1 || o.value > store.MaxStep):
			return fmt.Errorf("%w: step %d is outside 1 to %d", ErrInvalidConfig, o.value, store.MaxStep)
		case o.kind == startOption && o.value < 0:
			return fmt.Errorf("%w: start %d is negative", ErrInvalidConfig, o.value)
		}
	}
	return nil
}

func applyOptions(counter *segment.Counter, opts []SegmentOption) {
	for _, o := range opts {
		switch o.kind {
		case stepOption:
			counter.SetStep(o.value)
		case startOption:
			counter.RaiseFloor(o.value)
		}
	}
}
