package series

import (
	"cmp"
	"context"
	"fmt"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/numtext"
	"github.com/idgen/idgen/internal/engine/segment"
)

// firstScopedStep keeps the gaps of a quiet tenant small. The segments of a busy one grow.
const firstScopedStep = 10

// segmentStrategy makes the number count*shards + shard from each count that a
// [segment.Counter] issues. All shards share the counter, so the numbers rise.
type segmentStrategy struct {
	series *Series
	// biz is the series' one counter, unless each scope has its own.
	biz *segment.Counter
	// step and floor are for each counter; 0 leaves it as it is.
	step, floor int64
	shards      int64 // 1 without the option shard
	// maxCount is the last count whose number an int64 and the text can hold.
	maxCount int64
}

// NewSegment returns a series on biz, which is the unscoped counter of spec.Biz.
func (e *Engine) NewSegment(spec Spec, biz *segment.Counter) (*Series, error) {
	if err := store.CheckBiz(spec.Biz); err != nil {
		return nil, err
	}
	s := e.newSeries(spec)
	st := &segmentStrategy{series: s, biz: biz, step: spec.Step, shards: max(spec.Shards, 1)}
	st.maxCount = (spec.Format.Limit() - (st.shards - 1)) / st.shards
	if spec.Start != 0 {
		st.floor = (spec.Start-1)/st.shards + 1
	}
	s.strategy = st
	switch {
	case spec.Scramble != 0 && e.Store == nil:
		return nil, fmt.Errorf("%w: scramble needs a store", errs.ErrUnsupported)
	case spec.Scramble != 0:
		s.strategy = newScrambleStrategy(st)
	case !s.scoped && !s.dated && st.maxCount >= store.MaxID:
		s.direct = biz.Next
	}
	if s.scoped {
		st.step = cmp.Or(st.step, firstScopedStep)
	} else {
		st.configure(biz)
	}
	return s, nil
}

func (st *segmentStrategy) configure(counter *segment.Counter) {
	if st.step != 0 {
		counter.SetStep(st.step)
	}
	counter.RaiseFloor(st.floor)
	counter.LimitCapacity(st.maxCount)
}

// fitToColumn limits the counter's capacity to what the call's column holds. That may depend on the row, whose other
// fields share the room in a text. A scrambled number's size does not depend on its count.
func (st *segmentStrategy) fitToColumn(counter *segment.Counter, call Call) {
	if call.Capacity == nil || st.series.spec.Scramble != 0 {
		return
	}
	holds := func(count int64) bool { return call.Capacity.Holds(call.Row, st.highestNumber(count)) }
	fits, tooHigh := int64(0), counter.Capacity()
	if holds(tooHigh) {
		return
	}
	for tooHigh-fits > 1 {
		if middle := fits + (tooHigh-fits)/2; holds(middle) {
			fits = middle
		} else {
			tooHigh = middle
		}
	}
	counter.LimitCapacity(fits)
}

// counter returns row's counter, for one call only: a scope's may leave memory.
func (st *segmentStrategy) counter(row Row) *segment.Counter {
	counter := st.biz
	if !st.series.scoped {
		return counter
	}
	if name := st.series.Counter(row); name != st.series.spec.Biz {
		counter = st.biz.Scope(name)
	}
	st.configure(counter)
	return counter
}

// started returns the call's counter, once it knows its column and stands above its tables.
func (st *segmentStrategy) started(ctx context.Context, call Call) (*segment.Counter, error) {
	s, counter := st.series, st.counter(call.Row)
	st.fitToColumn(counter, call)
	if counter.Started() || !s.knowsTables(call.Caller) {
		return counter, nil
	}
	return counter, counter.StartAbove(ctx, func() (int64, error) {
		highest, err := s.highestInTables(ctx, call, false)
		if s.spec.Scramble == 0 {
			return highest / st.shards, err
		}
		if err != nil {
			// The rows may be those of a rival who has made the counter meanwhile.
			if stored, _ := s.engine.Segments.Stored(ctx, s.Counter(call.Row)); stored > 0 {
				return 0, nil
			}
		}
		return 0, err
	})
}

