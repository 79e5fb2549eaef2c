package series

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/numtext"
)

// Value is a row's value of one field that a tag names. Write an integer in decimal,
// a boolean as "true" or "false" and a UUID in lower case with hyphens, as the
// ORM adapters do: in a tag's per, each Value has a counter of its own.
type Value struct {
	Text string
	Null bool
}

// Row is what a number depends on. The zero Row suits a tag with no per and no shard.
type Row struct {
	// Per has a value for each of the fields in the tag's per.
	Per []Value
	// Fields has a value for each of the other fields in the tag's format. Only texts need them.
	Fields []Value
	// At decides the period and the date in the text. It is read in the tag's zone or, if the
	// tag has none, in the zone that it carries. Zero means now, by the generator's clock and in UTC.
	At time.Time
	// Shard is the value of the field that the tag's shard names. It may be negative.
	Shard int64
	// Settings are the row's own, for a tag that takes its zone, reset or fiscal year from the row.
	Settings numtext.Settings
}

// Call is what one call of a [Series] is about.
type Call struct {
	Row
	// Caller is nil, or reads the tables if the call has to make a new counter.
	Caller Caller
	// Capacity is nil, or that of the column in which the numbers are stored.
	Capacity Capacity
	// onlyIfNew is set by [Series.Prepare].
	onlyIfNew bool
}

// Capacity tells which numbers a column has room for. A segment counter wastes fewer numbers of a narrow one.
type Capacity interface {
	// Holds tells whether there is room for row's number n, and so for all lower ones.
	Holds(row Row, n int64) bool
}

// Spec is a valid tag, as far as its numbers depend on it. Zero fields were not given.
type Spec struct {
	// Tag is the tag's text, for errors.
	Tag         string
	Biz         string
	Step, Start int64
	// Shards is a power of two.
	Shards int64
	// Scramble is the number of digits of numbers that look random.
	Scramble int
	// PerCount is the length of a Row's Per.
	PerCount int
	// Format has the text and the calendar.
	Format *numtext.Format
}

// Series issues the numbers that one [Spec] describes. It is safe for concurrent use.
type Series struct {
	engine   *Engine
	spec     Spec
	strategy strategy
	// ownTable is the function given to [Series.StartAbove], or nil.
	ownTable Caller
	// dated is set if a row's time matters, and scoped if a row chooses its counter.
	dated, scoped bool
	// direct is set for a tag that takes an engine's ids as they are.
	direct func(context.Context) (int64, error)
}

// strategy gets the numbers of a segment, scrambled, gapless or snowflake series. Its rows have been through
// [Series.complete].
type strategy interface {
	next(ctx context.Context, call Call) (int64, error)
	fill(ctx context.Context, call Call, numbers []int64) error
	skip(ctx context.Context, call Call, numbers []int64) error
	// count undoes what the strategy did to a counter's value to make n.
	count(ctx context.Context, row Row, n int64) (int64, error)
	warm(ctx context.Context, call Call) error
}

func (e *Engine) newSeries(spec Spec) *Series {
	resets := spec.Format.Resets()
	return &Series{engine: e, spec: spec, scoped: resets || spec.PerCount > 0, dated: resets || spec.Format.ShowsDate()}
}

// Engine returns what s shares with the other series of its generator.
func (s *Series) Engine() *Engine { return s.engine }

// Direct returns nil, or a function that does what Next does for a zero [Call]. Copying a Call would
// take several times as long as drawing a plain segment's id.
func (s *Series) Direct() func(context.Context) (int64, error) { return s.direct }

// Next returns a number for the call's row.
func (s *Series) Next(ctx context.Context, call Call) (int64, error) {
	if err := s.begin(&call); err != nil {
		return 0, err
	}
	return s.strategy.next(ctx, call)
}

// Fill sets every element of numbers to a new number for the call's row. After an error they are all 0.
func (s *Series) Fill(ctx context.Context, call Call, numbers []int64) error {
	err := s.begin(&call)
	if err == nil && len(numbers) > 0 {
		err = s.strategy.fill(ctx, call, numbers)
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

// Skip keeps numbers from being issued for the call's row.
func (s *Series) Skip(ctx context.Context, call Call, numbers ...int64) error {
	if err := s.begin(&call); err != nil || len(numbers) == 0 {
		return err
	}
	return s.strategy.skip(ctx, call, numbers)
}

// Warm does the store calls that the first number would wait for, as far as they need no row. It ignores the call's.
func (s *Series) Warm(ctx context.Context, call Call) error {
	return s.strategy.warm(ctx, Call{Caller: s.callerOr(call.Caller), Capacity: call.Capacity})
}

// Counter returns the name under which row's counter is stored, or "" for snowflakes.
func (s *Series) Counter(row Row) string {
	if !s.scoped {
		return s.spec.Biz
	}
	s.setTime(&row)
	calendar := s.formatOf(row).Calendar()
	if calendar.Reset == "" && s.spec.PerCount == 0 {
		return s.spec.Biz
	}
	return scopedCounterName(s.spec.Biz, calendar, row)
}

// Format returns the tag's format, in which the settings of a row have yet to be put.
func (s *Series) Format() *numtext.Format { return s.spec.Format }

// WithFormat returns a series on the same counters that writes other texts. format must have the calendar of s.
func (s *Series) WithFormat(format *numtext.Format) *Series {
	other := *s
	other.spec.Format = format
	other.dated = s.dated || format.ShowsDate() || format.FromRow(numtext.PatternSetting)
	return &other
}

// formatOf returns row's format. Bad settings count as none here: [Series.complete] refuses them before any draw.
func (s *Series) formatOf(row Row) *numtext.Format {
	format, _ := s.spec.Format.For(row.Settings)
	return cmp.Or(format, s.spec.Format)
}

// begin completes a call that may make a counter.
func (s *Series) begin(call *Call) error {
	call.Caller = s.callerOr(call.Caller)
	return s.complete(&call.Row)
}

// callerOr returns caller or, if that is nil, the table that was given to [Series.StartAbove].
func (s *Series) callerOr(caller Caller) Caller {
	if caller == nil {
		return s.ownTable
	}
	return caller
}

// complete gives row its time, and checks that it suits the tag.
func (s *Series) complete(row *Row) error {
	if len(row.Per) != s.spec.PerCount {
		return fmt.Errorf("%w: the tag %q needs %d values in Row.Per, not %d",
			errs.ErrInvalidRow, s.spec.Tag, s.spec.PerCount, len(row.Per))
	}
	format, err := s.spec.Format.For(row.Settings)
	if err != nil {
		return fmt.Errorf("%w: the tag %q takes settings from the row: %w", errs.ErrInvalidRow, s.spec.Tag, err)
	}
	if !s.dated {
		return nil
	}
	s.setTime(row)
	if year := format.Calendar().Year(row.At); year < 1 || year > 9999 {
		return fmt.Errorf("%w: its time is in the year %d, outside 1 to 9999", errs.ErrInvalidRow, year)
	}
	return nil
}

func (s *Series) setTime(row *Row) {
	switch {
	case !s.dated || !row.At.IsZero():
	case s.engine.Now != nil:
		row.At = s.engine.Now().UTC()
	default:
		row.At = time.Now().UTC()
	}
}
