package numtext

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// mode is how far a text may differ from what the format writes. Each allows what those before it do.
type mode int

const (
	// asWritten allows only other padding.
	asWritten mode = iota
	// anyCharacters allows the other letter case, and in base 32 the letters that look like digits.
	anyCharacters
	// otherSeparators allows one separator in the place of another, as "/" for "-".
	otherSeparators
	// anySeparators also allows separators to be missing or added.
	anySeparators
)

const (
	// separators may stand for each other.
	separators = " -./_#"
	// groupSeparators may also be added.
	groupSeparators = " -"
	// maxSteps ends the search in a long text that several fields could divide in countless ways.
	maxSteps = 100_000
)

// matcher tries every way to divide a text among the parts of a format.
type matcher struct {
	*Format
	text string
	mode mode
	// typed is set for a person's text, and not for a stored one. Its fields lose the spaces around them.
	typed bool
	// known is the number of leading fields whose values the caller knows. The text must show exactly those values.
	known int

	// steps counts the divisions tried. first is the first reading found, and ambiguous is set if another has a
	// different number.
	steps            int
	first            Reading
	found, ambiguous bool
	// problem says why the first division that had the right shape was refused, as for a wrong check digit.
	problem error
}

// piece is the stretch of the text that one part takes.
type piece struct{ start, end int }

var errNoReading = errors.New("it does not have the format")

func (m *matcher) run(field func(place int) string) (Reading, error) {
	var room [12]piece
	m.match(room[:0], 0, field)
	switch {
	case m.ambiguous || m.found && m.steps > maxSteps:
		m.ambiguous = true
		return Reading{}, fmt.Errorf("it fits the format %s in more than one way", m.spec.Pattern)
	case !m.found:
		return Reading{}, errNoReading
	}
	return m.first, nil
}

// match tries each possible end for the next part, which starts at at, and calls itself for the parts after it.
// pieces are those of the earlier parts.
func (m *matcher) match(pieces []piece, at int, field func(place int) string) {
	if m.steps++; m.steps > maxSteps || m.ambiguous {
		return
	}
	if len(pieces) == len(m.parts) {
		if at == len(m.text) {
			m.consider(pieces)
		}
		return
	}
	part := m.parts[len(pieces)]
	if m.mode == anySeparators && part.kind != literalPart && at > 0 {
		at = m.skip(at, groupSeparators)
	}
	shortest, longest := m.ends(part, at, field)
	for end := longest; end >= shortest; end-- {
		m.match(append(pieces, piece{at, end}), end, field)
	}
}

// ends returns the first and the last offset at which part may end, if it starts at at. If it cannot start there,
// shortest is above longest.
func (m *matcher) ends(part patternPart, at int, field func(place int) string) (shortest, longest int) {
	rest := m.text[at:]
	var size int
	var ok bool
	switch {
	case part.kind == literalPart:
		size, ok = m.literalSize(rest, part.text)
	case part.kind == numberPart:
		return at + 1, m.numberEnd(at)
	case part.kind != fieldPart:
		size = part.kind.size()
		ok = m.skip(at, alphanumeric[:10]) >= at+size
	case part.field < m.known:
		size, ok = m.literalSize(rest, field(part.field))
	case m.mode >= otherSeparators: // the field ends at a separator, or it would swallow whatever does not fit
		return at + 1, at + strings.IndexAny(rest+" ", separators)
	case m.exactWidth && !m.typed: // with an empty field, "300000041" of store 3 would read as one huge number
		return at + 1, len(m.text)
	default:
		return at, len(m.text)
	}
	if !ok {
		return 1, 0
	}
	return at + size, at + size
}

// skip returns the offset of the first character from at on that is not one of chars.
func (m *matcher) skip(at int, chars string) int {
	for at < len(m.text) && strings.IndexByte(chars, m.text[at]) >= 0 {
		at++
	}
	return at
}

// literalSize tells how much of the start of text stands for literal.
func (m *matcher) literalSize(text, literal string) (size int, ok bool) {
	if m.mode == asWritten {
		return len(literal), strings.HasPrefix(text, literal)
	}
	rest, literal := text, plain(literal)
	if m.mode == anyCharacters {
		rest, ok = cutPrefixFold(text, literal)
		return len(text) - len(rest), ok
	}
	if m.mode == otherSeparators {
		size = min(len(literal), len(text))
		return size, strings.EqualFold(withHyphens(text[:size]), withHyphens(literal))
	}
	for literal != "" {
		if word := strings.IndexAny(literal+" ", separators); word > 0 {
			if rest, ok = cutPrefixFold(strings.TrimLeft(rest, groupSeparators), literal[:word]); !ok {
				return 0, false
			}
			literal = literal[word:]
			continue
		}
		after := strings.TrimLeft(rest, separators)
		if after == rest && m.parts.count(fieldPart) > 0 { // nothing else would show where a field ends
			return 0, false
		}
		rest, literal = after, strings.TrimLeft(literal, separators)
	}
	return len(text) - len(rest), true
}

// withHyphens writes every separator as "-".
func withHyphens(text string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(separators, r) {
			return '-'
		}
		return r
	}, text)
}

// numberEnd returns the end of the longest stretch from at on that may be the number.
func (m *matcher) numberEnd(at int) int {
	if m.mode == asWritten {
		return m.skip(at, m.digits.alphabet)
	}
	end := at
	for i := at; i < len(m.text); i++ {
		if m.digits.value(rune(m.text[i])) >= 0 {
			end = i + 1
		} else if i == at || m.mode != anySeparators || strings.IndexByte(groupSeparators, m.text[i]) < 0 {
			break
		}
	}
	return end
}