func (st *segmentStrategy) next(ctx context.Context, call Call) (int64, error) {
	counter, err := st.started(ctx, call)
	if err != nil {
		return 0, err
	}
	count, err := counter.Next(ctx)
	switch {
	case err != nil:
		return 0, err
	case count > st.maxCount:
		return 0, st.exhausted(call.Row)
	}
	return count*st.shards + shardOf(call.Shard, st.shards), nil
}

func (st *segmentStrategy) fill(ctx context.Context, call Call, numbers []int64) error {
	counter, err := st.started(ctx, call)
	if err != nil {
		return err
	}
	if err := counter.Fill(ctx, numbers); err != nil {
		return err
	}
	if numbers[len(numbers)-1] > st.maxCount {
		return st.exhausted(call.Row)
	}
	if st.shards > 1 {
		for i, count := range numbers {
			numbers[i] = count*st.shards + shardOf(call.Shard, st.shards)
		}
	}
	return nil
}

func (st *segmentStrategy) exhausted(row Row) error {
	return fmt.Errorf("counter %q: %w: the tag %q has room for %d numbers",
		st.series.Counter(row), errs.ErrExhausted, st.series.spec.Tag, st.maxCount)
}

func (st *segmentStrategy) skip(ctx context.Context, call Call, numbers []int64) error {
	counts := numbers
	if st.shards > 1 {
		counts = make([]int64, len(numbers))
		for i, n := range numbers {
			counts[i] = n / st.shards
		}
	}
	counter, err := st.started(ctx, call)
	if err != nil {
		return err
	}
	return counter.Skip(ctx, counts...)
}

func (st *segmentStrategy) count(_ context.Context, _ Row, n int64) (int64, error) {
	return n / st.shards, nil
}

func (st *segmentStrategy) warm(ctx context.Context, call Call) error {
	if spec := st.series.spec; spec.PerCount > 0 || spec.Format.FromRow(numtext.CalendarSettings) {
		return nil // only a row can say which counter
	}
	if call.onlyIfNew && st.series.scoped {
		return nil // a period's counter is left to its first draw, as it is when that period begins
	}
	if call.onlyIfNew && st.biz.Started() {
		st.fitToColumn(st.biz, call)
		return nil
	}
	st.series.setTime(&call.Row)
	counter, err := st.started(ctx, call)
	if err != nil {
		return err
	}
	return counter.Warm(ctx)
}

// Reserved returns the highest number that this generator has reserved of row's counter.
// It is 0 before the first, and for any series but an unscrambled segment.
func (s *Series) Reserved(row Row) int64 {
	st, ok := s.strategy.(*segmentStrategy)
	if !ok || s.complete(&row) != nil {
		return 0
	}
	return st.highestNumber(st.counter(row).Highest())
}

// highestNumber returns the highest number that can be made of the counts up to count.
func (st *segmentStrategy) highestNumber(count int64) int64 {
	if count <= 0 {
		return 0
	}
	return min(count, st.maxCount)*st.shards + st.shards - 1
}

// Stored returns the highest number that any process has reserved of row's counter.
// It is 0 for a new counter, and for any series but an unscrambled segment.
func (s *Series) Stored(ctx context.Context, row Row) (int64, error) {
	st, ok := s.strategy.(*segmentStrategy)
	if err := s.complete(&row); err != nil || !ok || s.engine.Store == nil {
		return 0, err
	}
	count, err := s.engine.Segments.Stored(ctx, s.Counter(row))
	return st.highestNumber(count), err
}

// Raise keeps this generator from issuing any number up to highest for row's counter. The next
// reservation stores that. It does nothing for any series but an unscrambled segment.
func (s *Series) Raise(row Row, highest int64) {
	if st, ok := s.strategy.(*segmentStrategy); ok && highest > 0 && s.complete(&row) == nil {
		st.counter(row).RaiseFloor(min(highest/st.shards, store.MaxID) + 1)
	}
}
