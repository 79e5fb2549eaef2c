package core

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Strategy is a kind of id.
type Strategy string

// The strategies that a tag can name.
const (
	StrategyNone      Strategy = ""
	StrategySnowflake Strategy = "snowflake"
	StrategySegment   Strategy = "segment"
)

const maxWidth = 255

// Tag is the parsed value of an idgen struct tag. Zero fields were not given.
type Tag struct {
	Strategy Strategy
	// Reverse selects snowflakes that sort newest first.
	Reverse bool
	// Biz names a segment's counter; Step and Start are as the options [Step] and [Start].
	Biz         string
	Step, Start int64
	// Prefix goes before the digits of a string id, which are padded with zeros to Width.
	Prefix string
	Width  int
}

// ParseTag reads one of
//
//	snowflake[,reverse][,prefix=TEXT][,width=N]
//	segment[,biz=NAME][,step=N][,start=N][,prefix=TEXT][,width=N]
//	-
//
// Spaces around items, a trailing separator, the case of keywords, and ";" and
// ":" for "," and "=" make no difference.
func ParseTag(text string) (Tag, error) {
	tag, err := parseTag(text)
	if err != nil {
		return Tag{}, fmt.Errorf("%w %q: %w", ErrInvalidTag, text, err)
	}
	return tag, nil
}

func parseTag(text string) (Tag, error) {
	items, err := splitItems(text)
	if err != nil {
		return Tag{}, err
	}
	if len(items) == 1 && items[0] == (item{key: "-"}) {
		return Tag{}, nil
	}
	tag := Tag{Strategy: Strategy(items[0].key)}
	if items[0].hasValue || tag.Strategy != StrategySnowflake && tag.Strategy != StrategySegment {
		return Tag{}, errors.New(`it must start with the word "snowflake" or "segment", or be "-"`)
	}
	for _, it := range items[1:] {
		if err := tag.set(it); err != nil {
			return Tag{}, err
		}
	}
	return tag, nil
}

func (t *Tag) set(it item) (err error) {
	segment := t.Strategy == StrategySegment
	switch {
	case it.key == "prefix":
		t.Prefix, err = it.text()
	case it.key == "width":
		var n int64
		n, err = it.number(1, maxWidth)
		t.Width = int(n)
	case it.key == "reverse" && !segment:
		t.Reverse = true
		if it.hasValue {
			err = errors.New("reverse takes no value")
		}
	case it.key == "biz" && segment:
		if t.Biz, err = it.text(); err == nil {
			err = checkBiz(t.Biz)
		}
	case it.key == "step" && segment:
		t.Step, err = it.number(1, maxRowStep)
	case it.key == "start" && segment:
		t.Start, err = it.number(1, maxSegmentID)
	case segment:
		err = fmt.Errorf("unknown option %q; segment takes biz, step, start, prefix and width", it.key)
	default:
		err = fmt.Errorf("unknown option %q; snowflake takes reverse, prefix and width", it.key)
	}
	return err
}

// String returns the tag in the form that [ParseTag] reads.
func (t Tag) String() string {
	if t.Strategy == StrategyNone {
		return "-"
	}
	items := []string{string(t.Strategy)}
	add := func(given bool, text string) {
		if given {
			items = append(items, text)
		}
	}
	add(t.Reverse, "reverse")
	add(t.Biz != "", "biz="+t.Biz)
	add(t.Step != 0, "step="+strconv.FormatInt(t.Step, 10))
	add(t.Start != 0, "start="+strconv.FormatInt(t.Start, 10))
	add(t.Prefix != "", "prefix="+t.Prefix)
	add(t.Width != 0, "width="+strconv.Itoa(t.Width))
	return strings.Join(items, ",")
}

// Format writes an issued id as a string field with this tag holds it.
func (t Tag) Format(id int64) string {
	var digitRoom [20]byte
	var textRoom [64]byte
	digits := strconv.AppendInt(digitRoom[:0], id, 10)
	text := append(textRoom[:0], t.Prefix...)
	for range t.Width - len(digits) {
		text = append(text, '0')
	}
	return string(append(text, digits...))
}
