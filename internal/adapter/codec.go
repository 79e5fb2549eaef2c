package adapter

import (
	"math"
	"reflect"
	"strconv"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
)

// codec turns a number into the value of a field, and back.
type codec struct {
	series *core.Series
	// scalar is the integer or string inside the field's pointers and sql.Null types.
	scalar reflect.Type
	// limit is the highest number that the field holds.
	limit int64
	text  bool
}

// newCodec checks that c's type can hold the numbers of its tag.
func newCodec(c *tagged.Column, layout core.Layout) (codec, error) {
	made := codec{scalar: tagged.ScalarType(c.Type), limit: math.MaxInt64}
	made.text = made.scalar.Kind() == reflect.String
	if made.text {
		return made, nil
	}
	made.limit = tagged.IntegerLimit(made.scalar)
	switch tag := c.Tag; {
	case made.limit == 0:
		return made, c.Invalid("a %s cannot hold an id; use an integer or a string", c.Type)
	case tag.Prefix != "" || tag.Width != 0 || tag.Pattern != "" || tag.Base != 0:
		return made, c.Invalid("prefix, width, format and base need a string, not %s", c.Type)
	case made.limit < leastLimit(tag, layout):
		return made, c.Invalid("%s cannot hold %s; use int64", c.Type, describeNumbers(tag, layout))
	}
	return made, nil
}

// leastLimit returns the highest number that a field or column must hold to be of any use for tag.
func leastLimit(tag core.Tag, layout core.Layout) int64 {
	switch {
	case tag.Strategy == core.StrategySnowflake:
		return 1<<layoutBits(layout) - 1
	case tag.Scramble != 0:
		return powerOfTen(tag.Scramble) - 1
	}
	return max(tag.Start, tag.Shards, 1)
}

func describeNumbers(tag core.Tag, layout core.Layout) string {
	switch {
	case tag.Strategy == core.StrategySnowflake:
		return "a snowflake of " + strconv.Itoa(layoutBits(layout)) + " bits"
	case tag.Scramble != 0:
		return "a number of " + strconv.Itoa(tag.Scramble) + " digits"
	}
	return "the numbers from " + strconv.FormatInt(leastLimit(tag, layout), 10) + " on"
}

func layoutBits(l core.Layout) int { return l.TimeBits + l.WorkerBits + l.SequenceBits }

// powerOfTen saturates at the highest int64.
func powerOfTen(exponent int) int64 {
	if exponent > 18 {
		return math.MaxInt64
	}
	return int64(math.Pow10(exponent))
}

// IsText tells whether the field is a string.
func (c *codec) IsText() bool { return c.text }

// ScalarType is the field's integer or string type, with no pointer or sql.Null around it.
func (c *codec) ScalarType() reflect.Type { return c.scalar }

func (c *codec) encode(row core.Row, number int64) tagged.Value {
	if c.IsText() {
		return tagged.Value{Number: number, Text: c.series.Text(row, number)}
	}
	return tagged.Value{Number: number}
}

// decode returns the number in a value that idgen may not have written, or 0 if no
// draw could give that value. A text that tells its own date corrects row.At.
func (c *codec) decode(field reflect.Value, row *core.Row) int64 {
	switch scalar := tagged.Scalar(field); {
	case scalar.CanInt():
		return max(scalar.Int(), 0)
	case scalar.CanUint():
		return max(int64(scalar.Uint()), 0)
	case scalar.CanFloat(): // in a map that was read from JSON
		return max(int64(scalar.Float()), 0)
	case scalar.Kind() == reflect.String:
		return c.decodeText(scalar.String(), row)
	}
	return 0
}

func (c *codec) decodeText(text string, row *core.Row) int64 {
	if !c.IsText() {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return 0
		}
		return max(number, 0)
	}
	number, told, err := c.series.Parse(text)
	if err != nil {
		return 0
	}
	if !told.At.IsZero() {
		row.At = told.At
	}
	return number
}
