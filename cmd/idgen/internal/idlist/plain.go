package idlist

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
)

var (
	// groupSeparators are what one locale or another puts between thousands.
	groupSeparators = strings.Split(", '’\u00a0\u2009\u202f，", "")

	thousands = regexp.MustCompile(`^\d{3}(\D|$)`)
	// pointGroups matches a number whose thousands are separated by a sign that never separates two ids.
	pointGroups = regexp.MustCompile(`^\d{1,3}([._]\d{3}){2,}$`)
	// fraction is what follows the decimal comma of a rounded or formatted number.
	fraction = regexp.MustCompile(`^(\d+[eE][+-]?\d+|0+)$`)
)

// plainIDs are decimal integers. Each word is one, unless a spreadsheet has formatted it.
type plainIDs struct{}

func (plainIDs) literals() string { return "" }

// argumentSeparator keeps the arguments on one line, since the shell splits 1 234 567 too.
func (plainIDs) argumentSeparator() string { return " " }

func (plainIDs) joins(held []word, next word) (bool, error) {
	last := held[len(held)-1].text
	if !isDigits(last) {
		return false, nil
	}
	grouped := len(last) <= 3 && slices.Contains(groupSeparators, next.gap)
	switch {
	case grouped && thousands.MatchString(next.text):
		return false, fmt.Errorf("%q is ambiguous: it may be one number with thousands separators, or several ids; "+
			"remove the separators, or put a comma and a space between ids", join(held)+next.gap+next.text)
	case next.gap == "," && fraction.MatchString(next.text) && (len(last) == 1 || isDigits(next.text)):
		return false, fmt.Errorf("%w %q: it looks like a floating-point number with a decimal comma, so its last "+
			"digits may have been rounded away; take the id from its source as text", core.ErrInvalidID, last+","+next.text)
	}
	return grouped, nil
}

func (plainIDs) read(words []word) (values []Value, err error) {
	for _, w := range words {
		if pointGroups.MatchString(w.text) {
			return values, fmt.Errorf("%w %q: it seems to have thousands separators; remove them", core.ErrInvalidID, w.text)
		}
		id, err := core.ParseID(strings.TrimPrefix(w.text, "#"))
		if err != nil {
			return values, err
		}
		values = append(values, Value{id.String(), int64(id)})
	}
	return values, nil
}
