package core

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// patternCodec writes the text of a tag that has a format.
type patternCodec struct {
	source string
	parts  pattern
	digits numerals
	reset  Period
	zone   *time.Location
	dated  bool
	// exactWidth is set if only the width tells the number from a field beside it.
	exactWidth bool
	// A field's value can be any text. These match with the shortest and with the longest values.
	shortest, longest func() (*regexp.Regexp, error)
}

func newPatternCodec(t Tag) (*patternCodec, error) {
	parts, err := parsePattern(t)
	if err != nil {
		return nil, err
	}
	c := &patternCodec{source: t.Pattern, parts: parts, digits: numeralsOf(t), reset: t.Reset, dated: parts.showsDate()}
	if c.zone, err = loadZone(t.Zone); err != nil {
		return nil, err
	}
	c.exactWidth = parts.runsIntoField(c.digits)
	if c.exactWidth && t.Width == 0 {
		return nil, errors.New(`in this format {n} runs into a field, so "1" and "23" would read like "12" and "3"; put a sign such as "-" between them, or give a width`)
	}
	c.shortest = sync.OnceValues(func() (*regexp.Regexp, error) { return c.compile(".*?") })
	c.longest = sync.OnceValues(func() (*regexp.Regexp, error) { return c.compile(".*") })
	return c, nil
}

func (c *patternCodec) showsDate() bool { return c.dated }

func (c *patternCodec) limit() int64 {
	if c.exactWidth {
		return c.digits.highestInWidth()
	}
	return math.MaxInt64
}

func (c *patternCodec) write(row Row, n int64) string {
	var date calendarDate
	if c.dated {
		date = dateIn(row.At, c.zone)
	}
	var room [textRoom]byte
	text := room[:0]
	for _, part := range c.parts {
		switch part.kind {
		case literalPart:
			text = append(text, part.text...)
		case numberPart:
			text = c.digits.append(text, n)
		case checkPart:
			text = append(text, luhnDigit(n))
		case fieldPart:
			text = append(text, row.perText(part.field)...)
		default:
			text = date.append(text, part.kind)
		}
	}
	return string(text)
}

func (c *patternCodec) like(row Row) (before, after string) {
	head, tail := c.parts.split()
	return c.likeParts(head, row), c.likeParts(tail, row)
}

func (c *patternCodec) likeParts(parts pattern, row Row) string {
	var text []byte
	for _, part := range parts {
		switch {
		case part.kind == literalPart:
			text = append(text, likeEscaper.Replace(part.text)...)
		case part.kind == fieldPart:
			text = append(text, likeEscaper.Replace(row.perText(part.field))...)
		case c.reset.fixes(part.kind):
			text = dateIn(row.At, c.zone).append(text, part.kind)
		default:
			text = append(text, strings.Repeat("_", part.kind.size())...)
		}
	}
	return string(text)
}

// size is the length of a check digit or of a part of the date.
func (k partKind) size() int {
	switch k {
	case checkPart:
		return 1
	case yearPart:
		return 4
	}
	return 2
}

// compile returns an expression with one group for each part.
func (c *patternCodec) compile(fieldExpression string) (*regexp.Regexp, error) {
	groups := make([]string, len(c.parts))
	for i, part := range c.parts {
		switch {
		case part.kind == literalPart:
			groups[i] = "(?i:" + regexp.QuoteMeta(part.text) + ")"
		case part.kind == fieldPart:
			groups[i] = fieldExpression
		case part.kind == numberPart && c.exactWidth:
			groups[i] = fmt.Sprintf("%s{%d}", c.digits.expression(), c.digits.width)
		case part.kind == numberPart:
			groups[i] = c.digits.expression() + "+"
		default:
			groups[i] = fmt.Sprintf("[0-9]{%d}", part.kind.size())
		}
	}
	return regexp.Compile(`(?s)^[\s\pZ]*?(` + strings.Join(groups, ")(") + `)[\s\pZ]*$`)
}

func (c *patternCodec) read(text string) (int64, time.Time, error) {
	n, at, err := c.readWith(c.shortest, text)
	if c.parts.count(fieldPart) < 2 {
		return n, at, err
	}
	// Between two fields, more than one stretch of the text may look like the number or the date.
	otherN, otherAt, otherErr := c.readWith(c.longest, text)
	switch {
	case (err == nil) != (otherErr == nil) || n != otherN:
		return 0, time.Time{}, fmt.Errorf("it fits the format %s in more than one way", c.source)
	case !at.Equal(otherAt):
		at = time.Time{}
	}
	return n, at, err
}

func (c *patternCodec) readWith(expression func() (*regexp.Regexp, error), text string) (int64, time.Time, error) {
	compiled, err := expression()
	if err != nil {
		return 0, time.Time{}, err
	}
	groups := compiled.FindStringSubmatch(text)
	if groups == nil {
		return 0, time.Time{}, fmt.Errorf("it does not have the format %s", c.source)
	}
	var found [dayPart + 1]string
	for i, part := range c.parts {
		found[part.kind] = groups[i+1]
	}
	n, err := c.digits.parse(found[numberPart])
	if err != nil {
		return 0, time.Time{}, err
	}
	if check := found[checkPart]; check != "" && check[0] != luhnDigit(n) {
		return 0, time.Time{}, errors.New("its check digit is wrong")
	}
	if !c.dated {
		return n, time.Time{}, nil
	}
	year := found[yearPart]
	if year == "" && found[shortYearPart] != "" {
		year = fullYear(found[shortYearPart])
	}
	const leapYear = "2000"
	day, err := time.Parse("20060102", cmp.Or(year, leapYear)+cmp.Or(found[monthPart], "01")+cmp.Or(found[dayPart], "01"))
	switch {
	case err != nil:
		return 0, time.Time{}, errors.New("its date is not in the calendar")
	case year == "":
		return n, time.Time{}, nil
	}
	// Noon, because a change of the clocks can skip midnight.
	return n, time.Date(day.Year(), day.Month(), day.Day(), 12, 0, 0, 0, cmp.Or(c.zone, time.UTC)), nil
}

// fullYear reads two digits as a year from 1969 to 2068, as package time does.
func fullYear(short string) string {
	if n, _ := strconv.Atoi(short); n >= 69 {
		return "19" + short
	}
	return "20" + short
}
