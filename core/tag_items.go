package core

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/idgen/idgen/internal/engine/numtext"
)

// item is one "key" or "key=value" of a tag or layout text.
type item struct {
	key, value string
	hasValue   bool
}

// splitItems returns at least one item, with distinct lower-case keys.
func splitItems(text string) ([]item, error) {
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return nil, errors.New("it must be valid UTF-8 with no NUL")
	}
	pieces := strings.Split(strings.ReplaceAll(text, ";", ","), ",")
	if last := len(pieces) - 1; strings.TrimSpace(pieces[last]) == "" {
		pieces = pieces[:last]
	}
	if len(pieces) == 0 {
		return nil, errors.New("it is empty")
	}
	items := make([]item, len(pieces))
	seen := make(map[string]bool, len(pieces))
	for i, piece := range pieces {
		it := item{key: piece}
		if at := strings.IndexAny(piece, "=:"); at >= 0 {
			it = item{key: piece[:at], value: strings.TrimSpace(piece[at+1:]), hasValue: true}
		}
		it.key = strings.ToLower(strings.TrimSpace(it.key))
		switch {
		case it.key == "":
			return nil, fmt.Errorf("item %d has no name", i+1)
		case it.hasValue && it.value == "":
			return nil, fmt.Errorf("%s has no value", it.key)
		case seen[it.key]:
			return nil, fmt.Errorf("%s is given twice", it.key)
		}
		seen[it.key] = true
		items[i] = it
	}
	return items, nil
}

func (it item) number(lowest, highest int64) (int64, error) {
	n, err := strconv.ParseInt(it.value, 10, 64)
	if err != nil || n < lowest || n > highest {
		return 0, fmt.Errorf("%s must be a whole number from %d to %d, not %q", it.key, lowest, highest, it.value)
	}
	return n, nil
}

func (it item) smallNumber(lowest, highest int64) (int, error) {
	n, err := it.number(lowest, highest)
	return int(n), err
}

func (it item) base() (int, error) {
	if base, _ := strconv.Atoi(it.value); base == 32 || base == 62 {
		return base, nil
	}
	return 0, fmt.Errorf("base must be 32 or 62, not %q; leave it out for decimal", it.value)
}

// fieldName checks a name that is part of the item's value. Only an adapter can tell whether the field exists.
func (it item) fieldName(name string) (string, error) {
	name = strings.TrimSpace(name)
	if name == "" || strings.ContainsAny(name, "+%{}") || strings.ContainsFunc(name, unicode.IsSpace) {
		return "", fmt.Errorf("%s needs the name of a field, not %q", it.key, name)
	}
	return name, nil
}

// fieldNames reads "A + B" as "A+B".
func (it item) fieldNames() (string, error) {
	var names []string
	for piece := range strings.SplitSeq(it.value, "+") {
		name, err := it.fieldName(piece)
		if err != nil {
			return "", err
		}
		if numtext.IndexOfField(names, name) >= 0 {
			return "", fmt.Errorf("%s names %s twice", it.key, name)
		}
		names = append(names, name)
	}
	return strings.Join(names, "+"), nil
}

func (it item) period() (Period, error) {
	switch p := Period(strings.ToLower(it.value)); p {
	case PeriodDay, PeriodMonth, PeriodYear:
		return p, nil
	}
	return "", fmt.Errorf("reset must be day, month or year, not %q", it.value)
}

func (it item) month() (time.Month, error) {
	n, err := it.number(1, 12)
	return time.Month(n), err
}

func (it item) shard() (field string, shards int64, err error) {
	field, count, _ := strings.Cut(it.value, "%")
	shards, err = strconv.ParseInt(strings.TrimSpace(count), 10, 64)
	if err != nil || shards < 1 || shards > maxTagShards || shards&(shards-1) != 0 {
		return "", 0, fmt.Errorf("shard must be a field, %% and a power of two up to %d, as in UserID%%16, not %q",
			maxTagShards, it.value)
	}
	field, err = it.fieldName(field)
	return field, shards, err
}
