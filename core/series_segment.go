package core

import (
	"context"
	"fmt"
)

// firstScopedStep keeps the gaps of a quiet tenant small. The segments of a busy one grow.
const firstScopedStep = 10

// segmentDrawer makes the number count*shards + shard from each count that a
// [Segment] issues. All shards share the counter, so the numbers rise.
type segmentDrawer struct {
	series *Series
	// plain is the series' one counter, or nil if each scope has its own.
	plain   *Segment
	options []SegmentOption
	shards  int64 // 1 without the option shard
	// maxCount is the last count whose number an int64 and the text can hold.
	maxCount int64
}

func newSegmentDrawer(s *Series) (drawer, error) {
	tag := s.tag
	if err := checkBiz(tag.Biz); err != nil {
		return nil, err
	}
	d := &segmentDrawer{series: s, shards: max(tag.Shards, 1)}
	d.maxCount = (s.format.Limit() - (d.shards - 1)) / d.shards
	if tag.Start != 0 {
		d.options = append(d.options, Start((tag.Start-1)/d.shards+1))
	}
	if tag.Step != 0 {
		d.options = append(d.options, Step(tag.Step))
	} else if s.scoped {
		d.options = append(d.options, Step(firstScopedStep))
	}
	if !s.scoped {
		d.plain = s.gen.Segment(tag.Biz, d.options...)
	}
	if tag.Scramble != 0 {
		return newScrambleDrawer(d)
	}
	if !s.scoped && !s.dated && d.shards == 1 {
		s.direct = plainSegment{d}
	}
	return d, nil
}

// segment returns row's counter, for one call only: a scope's may leave memory.
func (d *segmentDrawer) segment(row Row) *Segment {
	if d.plain != nil {
		return d.plain
	}
	return d.series.gen.scopedSegment(d.series.tag.Biz, d.series.Counter(row), d.options...)
}

// started returns row's counter, once it stands above its tables.
func (d *segmentDrawer) started(ctx context.Context, row Row) (*Segment, error) {
	segment := d.segment(row)
	if segment.started.Load() || !d.series.knowsTables() {
		return segment, nil
	}
	return segment, segment.named(segment.startAbove(ctx, func() (int64, error) {
		highest, err := d.series.highestInTables(ctx, row)
		if d.series.tag.Scramble == 0 {
			return highest / d.shards, err
		}
		if err != nil {
			// The rows may be those of a rival who has made the counter meanwhile.
			if stored, _ := d.series.gen.readCounter(ctx, segment.counter); stored > 0 {
				return 0, nil
			}
		}
		return 0, err
	}))
}

// plainSegment is a segmentDrawer whose numbers are its one counter's ids as they are.
type plainSegment struct{ *segmentDrawer }

func (p plainSegment) Next(ctx context.Context) (int64, error) {
	if p.plain.started.Load() || !p.series.knowsTables() {
		return p.plain.Next(ctx)
	}
	return p.next(ctx, Row{})
}

func (p plainSegment) Fill(ctx context.Context, ids []int64) error {
	return p.series.fill(ctx, Row{}, ids)
}

func (d *segmentDrawer) next(ctx context.Context, row Row) (int64, error) {
	segment, err := d.started(ctx, row)
	if err != nil {
		return 0, err
	}
	count, err := segment.Next(ctx)
	switch {
	case err != nil:
		return 0, err
	case count > d.maxCount:
		return 0, d.exhausted(row)
	}
	return count*d.shards + shardOf(row.Shard, d.shards), nil
}

func (d *segmentDrawer) fill(ctx context.Context, row Row, numbers []int64) error {
	segment, err := d.started(ctx, row)
	if err != nil {
		return err
	}
	if err := segment.Fill(ctx, numbers); err != nil {
		return err
	}
	if numbers[len(numbers)-1] > d.maxCount {
		return d.exhausted(row)
	}
	if d.shards > 1 {
		for i, count := range numbers {
			numbers[i] = count*d.shards + shardOf(row.Shard, d.shards)
		}
	}
	return nil
}

func (d *segmentDrawer) exhausted(row Row) error {
	return fmt.Errorf("counter %q: %w: the tag %q has room for %d numbers", d.series.Counter(row), ErrExhausted, d.series.tag, d.maxCount)
}

func (d *segmentDrawer) skip(ctx context.Context, row Row, numbers []int64) error {
	counts := numbers
	if d.shards > 1 {
		counts = make([]int64, len(numbers))
		for i, n := range numbers {
			counts[i] = n / d.shards
		}
	}
	segment, err := d.started(ctx, row)
	if err != nil {
		return err
	}
	return segment.Skip(ctx, counts...)
}

func (d *segmentDrawer) count(_ context.Context, _ Row, n int64) (int64, error) {
	return n / d.shards, nil
}

func (d *segmentDrawer) warm(ctx context.Context) error {
	var row Row
	if d.series.perCount > 0 {
		return nil // only a row can say which counter
	}
	d.series.setTime(&row)
	segment, err := d.started(ctx, row)
	if err != nil {
		return err
	}
	return segment.Warm(ctx)
}

// Highest returns the highest number that this generator has reserved of row's
// counter. It is 0 before the first, and for any series but an unscrambled segment.
func (s *Series) Highest(row Row) int64 {
	d, ok := s.drawer.(*segmentDrawer)
	if !ok || s.complete(&row) != nil {
		return 0
	}
	return d.highestNumber(d.segment(row).highest())
}

// highestNumber returns the highest number that can be made of the counts up to count.
func (d *segmentDrawer) highestNumber(count int64) int64 {
	if count <= 0 {
		return 0
	}
	return min(count, d.maxCount)*d.shards + d.shards - 1
}

func (s *Series) stored(ctx context.Context, row Row) (int64, error) {
	d, ok := s.drawer.(*segmentDrawer)
	if err := s.complete(&row); err != nil || !ok {
		return 0, err
	}
	if s.gen.reader == nil {
		return 0, fmt.Errorf("%w: %T is not a core.CounterReader", ErrUnsupported, s.gen.store)
	}
	count, err := s.gen.readCounter(ctx, s.Counter(row))
	return d.highestNumber(count), err
}

func (s *Series) raise(row Row, highest int64) {
	if d, ok := s.drawer.(*segmentDrawer); ok && highest > 0 && s.complete(&row) == nil {
		d.segment(row).apply([]SegmentOption{Start(min(highest/d.shards, maxSegmentID) + 1)})
	}
}

// Collided records in [Stats] that a number drawn for row was already in its
// table. Unless highest is 0, no number up to it is issued for that counter from
// now on; this has no meaning for snowflakes and scrambled numbers.
func (s *Series) Collided(ctx context.Context, row Row, highest int64) error {
	s.gen.collisions.Add(1)
	if err := s.complete(&row); err != nil || highest <= 0 {
		return err
	}
	switch d := s.drawer.(type) {
	case *segmentDrawer:
		d.segment(row).apply([]SegmentOption{Start(min(highest/d.shards, maxSegmentID) + 1)})
	case *gaplessDrawer:
		return d.skip(ctx, row, []int64{highest})
	}
	return nil
}
