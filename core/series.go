package core

import (
	"context"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/numtext"
)

// Value is a row's value of one field that a tag names. Write an integer in decimal,
// a boolean as "true" or "false" and a UUID in lower case with hyphens, as the
// ORM adapters do: in [Tag.Per], each Value has a counter of its own.
type Value struct {
	Text string
	Null bool
}

// Row is what a number depends on. The zero Row suits a tag with no per and no shard.
type Row struct {
	// Per has a value for each of [Tag.PerFields].
	Per []Value
	// Fields has a value for each of [Tag.FormatFields]. Only texts need them.
	Fields []Value
	// At decides the period and the date in the text. It is read in the tag's zone or, if the
	// tag has none, in the zone that it carries. Zero means now, by [Config.Now] and in UTC.
	At time.Time
	// Shard is the value of the field that [Tag.ShardBy] names. It may be negative.
	Shard int64
}

// Series issues the numbers that one [Tag] describes, and writes them as text.
// It is safe for concurrent use. The ORM adapters draw every value through one.
type Series struct {
	gen      *Generator
	tag      Tag
	strategy strategy
	format   *numtext.Format
	// ownTable is the function given to [Series.StartAbove], or nil.
	ownTable func(context.Context, Row) (int64, error)
	// perCount is the length of a Row's Per.
	perCount int
	// dated is set if a row's time matters, and scoped if a row chooses its counter.
	dated, scoped bool
	// direct is the Segment or Snowflake of a tag that takes its ids as they are, and
	// otherwise nil. It spares the commonest tags the cost of passing a Row along.
	direct interface {
		Next(ctx context.Context) (int64, error)
		Fill(ctx context.Context, ids []int64) error
	}
}

// strategy gets the numbers of one [Strategy]. Its rows have been through [Series.complete].
type strategy interface {
	next(ctx context.Context, row Row) (int64, error)
	fill(ctx context.Context, row Row, numbers []int64) error
	skip(ctx context.Context, row Row, numbers []int64) error
	// count undoes what the strategy did to a counter's value to make n.
	count(ctx context.Context, row Row, n int64) (int64, error)
	warm(ctx context.Context) error
}

// Series returns the numbers of tag, which needs a Biz unless it is a snowflake's.
// It does not call the store. Keep the result: making one costs more than a number does.
func (g *Generator) Series(tag Tag) (*Series, error) {
	err := tag.check()
	if err != nil {
		return nil, err
	}
	s := &Series{gen: g, tag: tag, perCount: len(tag.PerFields()), scoped: tag.Per != "" || tag.Reset != ""}
	if s.format, err = tag.format(); err != nil {
		return nil, err
	}
	s.dated = tag.Reset != "" || s.format.ShowsDate()
	if s.strategy, err = strategies[tag.Strategy].create(s); err != nil {
		return nil, err
	}
	return s, nil
}

// Next returns a number for row. A gapless series needs the row's transaction
// in ctx, from leafdao.WithTx.
func (s *Series) Next(ctx context.Context, row Row) (int64, error) {
	if s.direct != nil && len(row.Per) == 0 {
		return s.direct.Next(ctx)
	}
	if err := s.complete(&row); err != nil {
		return 0, err
	}
	return s.strategy.next(ctx, row)
}

// Fill sets every element of numbers to a new number of row's counter and
// shard. After an error they are all 0.
func (s *Series) Fill(ctx context.Context, row Row, numbers []int64) error {
	if s.direct != nil && len(row.Per) == 0 {
		return s.direct.Fill(ctx, numbers)
	}
	return s.fill(ctx, row, numbers)
}

func (s *Series) fill(ctx context.Context, row Row, numbers []int64) error {
	err := s.complete(&row)
	if err == nil && len(numbers) > 0 {
		err = s.strategy.fill(ctx, row, numbers)
	}
	if err != nil {
		clear(numbers)
	}
	return err
}

// Count returns the counter's value that the scrambled or sharded number n was
// made from. Any other number is its own count.
func (s *Series) Count(ctx context.Context, row Row, n int64) (int64, error) {
	if err := s.complete(&row); err != nil {
		return 0, err
	}
	return s.strategy.count(ctx, row, n)
}

// Skip keeps numbers that came from elsewhere, such as an import, from being
// issued for row's counter. A gapless counter is raised in the caller's
// transaction. A scrambled number is skipped only if it is in reserve: a foreign
// one stands for a random count, and raising the counter to that would use up
// half of all numbers. For snowflakes Skip does nothing.
func (s *Series) Skip(ctx context.Context, row Row, numbers ...int64) error {
	if err := s.complete(&row); err != nil || len(numbers) == 0 {
		return err
	}
	return s.strategy.skip(ctx, row, numbers)
}

// Warm does the store calls that the first number would otherwise wait for, as
// far as they do not depend on a row. Call it outside any transaction.
func (s *Series) Warm(ctx context.Context) error { return s.strategy.warm(ctx) }

// Counter returns the name under which row's counter is stored, or "" for
// snowflakes. A transaction that draws from several gapless counters cannot
// deadlock on them with another if both go in the order of these names.
func (s *Series) Counter(row Row) string {
	if !s.scoped {
		return s.tag.Biz
	}
	s.setTime(&row)
	return scopedCounterName(s.tag.Biz, s.format.Calendar(), row)
}

// complete gives row its time, and checks that it suits the tag.
func (s *Series) complete(row *Row) error {
	if len(row.Per) != s.perCount {
		return fmt.Errorf("%w: the tag %q needs %d values in Row.Per, not %d", ErrInvalidRow, s.tag, s.perCount, len(row.Per))
	}
	if !s.dated {
		return nil
	}
	s.setTime(row)
	if year := s.format.Calendar().Year(row.At); year < 1 || year > 9999 {
		return fmt.Errorf("%w: its time is in the year %d, outside 1 to 9999", ErrInvalidRow, year)
	}
	return nil
}

func (s *Series) setTime(row *Row) {
	switch {
	case !s.dated || !row.At.IsZero():
	case s.gen.cfg.Now != nil:
		row.At = s.gen.cfg.Now().UTC()
	default:
		row.At = time.Now().UTC()
	}
}
