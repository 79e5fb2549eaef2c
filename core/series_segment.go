package core

import (
	"context"
	"fmt"

	"github.com/idgen/idgen/internal/engine/segment"
)

// firstScopedStep keeps the gaps of a quiet tenant small. The segments of a busy one grow.
const firstScopedStep = 10

// segmentStrategy makes the number count*shards + shard from each count that a
// [Segment] issues. All shards share the counter, so the numbers rise.
type segmentStrategy struct {
	series *Series
	// biz is the series' one counter, unless each scope has its own.
	biz     *segment.Counter
	options []SegmentOption
	shards  int64 // 1 without the option shard
	// maxCount is the last count whose number an int64 and the text can hold.
	maxCount int64
}

func newSegmentStrategy(s *Series) (strategy, error) {
	tag := s.tag
	if err := checkBiz(tag.Biz); err != nil {
		return nil, err
	}
	st := &segmentStrategy{series: s, biz: s.gen.Segment(tag.Biz).counter, shards: max(tag.Shards, 1)}
	st.maxCount = (s.format.Limit() - (st.shards - 1)) / st.shards
	if tag.Start != 0 {
		st.options = append(st.options, Start((tag.Start-1)/st.shards+1))
	}
	if tag.Step != 0 {
		st.options = append(st.options, Step(tag.Step))
	} else if s.scoped {
		st.options = append(st.options, Step(firstScopedStep))
	}
	if !s.scoped {
		applyOptions(st.biz, st.options)
	}
	if tag.Scramble != 0 {
		return newScrambleStrategy(st)
	}
	if !s.scoped && !s.dated && st.shards == 1 {
		s.direct = plainSegment{st}
	}
	return st, nil
}

// counter returns row's counter, for one call only: a scope's may leave memory.
func (st *segmentStrategy) counter(row Row) *segment.Counter {
	if !st.series.scoped {
		return st.biz
	}
	counter := st.biz.Scope(st.series.Counter(row))
	applyOptions(counter, st.options)
	return counter
}

// started returns row's counter, once it stands above its tables.
func (st *segmentStrategy) started(ctx context.Context, row Row) (*segment.Counter, error) {
	s, counter := st.series, st.counter(row)
	if counter.Started() || !s.knowsTables() {
		return counter, nil
	}
	return counter, counter.StartAbove(ctx, func() (int64, error) {
		highest, err := s.highestInTables(ctx, row)
		if s.tag.Scramble == 0 {
			return highest / st.shards, err
		}
		if err != nil {
			// The rows may be those of a rival who has made the counter meanwhile.
			if stored, _ := s.gen.segmentEngine.Stored(ctx, s.Counter(row)); stored > 0 {
				return 0, nil
			}
		}
		return 0, err
	})
}

// plainSegment is a segmentStrategy whose numbers are its one counter's ids as they are.
type plainSegment struct{ *segmentStrategy }

func (p plainSegment) Next(ctx context.Context) (int64, error) {
	if p.biz.Started() || !p.series.knowsTables() {
		return p.biz.Next(ctx)
	}
	return p.next(ctx, Row{})
}

func (p plainSegment) Fill(ctx context.Context, ids []int64) error {
	return p.series.fill(ctx, Row{}, ids)
}

func (st *segmentStrategy) next(ctx context.Context, row Row) (int64, error) {
	counter, err := st.started(ctx, row)
	if err != nil {
		return 0, err
	}
	count, err := counter.Next(ctx)
	switch {
	case err != nil:
		return 0, err
	case count > st.maxCount:
		return 0, st.exhausted(row)
	}
	return count*st.shards + shardOf(row.Shard, st.shards), nil
}

func (st *segmentStrategy) fill(ctx context.Context, row Row, numbers []int64) error {
	counter, err := st.started(ctx, row)
	if err != nil {
		return err
	}
	if err := counter.Fill(ctx, numbers); err != nil {
		return err
	}
	if numbers[len(numbers)-1] > st.maxCount {
		return st.exhausted(row)
	}
	if st.shards > 1 {
		for i, count := range numbers {
			numbers[i] = count*st.shards + shardOf(row.Shard, st.shards)
		}
	}
	return nil
}

func (st *segmentStrategy) exhausted(row Row) error {
	return fmt.Errorf("counter %q: %w: the tag %q has room for %d numbers",
		st.series.Counter(row), ErrExhausted, st.series.tag, st.maxCount)
}

func (st *segmentStrategy) skip(ctx context.Context, row Row, numbers []int64) error {
	counts := numbers
	if st.shards > 1 {
		counts = make([]int64, len(numbers))
		for i, n := range numbers {
			counts[i] = n / st.shards
		}
	}
	counter, err := st.started(ctx, row)
	if err != nil {
		return err
	}
	return counter.Skip(ctx, counts...)
}

func (st *segmentStrategy) count(_ context.Context, _ Row, n int64) (int64, error) {
	return n / st.shards, nil
}

func (st *segmentStrategy) warm(ctx context.Context) error {
	var row Row
	if st.series.perCount > 0 {
		return nil // only a row can say which counter
	}
	st.series.setTime(&row)
	counter, err := st.started(ctx, row)
	if err != nil {
		return err
	}
	return counter.Warm(ctx)
}

func (s *Series) reserved(row Row) int64 {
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

func (s *Series) stored(ctx context.Context, row Row) (int64, error) {
	st, ok := s.strategy.(*segmentStrategy)
	if err := s.complete(&row); err != nil || !ok {
		return 0, err
	}
	if s.gen.segmentEngine.Read == nil {
		return 0, fmt.Errorf("%w: %T is not a core.CounterReader", ErrUnsupported, s.gen.store)
	}
	count, err := s.gen.segmentEngine.Stored(ctx, s.Counter(row))
	return st.highestNumber(count), err
}

func (s *Series) raise(row Row, highest int64) {
	if st, ok := s.strategy.(*segmentStrategy); ok && highest > 0 && s.complete(&row) == nil {
		st.counter(row).RaiseFloor(min(highest/st.shards, maxSegmentID) + 1)
	}
}
