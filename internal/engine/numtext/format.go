package numtext

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/idgen/idgen/internal/bounded"
)

// MaxWidth is the most digits that a number can be padded to.
const MaxWidth = 255

// Spec is what a tag says of its texts.
type Spec struct {
	// Pattern is a format such as "INV-{yyyy}-{n}". With none, a text is Prefix and the number.
	Pattern, Prefix string
	// Base is 32, 62, or 0 for decimal. The number is padded with zeros to Width.
	Base, Width int
	// PaddedElsewhere is set if the texts may have a padding that the tag does not state, as those of snowflakes do.
	// With no Width, [Format.Rewrite] then keeps the zeros that it finds.
	PaddedElsewhere bool
	// Scramble, unless it is 0, is how many decimal digits every number has.
	Scramble int
	// Per names the fields that choose the counter.
	Per      []string
	Calendar Calendar
	// FromRow names the parts of Calendar and Pattern that each row chooses; see [Format.For].
	FromRow Setting
	// Unique is set if a text must not repeat from one period to the next.
	Unique bool
}

// Format writes and reads the texts of one [Spec]. It is safe for concurrent use.
type Format struct {
	spec   Spec
	parts  pattern
	digits numerals
	// fields are those of Per, and then the others that the pattern has. This package calls an index here a place.
	fields []string
	dated  bool
	// exactWidth is set if the number touches a field, as in "{Branch}{n}". Only its width then shows where it begins,
	// so it must never outgrow that.
	exactWidth bool
	// given is spec before a token has set its width. variants has the formats for the rows' settings.
	given    Spec
	variants *bounded.Map[Settings, *Format]
}

// New refuses a pattern that is malformed, or whose texts could repeat.
func New(spec Spec) (*Format, error) {
	f := &Format{spec: spec, given: spec, fields: slices.Clip(spec.Per)}
	if spec.FromRow != 0 {
		f.variants = bounded.NewMap[Settings, *Format](maxVariants)
	}
	if spec.Pattern == "" {
		f.parts = pattern{{kind: literalPart, text: spec.Prefix}, {kind: numberPart}}
	} else if err := f.parse(); err != nil {
		return nil, err
	}
	f.digits = numeralsOf(spec.Base, f.spec.Width)
	f.dated, f.exactWidth = f.parts.showsDate(), f.parts.runsIntoField(f.digits)
	if reset := spec.Calendar.Reset; spec.Unique && reset != "" && !f.dated && !f.FromRow(PatternSetting) {
		return nil, fmt.Errorf("the texts would repeat, since the numbers start again each %[1]s; "+
			"show the year and every unit down to the %[1]s", reset)
	}
	if f.exactWidth && f.Width() == 0 {
		return nil, errors.New(`in this format {n} runs into a field, so "1" and "23" would read like "12" and "3"; ` +
			`put a sign such as "-" between them, or give a width`)
	}
	return f, nil
}

// Calendar returns the spec's.
func (f *Format) Calendar() Calendar { return f.spec.Calendar }

// Width is the number of digits that a number is padded to, by the spec's Width or by a token such as {n:6}. It is 0
// if neither gives one.
func (f *Format) Width() int { return f.digits.width }

// Digits returns how many digits n takes in the format's base, with no padding.
func (f *Format) Digits(n int64) int {
	return len(numerals{alphabet: f.digits.alphabet}.append(nil, n))
}

// ShowsDate tells whether the texts have a part of a date.
func (f *Format) ShowsDate() bool { return f.dated }

// OtherFields returns the fields in the pattern that are not in Per. Their places follow those of Per.
func (f *Format) OtherFields() []string { return f.fields[len(f.spec.Per):] }

// Limit is the highest number whose text can be read back. It is below the highest int64 only if the number touches a
// field.
func (f *Format) Limit() int64 {
	if f.exactWidth {
		return f.digits.highestInWidth()
	}
	return math.MaxInt64
}

// textRoom is how long a text can be and still be built on the stack.
const textRoom = 96

// Write returns the text of n. field gives the value of the field at a place.
func (f *Format) Write(n int64, at time.Time, field func(place int) string) string {
	var day date
	if f.dated {
		day = f.spec.Calendar.date(at)
	}
	var room [textRoom]byte
	return string(f.parts.append(room[:0], f.digits, n, day, field))
}

// append writes the parts to text, which must be empty: {luhn} is computed from all the digits that text then has.
func (p pattern) append(text []byte, digits numerals, n int64, day date, field func(place int) string) []byte {
	for _, part := range p {
		switch part.kind {
		case literalPart:
			text = append(text, part.text...)
		case numberPart:
			text = digits.append(text, n)
		case checkPart:
			text = append(text, checkDigit(n))
		case luhnPart:
			text = append(text, luhnDigit(text))
		case fieldPart:
			text = append(text, field(part.field)...)
		default:
			text = day.append(text, part.kind)
		}
	}
	return text
}

var likeEscaper = strings.NewReplacer("!", "!!", "%", "!%", "_", "!_")

// Like returns patterns for SQL's LIKE … ESCAPE '!' that match what comes before and after the number, in
// every text of the counter that at and the fields of Per lead to.
func (f *Format) Like(at time.Time, field func(place int) string) (before, after string) {
	like := func(parts pattern) string {
		var text []byte
		for _, part := range parts {
			switch {
			case part.kind == literalPart:
				text = append(text, likeEscaper.Replace(part.text)...)
			case part.kind == fieldPart && part.field < len(f.spec.Per):
				text = append(text, likeEscaper.Replace(field(part.field))...)
			case part.kind == fieldPart:
				text = append(text, '%')
			case f.spec.Calendar.Reset.fixes(part.kind):
				text = f.spec.Calendar.date(at).append(text, part.kind)
			default:
				text = append(text, strings.Repeat("_", part.kind.size())...)
			}
		}
		return string(text)
	}
	head, tail := f.parts.split()
	return like(head), like(tail)
}
