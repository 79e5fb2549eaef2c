package enthook

import (
	"database/sql/driver"
	"hash/maphash"
	"reflect"
	"strconv"

	"github.com/idgen/idgen/internal/model/tagged"
)

// scalar is the integer or string in a tagged column, whatever its Go type. Unlike
// an [tagged.Value] it may be one that idgen could not draw, such as a negative key.
type scalar struct {
	// number holds an unsigned integer's bits, as ent does.
	number int64
	text   string
}

func scalarOf(field reflect.Value) scalar {
	switch v := tagged.Scalar(field); {
	case v.CanInt():
		return scalar{number: v.Int()}
	case v.CanUint():
		return scalar{number: int64(v.Uint())}
	case v.Kind() == reflect.String:
		return scalar{text: v.String()}
	}
	return scalar{}
}

func scalarOfValue(v tagged.Value) scalar {
	if v.Text != "" {
		return scalar{text: v.Text}
	}
	return scalar{number: v.Number}
}

// scanned reads what the database returned for the field.
func (f *taggedField) scanned(v driver.Value) scalar {
	if bytes, ok := v.([]byte); ok {
		v = string(bytes)
	}
	s := scalarOf(reflect.ValueOf(v))
	switch {
	case f.IsText() && s.text == "":
		return scalar{text: strconv.FormatInt(s.number, 10)}
	case f.IsText() || s.text == "":
		return s
	}
	if unsigned, err := strconv.ParseUint(s.text, 10, 64); err == nil {
		return scalar{number: int64(unsigned)}
	}
	signed, _ := strconv.ParseInt(s.text, 10, 64) // any other text is no key that ent could read
	return scalar{number: signed}
}

// driverValue returns s as a database would.
func (s scalar) driverValue() driver.Value {
	if s.text != "" {
		return s.text
	}
	return s.number
}

// store writes s to a settable field of a tagged column's type.
func (s scalar) store(field reflect.Value) { tagged.Value{Number: s.number, Text: s.text}.Store(field) }

// above tells whether s needs a wider column than other.
func (s scalar) above(other scalar) bool {
	return s.number > other.number || len(s.text) > len(other.text)
}

var hashSeed = maphash.MakeSeed()

// hash is a map key for s. Maps are quickest with integer keys, and every row of a bulk goes through one.
func (s scalar) hash() int64 {
	if s.text != "" {
		return int64(maphash.String(hashSeed, s.text))
	}
	return s.number
}
