package adapter

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"sync/atomic"

	"github.com/idgen/idgen/core"
)

// Sequence draws the ids of one field.
type Sequence struct {
	*Field
	source *Source
	biz    string
	// One of these is set.
	segment   *core.Segment
	snowflake *core.Snowflake

	warnAbove int64
	warned    atomic.Bool
}

// Sequence returns the ids for f. table is the model's own, and the default biz.
func (s *Source) Sequence(f *Field, table string) *Sequence {
	q := &Sequence{Field: f, source: s, warnAbove: math.MaxInt64}
	switch {
	case f.Tag.Reverse:
		q.snowflake = s.Generator.Snowflake(core.Reverse())
	case f.Tag.Strategy == core.StrategySnowflake:
		q.snowflake = s.Generator.Snowflake()
	default:
		opts := []core.SegmentOption{core.Start(f.Tag.Start)}
		if f.Tag.Step != 0 {
			opts = append(opts, core.Step(f.Tag.Step))
		}
		q.biz = cmp.Or(f.Tag.Biz, table)
		q.segment = s.Generator.Segment(q.biz, opts...)
		q.warnAbove = f.limit - f.limit/4
	}
	return q
}

// Warm gets ids into hand, so that the first create need not wait.
func (q *Sequence) Warm(ctx context.Context) error {
	if q.segment == nil {
		_, err := q.Next(ctx)
		return err
	}
	if err := q.segment.Warm(ctx); err != nil {
		return fmt.Errorf("%s: %w", q.Name, err)
	}
	return nil
}

// Next returns an id that fits the field.
func (q *Sequence) Next(ctx context.Context) (int64, error) {
	var one [1]int64
	err := q.Fill(ctx, one[:])
	return one[0], err
}

// Fill sets ids, which is not empty, to ids that fit the field.
func (q *Sequence) Fill(ctx context.Context, ids []int64) (err error) {
	switch {
	case q.source.closed.Load():
		err = core.ErrClosed
	case q.segment != nil:
		err = q.segment.Fill(ctx, ids)
	default:
		err = q.snowflake.Fill(ctx, ids)
	}
	switch last := ids[len(ids)-1]; {
	case err != nil:
		return fmt.Errorf("%s: %w", q.Name, err)
	case last > q.limit:
		return fmt.Errorf("%s: %w: id %d of biz %q does not fit %s; widen the field and its column", q.Name, core.ErrExhausted, last, q.biz, q.typ)
	case last > q.warnAbove && !q.warned.Swap(true):
		cmp.Or(q.source.Generator.Config().Logger, slog.Default()).Warn("idgen: a field has used three quarters of its ids; widen it and its column",
			"field", q.Name, "type", q.typ.String(), "biz", q.biz, "id", last, "limit", q.limit)
	}
	return nil
}
