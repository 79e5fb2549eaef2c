package audit

import (
	"encoding/binary"
	"regexp"
	"strings"

	"github.com/idgen/idgen/core"
)

// maxStems bounds a stemCache, which starts afresh when it is full.
const maxStems = 1 << 16

// numberApart matches a format in which {n} is a whole run of digits, and only whole runs follow it.
var numberApart = regexp.MustCompile(`(?:^|[^0-9}])\{n\}((?:[^0-9{}]+\{(?:yy|MM|dd)+\})*[^0-9{}]*)$`)

// stemCache spares most rows the reading of their text, which costs twice as much as fetching it. A stem is a text
// without its number, such as "INV-2027-". Rows with one stem and the same per values have the same counter.
type stemCache struct {
	// runsAfter is how many runs of digits follow the number's.
	runsAfter int
	counters  map[string]string
	// key is that of the latest look-up. It is empty if that text had no number to take out.
	key []byte
}

// newStemCache returns nil unless the tag's numbers can be found by counting runs of digits from the end.
func newStemCache(tag core.Tag) *stemCache {
	format := tag.Pattern
	if format == "" {
		format = tag.Prefix + "{n}"
	}
	match := numberApart.FindStringSubmatch(format)
	if match == nil || tag.Base != 0 || strings.Contains(strings.ToLower(format), "check") {
		return nil
	}
	return &stemCache{runsAfter: strings.Count(match[1], "{"), counters: map[string]string{}}
}

// lookUp returns 0 unless the stem of text is known for these per values.
func (c *stemCache) lookUp(text []byte, per []cell) (n int64, counter string) {
	start, end := len(text), 0
	for range c.runsAfter + 1 {
		start, end = lastDigits(text[:start])
	}
	c.key = c.key[:0]
	if start == end || end-start > 18 { // more digits may overflow
		return 0, ""
	}
	c.key = appendPart(appendPart(c.key, text[:start], false), text[end:], false)
	for i := range per {
		c.key = appendPart(c.key, per[i].text, per[i].null)
	}
	counter, known := c.counters[string(c.key)]
	if !known {
		return 0, ""
	}
	for _, digit := range text[start:end] {
		n = 10*n + int64(digit-'0')
	}
	return n, counter
}

// remember takes the counter of the text that was last looked up, once that has been read in full.
func (c *stemCache) remember(counter string) {
	if len(c.counters) == maxStems {
		clear(c.counters)
	}
	if len(c.key) > 0 {
		c.counters[string(c.key)] = counter
	}
}

// appendPart puts a length before the text, so that different parts never make the same key.
func appendPart(key, text []byte, null bool) []byte {
	if null {
		return append(key, 0)
	}
	return append(binary.AppendUvarint(key, uint64(len(text))+1), text...)
}

// lastDigits returns the bounds of the last run of digits in text. They are equal if there is none.
func lastDigits(text []byte) (start, end int) {
	isDigit := func(c byte) bool { return '0' <= c && c <= '9' }
	end = len(text)
	for end > 0 && !isDigit(text[end-1]) {
		end--
	}
	start = end
	for start > 0 && isDigit(text[start-1]) {
		start--
	}
	return start, end
}
