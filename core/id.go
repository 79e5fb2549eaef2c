package core

import (
	"bytes"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// ID is an int64 that JSON writes as a string, since JavaScript rounds numbers
// above 2^53. It reads JSON strings, and numbers below that. It is a BIGINT in SQL.
//
// It has no MarshalBinary, since encoding/gob would use that, and could then not
// read what it wrote before.
type ID int64

// ParseID reads a decimal id. Spaces around it are ignored.
func ParseID(text string) (ID, error) {
	digits := strings.TrimSpace(text)
	n, err := strconv.ParseInt(digits, 10, 64)
	if err == nil {
		return ID(n), nil
	}
	problem := "it is not a decimal integer"
	if _, floatErr := strconv.ParseFloat(digits, 64); floatErr == nil && strings.ContainsAny(digits, ".eE") {
		problem = "it is a floating-point number, so its last digits may have been rounded away; " +
			"take the id from its source as text"
	} else if errors.Is(err, strconv.ErrRange) {
		problem = "it does not fit a signed 64-bit integer"
	}
	return 0, fmt.Errorf("%w %.64q: %s", ErrInvalidID, text, problem)
}

// String returns the id in decimal.
func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// MarshalText writes the id in decimal.
func (id ID) MarshalText() ([]byte, error) { return strconv.AppendInt(nil, int64(id), 10), nil }

// UnmarshalText reads as [ParseID] does, but blank text, as from a form's empty field, is 0.
func (id *ID) UnmarshalText(text []byte) error {
	if len(bytes.TrimSpace(text)) == 0 {
		*id = 0
		return nil
	}
	return id.parse(string(text))
}

func (id *ID) parse(text string) error {
	n, err := ParseID(text)
	if err == nil {
		*id = n
	}
	return err
}

// MarshalJSON writes the id as a string.
func (id ID) MarshalJSON() ([]byte, error) {
	return append(strconv.AppendInt(append(make([]byte, 0, 22), '"'), int64(id), 10), '"'), nil
}

// maxSafeInteger is the highest number that JavaScript does not round another to.
const maxSafeInteger = 1<<53 - 1

// UnmarshalJSON reads a string, or an integer below 2^53: a higher one may have been
// rounded to another row's id. "" is 0, and null changes nothing.
func (id *ID) UnmarshalJSON(data []byte) error {
	text := strings.TrimSpace(string(data))
	if text == "null" {
		return nil
	}
	if !strings.HasPrefix(text, `"`) {
		if n, _ := ParseID(text); n > maxSafeInteger || n < -maxSafeInteger {
			return fmt.Errorf("%w %d: JavaScript rounds a JSON number of this size; send the id as a string. If it was one, "+
				`encoding/json has removed the quotes: take ",string" out of the field's json tag`, ErrInvalidID, n)
		}
		return id.parse(text)
	}
	if err := json.Unmarshal(data, &text); err != nil {
		return fmt.Errorf("%w: %w", ErrInvalidID, err)
	}
	return id.UnmarshalText([]byte(text))
}

// Value implements [driver.Valuer].
func (id ID) Value() (driver.Value, error) { return int64(id), nil }

// Scan implements sql.Scanner. NULL gives 0.
func (id *ID) Scan(src any) error {
	switch v := src.(type) {
	case nil:
		*id = 0
	case ID:
		*id = v
	case *ID: // as ent passes it after a bulk create
		if v == nil {
			return id.Scan(nil)
		}
		*id = *v
	case int:
		*id = ID(v)
	case int64:
		*id = ID(v)
	case uint64:
		if v > math.MaxInt64 {
			return fmt.Errorf("%w %d: it does not fit a signed 64-bit integer", ErrInvalidID, v)
		}
		*id = ID(v)
	case []byte:
		return id.parse(string(v))
	case string:
		return id.parse(v)
	default:
		return fmt.Errorf("%w: cannot scan a %T", ErrInvalidID, src)
	}
	return nil
}
