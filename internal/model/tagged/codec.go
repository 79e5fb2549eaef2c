package tagged

import (
	"cmp"
	"reflect"
	"strconv"
	"strings"

	"github.com/idgen/idgen/core"
)

// IsText tells whether the field is a string.
func (f *Field) IsText() bool { return f.scalar.Kind() == reflect.String }

// ScalarType is the field's integer or string type, with no pointer or sql.Null around it.
func (f *Field) ScalarType() reflect.Type { return f.scalar }

// Encode returns the value that stands for number in row.
func (f *Field) Encode(row core.Row, number int64) Value {
	if f.IsText() {
		return Value{number, f.Series.Text(row, number)}
	}
	return Value{Number: number}
}

// Decode returns the number in a value that idgen may not have written, or 0 if no draw could give that value.
// A text that shows a date corrects row.At.
func (f *Field) Decode(field reflect.Value, row *core.Row) int64 {
	switch scalar := Scalar(field); {
	case scalar.CanInt():
		return max(scalar.Int(), 0)
	case scalar.CanUint():
		return max(int64(scalar.Uint()), 0)
	case scalar.CanFloat(): // in a map that was read from JSON
		return max(int64(scalar.Float()), 0)
	case scalar.Kind() == reflect.String:
		return f.DecodeText(scalar.String(), row)
	}
	return 0
}

// DecodeText is [Field.Decode] for a value that is given as text. It is the one reader of adoption, imports and audits,
// so that a text which moves a counter in one of them counts in the others too.
func (f *Field) DecodeText(text string, row *core.Row) int64 {
	text = strings.TrimRight(text, " ") // a CHAR column pads it
	if !f.IsText() {
		number, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return 0
		}
		return max(number, 0)
	}
	// The padding that snowflakes get by default must not be demanded of the texts that were stored without it.
	number, shown, ok := cmp.Or(f.unpadded, f.Series).ReadStored(text, *row)
	if !ok {
		return 0
	}
	row.At = shown.At
	return number
}
