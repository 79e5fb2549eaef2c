package numtext

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
)

// Reading is what a text says.
type Reading struct {
	N int64
	// Fields has, by place, the value of each field that the text shows. It is nil if the text shows none.
	Fields []Field
	// digits is the length of the number in the text, with its padding.
	digits int
	// date has the year 2000, the first month or the first day where the text does not show one.
	date date
	// dateUnclear is set if another reading of the text has the same number and another date.
	dateUnclear bool
}

// Field is a field's value in a text.
type Field struct {
	Text string
	// Shown is set if the value was learnt from the text, and not known beforehand.
	Shown bool
}

func (r Reading) field(place int) string { return r.Fields[place].Text }

// Rewrite returns the text that is stored for what r says.
func (f *Format) Rewrite(r Reading) string {
	digits := f.digits
	if f.spec.PaddedElsewhere && digits.width == 0 {
		digits.width = r.digits
	}
	return string(f.parts.append(nil, digits, r.N, r.date, r.field))
}

// Time returns a time on the date that r shows. If the text agrees with known, or shows no year, it returns known.
func (f *Format) Time(r Reading, known time.Time) time.Time {
	if !f.parts.showsYear() || r.dateUnclear || !known.IsZero() && f.sameDate(r.date, f.spec.Calendar.date(known)) {
		return known
	}
	// Noon, because a change of the clocks can skip midnight.
	return time.Date(r.date.year, r.date.month, r.date.day, 12, 0, 0, 0, cmp.Or(f.spec.Calendar.Zone, time.UTC))
}

// sameDate tells whether a text would show a and b alike.
func (f *Format) sameDate(a, b date) bool {
	for _, part := range f.parts {
		var roomA, roomB [4]byte
		if part.kind.isDate() && string(a.append(roomA[:0], part.kind)) != string(b.append(roomB[:0], part.kind)) {
			return false
		}
	}
	return true
}

// ReadStored reads a text that a table holds, or that an import brings. Old rows may differ from what the format writes
// today in their padding, their letter case and their choice of separators. No separator may be missing or added,
// since a counter would then follow a guess: "104523" is not the number 23 of the year 1045.
//
// The fields at the places below known must have the values that field gives.
func (f *Format) ReadStored(text string, known int, field func(place int) string) (Reading, bool) {
	for _, mode := range [...]mode{asWritten, anyCharacters, otherSeparators} {
		m := matcher{Format: f, text: text, mode: mode, known: known}
		if mode != asWritten {
			m.text = plain(text)
		}
		if r, err := m.run(field); err == nil || m.ambiguous {
			return r, r.N > 0
		}
	}
	return Reading{}, false
}

// ReadTyped reads a text as a person may have typed it. It tries the strictest mode first and stops at the first that
// gives a reading. If that mode gives two different numbers, it refuses the text.
func (f *Format) ReadTyped(typed string) (Reading, error) {
	text := strings.TrimSpace(strings.Map(dropInvisible, typed))
	untouched := matcher{Format: f, text: typed, mode: asWritten}
	exact, exactErr := untouched.run(nil)
	if exactErr == nil && text == typed && f.Rewrite(exact) == typed {
		return exact, nil // it may have been issued like this, with a field that starts with "#"
	}
	if !strings.HasPrefix(plain(f.parts[0].text), "#") {
		text = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(text, "#"), "＃"))
	}
	var problem error
	for _, mode := range [...]mode{asWritten, anyCharacters, anySeparators} {
		m := matcher{Format: f, text: text, mode: mode, typed: true}
		if mode != asWritten {
			m.text = plain(text)
		}
		r, err := m.run(nil)
		switch {
		case err == nil:
			return r, nil
		case m.ambiguous:
			return Reading{}, cmp.Or(problem, err)
		}
		problem = cmp.Or(problem, m.problem)
	}
	// What was trimmed may have been the format's own, as in "{n} {Field}" with an empty field.
	if exactErr == nil && exact.N > 0 {
		return exact, nil
	}
	return Reading{}, cmp.Or(problem, f.mismatch(plain(text)))
}

// mismatch says why text does not have the format's shape.
func (f *Format) mismatch(text string) error {
	if f.spec.Pattern != "" {
		return fmt.Errorf("it does not have the format %s", f.spec.Pattern)
	}
	digits, ok := cutPrefixFold(text, plain(f.spec.Prefix))
	if !ok {
		return fmt.Errorf("it does not start with %q", f.spec.Prefix)
	}
	_, err := f.digits.parse(digits)
	return cmp.Or(err, errors.New("it is too long"))
}

func cutPrefixFold(text, prefix string) (rest string, ok bool) {
	if len(text) < len(prefix) || !strings.EqualFold(text[:len(prefix)], prefix) {
		return text, false
	}
	return text[len(prefix):], true
}

// dropInvisible keeps the joiners, which are part of the spelling in some scripts.
func dropInvisible(r rune) rune {
	if unicode.Is(unicode.Cf, r) && !unicode.Is(unicode.Join_Control, r) {
		return -1
	}
	return r
}

// plain replaces the characters that keyboards and word processors put for those of ASCII.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case '！' <= r && r <= '～':
			return r - '！' + '!'
		case unicode.Is(unicode.Pd, r) || r == '−':
			return '-'
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, text)
}
