package core

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// codec writes a number as the text of a string field, and reads it back.
type codec interface {
	// write needs row.At if the text shows a date.
	write(row Row, n int64) string
	// read also returns a time on the date that the text shows, or zero if it shows no year.
	read(text string) (n int64, at time.Time, err error)
	// like is [Series.Like].
	like(row Row) (before, after string)
	showsDate() bool
	// limit is the highest number whose text can be read back.
	limit() int64
}

func newCodec(t Tag) (codec, error) {
	if t.Pattern != "" {
		return newPatternCodec(t)
	}
	return newPrefixCodec(t), nil
}

func readText(c codec, text string) (int64, time.Time, error) {
	n, at, err := c.read(text)
	if err != nil {
		return 0, time.Time{}, fmt.Errorf("%w %.80q: %w", ErrInvalidID, text, err)
	}
	return n, at, nil
}

// textRoom is how long a text can be and still be built on the stack.
const textRoom = 96

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// prefixCodec writes a fixed text, which may be empty, and then the number.
type prefixCodec struct {
	prefix string
	digits numerals
}

func newPrefixCodec(t Tag) *prefixCodec { return &prefixCodec{t.Prefix, numeralsOf(t)} }

func (c *prefixCodec) write(_ Row, n int64) string {
	var room [textRoom]byte
	return string(c.digits.append(append(room[:0], c.prefix...), n))
}

func (c *prefixCodec) read(text string) (int64, time.Time, error) {
	if !strings.HasPrefix(text, c.prefix) {
		text = strings.TrimSpace(text)
	}
	if len(text) < len(c.prefix) || !strings.EqualFold(text[:len(c.prefix)], c.prefix) {
		return 0, time.Time{}, fmt.Errorf("it does not start with %q", c.prefix)
	}
	n, err := c.digits.parse(strings.TrimSpace(text[len(c.prefix):]))
	return n, time.Time{}, err
}

func (c *prefixCodec) like(Row) (before, after string) { return likeEscaper.Replace(c.prefix), "" }

func (*prefixCodec) showsDate() bool { return false }

func (*prefixCodec) limit() int64 { return math.MaxInt64 }
