package core

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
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

func (it item) text() (string, error) {
	if !it.hasValue {
		return "", fmt.Errorf("%s has no value", it.key)
	}
	return it.value, nil
}