// consider notes what one division of the whole text says.
func (m *matcher) consider(pieces []piece) {
	r, err := m.read(pieces)
	switch {
	case errors.Is(err, errNoReading):
	case err != nil:
		m.problem = cmp.Or(m.problem, err)
	case !m.found:
		m.first, m.found = r, true
	case r.N != m.first.N:
		m.ambiguous = true
	case r.date != m.first.date:
		m.first.dateUnclear = true
	}
}

func (m *matcher) read(pieces []piece) (r Reading, err error) {
	var shown [dayPart + 1]string // the last piece of each kind
	for i, part := range m.parts {
		text := m.text[pieces[i].start:pieces[i].end]
		shown[part.kind] = text
		if part.kind == fieldPart && !m.setField(&r, part.field, text) {
			return r, errNoReading
		}
	}
	digits, ok := m.numberIn(pieces)
	if !ok {
		return r, errNoReading
	}
	if r.N, err = m.digits.parse(digits); err != nil {
		return r, err
	}
	if r.digits = len(digits); r.N > m.Limit() {
		return r, errNoReading
	}
	if length := m.spec.Scramble; length > 0 && (r.N < Pow10(length-1) || r.N >= Pow10(length)) {
		return r, errors.New("the tag never issues this number; a character may be missing, wrong or one too many")
	}
	if m.dated {
		if r.date, err = m.dateIn(pieces, &shown); err != nil {
			return r, err
		}
	}
	if !m.checksPass(r, digits, &shown) {
		return r, errors.New("its check digit is wrong")
	}
	return r, nil
}

// setField returns false if the text has shown another value of that field.
func (m *matcher) setField(r *Reading, place int, text string) bool {
	if m.typed {
		text = strings.TrimSpace(text)
	}
	if r.Fields == nil {
		r.Fields = make([]Field, len(m.fields))
	}
	before := r.Fields[place]
	r.Fields[place] = Field{Text: text, Shown: place >= m.known}
	return !before.Shown || before.Text == text
}

// numberIn returns the number's digits. ok is false if this division of the text is too much of a guess.
func (m *matcher) numberIn(pieces []piece) (digits string, ok bool) {
	before, _ := m.parts.split()
	number := pieces[len(before)]
	digits = m.text[number.start:number.end]
	if m.mode == anySeparators {
		// "42-1" is read as 421 only if something would show that to be wrong, or the alphabet allows hyphens.
		joined := strings.NewReplacer(" ", "", "-", "").Replace(digits)
		confirmed := len(joined) == m.digits.width || m.spec.Scramble > 0 || m.spec.Base == 32 ||
			m.parts.count(checkPart)+m.parts.count(luhnPart) > 0
		if joined != digits && !confirmed {
			return "", false
		}
		digits = joined
	}
	// Where the number touches a field of unknown value, only the width shows where that field ends.
	if m.exactWidth && m.known < len(m.fields) {
		return digits, len(digits) == m.digits.width
	}
	// With "{yy}{n}" and width 4, "2799" is more likely a plain number than 99 of 2027, which would be "270099".
	if len(digits) < m.digits.width && (!m.typed || m.mode != anyCharacters) {
		for i, part := range m.parts {
			if part.kind.isDate() && (pieces[i].end == number.start || pieces[i].start == number.end) {
				return "", false
			}
		}
	}
	return digits, true
}

func (m *matcher) dateIn(pieces []piece, shown *[dayPart + 1]string) (date, error) {
	value := func(kind partKind) int {
		n, _ := strconv.Atoi(shown[kind])
		return n
	}
	// As in package time, two digits are a year from 1969 to 2068.
	fullYear := func(short int) int { return 1969 + (short+100-69)%100 }
	d := date{2000, max(m.spec.Calendar.Fiscal, 1), 1} // a leap year
	switch {
	case shown[yearPart] != "":
		d.year = value(yearPart)
	case shown[nextYearPart] != "":
		d.year = value(nextYearPart) - 1
	case shown[shortYearPart] != "":
		d.year = fullYear(value(shortYearPart))
	case shown[shortNextYearPart] != "":
		d.year = fullYear(value(shortNextYearPart) - 1)
	}
	if shown[monthPart] != "" {
		d.month = time.Month(value(monthPart))
	}
	if shown[dayPart] != "" {
		d.day = value(dayPart)
	}
	if d.year < 1 || dateIn(d.utcMidnight(), time.UTC) != d {
		return d, errors.New("its date is not in the calendar")
	}
	for i, part := range m.parts {
		var room [4]byte
		if part.kind.isDate() && string(d.append(room[:0], part.kind)) != m.text[pieces[i].start:pieces[i].end] {
			return d, errors.New("the parts of its date do not agree")
		}
	}
	return d, nil
}

func (m *matcher) checksPass(r Reading, digits string, shown *[dayPart + 1]string) bool {
	if check := shown[checkPart]; check != "" && check[0] != checkDigit(r.N) {
		return false
	}
	for i, part := range m.parts {
		if part.kind != luhnPart {
			continue
		}
		numerals := m.digits
		if m.mode == asWritten || !m.typed {
			numerals.width = len(digits) // zeros shift the digits that are doubled, and the width may have changed since
		}
		var room [textRoom]byte
		return shown[luhnPart][0] == luhnDigit(m.parts[:i].append(room[:0], numerals, r.N, r.date, r.field))
	}
	return true
}
