package core

import (
	"context"
	"fmt"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/series"
)

// Value is a row's value of one field that a tag names. It is a
//
//	struct {
//		Text string
//		Null bool
//	}
//
// Write an integer in decimal, a boolean as "true" or "false" and a UUID in lower case with hyphens, as the
// ORM adapters do: in [Tag.Per], each Value has a counter of its own.
type Value = series.Value

// Row is what a number depends on. The zero Row suits a tag with no per and no shard. It is a
//
//	struct {
//		Per      []Value   // one for each of Tag.PerFields
//		Fields   []Value   // one for each of Tag.FormatFields; only texts need them
//		At       time.Time // decides the period, and the date in the text
//		Shard    int64     // the value of the field that Tag.ShardBy names; it may be negative
//		Settings Settings  // for a tag with zone=@Field, reset=@Field or fiscal=@Field
//	}
//
// At is read in the tag's zone or, if the tag has none, in the zone that it carries. Zero means now, by
// [Config.Now] and in UTC.
type Row = series.Row

// MaxGapless is the highest gapless number.
const MaxGapless = store.MaxGapless

// Series issues the numbers that one [Tag] describes, and writes them as text.
// It is safe for concurrent use. The ORM adapters draw every value through one.
type Series series.Series

// engine returns s as package series has it. The ORM adapters convert it likewise, for the methods that only they need.
func (s *Series) engine() *series.Series { return (*series.Series)(s) }

// Series returns the numbers of tag, which needs a Biz unless it is a snowflake's.
// It does not call the store. Keep the result: making one costs more than a number does.
func (g *Generator) Series(tag Tag) (*Series, error) {
	if err := tag.check(); err != nil {
		return nil, err
	}
	format, err := tag.format()
	if err != nil {
		return nil, err
	}
	spec := series.Spec{
		Tag: tag.String(), Biz: tag.Biz, Step: tag.Step, Start: tag.Start, Shards: tag.Shards, Scramble: tag.Scramble,
		PerCount: len(tag.PerFields()), Format: format,
	}
	var s *series.Series
	switch tag.Strategy {
	case StrategySegment:
		s, err = g.series.NewSegment(spec, g.Segment(tag.Biz).counter)
	case StrategyGapless:
		s, err = g.series.NewGapless(spec)
	default:
		if err := g.cfg.Layout.engine().CheckShard(max(tag.Shards, 1), 0); err != nil {
			return nil, fmt.Errorf("%w %q: %w", ErrInvalidTag, tag, err)
		}
		s = g.series.NewSnowflake(spec, &g.Snowflake(SnowflakeOption{reverse: tag.Reverse}).stream)
	}
	return (*Series)(s), err
}

// StartAbove returns a copy of s whose new counters start above what highest returns: the highest
// number that your table has in row's scope, or 0. highest is called when the store does not have the
// counter yet, on the caller's goroutine and context. Snowflakes ignore it, and for scrambled numbers,
// which have no order, only its error counts.
func (s *Series) StartAbove(highest func(ctx context.Context, row Row) (int64, error)) *Series {
	return (*Series)(s.engine().StartAbove(highest))
}

// Next returns a number for row. A gapless series needs the row's transaction
// in ctx, from leafdao.WithTx.
func (s *Series) Next(ctx context.Context, row Row) (int64, error) {
	if next := s.engine().Direct(); next != nil && len(row.Per) == 0 {
		return next(ctx)
	}
	return s.engine().Next(ctx, series.Call{Row: row})
}

// NextText returns the text of a new number. Its date and its counter come from one instant.
func (s *Series) NextText(ctx context.Context, row Row) (string, error) {
	return s.engine().NextText(ctx, series.Call{Row: row})
}

// Fill sets every element of numbers to a new number of row's counter and
// shard. After an error they are all 0.
func (s *Series) Fill(ctx context.Context, row Row, numbers []int64) error {
	return s.engine().Fill(ctx, series.Call{Row: row}, numbers)
}

// Skip keeps numbers that came from elsewhere, such as an import, from being
// issued for row's counter. A gapless counter is raised in the caller's
// transaction. A scrambled number is skipped only if it is in reserve: a foreign
// one stands for a random count, and raising the counter to that would use up
// half of all numbers. For snowflakes Skip does nothing.
func (s *Series) Skip(ctx context.Context, row Row, numbers ...int64) error {
	return s.engine().Skip(ctx, series.Call{Row: row}, numbers...)
}

// Warm does the store calls that the first number would otherwise wait for, as
// far as they do not depend on a row. Call it outside any transaction.
func (s *Series) Warm(ctx context.Context) error { return s.engine().Warm(ctx, series.Call{}) }

// GiveBack undoes the latest draw, the numbers first through last, from row's gapless
// counter. Call it in the same transaction, if the INSERT failed and the transaction may
// still commit. It is safe after a failure that ended the transaction. If it fails, roll back.
// For a series that is not gapless it does nothing.
func (s *Series) GiveBack(ctx context.Context, row Row, first, last int64) error {
	return s.engine().GiveBack(ctx, row, first, last)
}

// Peek returns the text that row would get now from a gapless series. It draws,
// writes and locks nothing, so another caller may take that number first.
func (s *Series) Peek(ctx context.Context, row Row) (string, error) {
	return s.engine().Peek(ctx, series.Call{Row: row})
}

// SetNext makes n the next number of row's gapless counter, in the transaction in ctx.
//
// Once it has locked the counter, it refuses with [ErrNumberChange] if a stored row has n or more. It learns that
// from the ORM models that use this generator, and from the function given to [Series.StartAbove], which
// must then see the latest committed rows. With neither, it only raises a counter.
func (s *Series) SetNext(ctx context.Context, row Row, n int64) error {
	return s.engine().SetNext(ctx, series.Call{Row: row}, n)
}

// Count returns the counter's value that the scrambled or sharded number n was
// made from. Any other number is its own count.
func (s *Series) Count(ctx context.Context, row Row, n int64) (int64, error) {
	return s.engine().Count(ctx, row, n)
}

// Counter returns the name under which row's counter is stored, or "" for
// snowflakes. A transaction that draws from several gapless counters cannot
// deadlock on them with another if both go in the order of these names.
func (s *Series) Counter(row Row) string { return s.engine().Counter(row) }

// Text writes n as a string field holds it. If the format has a date, give the
// same row.At as when n was drawn: midnight may have passed since.
func (s *Series) Text(row Row, n int64) string { return s.engine().Text(row, n) }

// Parse reads as [Tag.Parse] does, and also returns what the text tells of its row. row.At is a time on the text's
// date, or zero if it shows no year. row.Per and row.Fields have the values that the text shows; the others are empty.
func (s *Series) Parse(text string) (n int64, row Row, err error) { return s.engine().Parse(text) }
