package numtext

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// pattern is a tag's format, cut into its parts.
type pattern []patternPart

type patternPart struct {
	kind  partKind
	text  string // of a literal
	field int    // of a field: its place in Format.fields
}

type partKind int

// The order matters: the kinds of a date come last, and those of a year lie together.
const (
	literalPart partKind = iota
	numberPart
	checkPart
	luhnPart
	fieldPart
	yearPart
	nextYearPart
	shortYearPart
	shortNextYearPart
	monthPart
	dayPart
)

func (k partKind) isDate() bool { return k >= yearPart }

func (k partKind) isYear() bool { return yearPart <= k && k <= shortNextYearPart }

// size is the length of a check digit or of a part of the date.
func (k partKind) size() int {
	switch k {
	case checkPart, luhnPart:
		return 1
	case yearPart, nextYearPart:
		return 4
	}
	return 2
}

// dateTokens are in lower case. They are tried in order, so "yyyy" has to come before "yy".
var dateTokens = []struct {
	name string
	kind partKind
}{
	{"yyyy+1", nextYearPart}, {"yyyy", yearPart}, {"yy+1", shortNextYearPart}, {"yy", shortYearPart},
	{"mm", monthPart}, {"dd", dayPart},
}

// dateSeparators may stand between the tokens in one pair of braces, as in {yyyy-MM-dd}.
const dateSeparators = "-/._"

// parse sets f.parts. It adds the fields that it finds to f.fields, and takes the width from a token such as {n:6}.
func (f *Format) parse() error {
	for rest := f.spec.Pattern; rest != ""; {
		literal, afterBrace, opened := strings.Cut(rest, "{")
		token, afterToken, closed := strings.Cut(afterBrace, "}")
		if opened != closed || strings.Contains(literal, "}") || strings.Contains(token, "{") {
			return errors.New("format has unbalanced braces")
		}
		if literal != "" {
			f.parts = append(f.parts, patternPart{kind: literalPart, text: literal})
		}
		if opened {
			parts, err := f.parseToken(strings.TrimSpace(token))
			if err != nil {
				return err
			}
			f.parts = append(f.parts, parts...)
		}
		rest = afterToken
	}
	return f.parts.check(f.spec)
}

var (
	fieldName = regexp.MustCompile(`^[\pL_][\pL\pN_.]*$`)
	// mistypedDate matches what is meant as a date or a time, and would be taken for a field's name.
	mistypedDate = regexp.MustCompile(`^(yy.*|y|m+|d+|hh.*|ss)$`)
)

func (f *Format) parseToken(token string) (pattern, error) {
	lower := strings.ToLower(token)
	date, field := parseDateTokens(lower), IndexOfField(f.fields, token)
	switch {
	case lower == "n":
		return pattern{{kind: numberPart}}, nil
	case strings.HasPrefix(lower, "n:"):
		return pattern{{kind: numberPart}}, f.setWidth(strings.TrimSpace(lower[len("n:"):]))
	case lower == "check":
		return pattern{{kind: checkPart}}, nil
	case date.showsDate():
		return date, nil
	case field >= 0:
		return pattern{{kind: fieldPart, field: field}}, nil
	case lower == "luhn":
		return pattern{{kind: luhnPart}}, nil
	case fieldName.MatchString(token) && !mistypedDate.MatchString(lower):
		f.fields = append(f.fields, token)
		return pattern{{kind: fieldPart, field: len(f.fields) - 1}}, nil
	}
	return nil, fmt.Errorf("format has the unknown token {%s}; it takes {n}, {n:6}, {check}, {luhn}, "+
		"{yyyy}, {yy}, {yyyy+1}, {yy+1}, {MM}, {dd} and the names of fields", token)
}

func (f *Format) setWidth(digits string) error {
	width, err := strconv.ParseUint(digits, 10, 16)
	switch {
	case err != nil || width < 1 || width > MaxWidth:
		return fmt.Errorf("the width in {n:%s} must be a whole number from 1 to %d", digits, MaxWidth)
	case f.spec.Width != 0 && f.spec.Width != int(width):
		return fmt.Errorf("{n:%d} and width=%d disagree; give the width only once", width, f.spec.Width)
	}
	f.spec.Width = int(width)
	return nil
}

// IndexOfField finds a field in any spelling: TenantID is also tenant_id.
func IndexOfField(names []string, name string) int {
	return slices.IndexFunc(names, func(other string) bool {
		return strings.EqualFold(strings.ReplaceAll(other, "_", ""), strings.ReplaceAll(name, "_", ""))
	})
}

// parseDateTokens returns nil if run has anything but date tokens and separators.
func parseDateTokens(run string) (p pattern) {
	for run != "" {
		part, size := patternPart{kind: literalPart, text: run[:1]}, 1
		for _, token := range dateTokens {
			if strings.HasPrefix(run, token.name) {
				part, size = patternPart{kind: token.kind}, len(token.name)
				break
			}
		}
		if part.kind == literalPart && !strings.Contains(dateSeparators, part.text) {
			return nil
		}
		p, run = append(p, part), run[size:]
	}
	return p
}

func (p pattern) check(spec Spec) error {
	if p.count(numberPart) != 1 {
		return errors.New("format must have {n} exactly once")
	}
	before, _ := p.split()
	reset, fiscal := spec.Calendar.Reset, spec.Calendar.Fiscal != 0
	switch {
	case p.count(checkPart) > 1 || p.count(luhnPart) > 1:
		return errors.New("format has a check digit twice")
	case p.count(checkPart)+p.count(luhnPart) > 0 && spec.Base != 0:
		return fmt.Errorf("a check digit is for a decimal number, so it cannot be combined with base=%d", spec.Base)
	case before.count(luhnPart) > 0:
		return errors.New("{luhn} covers the digits before it, so it must come after {n}")
	case fiscal && p.count(monthPart)+p.count(dayPart) > 0:
		return errors.New("with fiscal the format cannot have {MM} or {dd}: beside that year they would be a wrong date")
	case !fiscal && p.showsNextYear() && spec.FromRow&FiscalSetting == 0:
		return errors.New("{yyyy+1} and {yy+1} need fiscal, the month in which the year starts, as in fiscal=4")
	case p.showsDate() && !p.identifies(reset):
		// Such a text looks unique, and repeats a month or a year after it went into use.
		return fmt.Errorf("the date in the format does not tell one %s from another, so with reset=%[1]s its texts "+
			"would repeat; show the year and every unit down to the %[1]s", reset)
	}
	return nil
}

func (p pattern) count(kind partKind) (n int) {
	for _, part := range p {
		if part.kind == kind {
			n++
		}
	}
	return n
}

func (p pattern) showsDate() bool {
	return slices.ContainsFunc(p, func(part patternPart) bool { return part.kind.isDate() })
}

func (p pattern) showsNextYear() bool { return p.count(nextYearPart)+p.count(shortNextYearPart) > 0 }

func (p pattern) showsYear() bool {
	return slices.ContainsFunc(p, func(part patternPart) bool { return part.kind.isYear() })
}

// identifies tells whether the pattern's date tells one period from all others: a month needs the year too.
func (p pattern) identifies(period Period) bool {
	return (!period.fixes(yearPart) || p.showsYear()) &&
		(!period.fixes(monthPart) || p.count(monthPart) > 0) &&
		(!period.fixes(dayPart) || p.count(dayPart) > 0)
}

// split returns the parts before and after {n}.
func (p pattern) split() (before, after pattern) {
	at := slices.IndexFunc(p, func(part patternPart) bool { return part.kind == numberPart })
	return p[:at], p[at+1:]
}

// runsIntoField tells whether nothing shows where {n} ends and a field begins, as in "{Branch}{n}".
func (p pattern) runsIntoField(digits numerals) bool {
	before, after := p.split()
	before = slices.Clone(before)
	slices.Reverse(before)
	return before.reachesField(digits) || after.reachesField(digits)
}

// reachesField tells whether a field comes before any character that cannot be a digit.
func (p pattern) reachesField(digits numerals) bool {
	for _, part := range p {
		if part.kind == fieldPart {
			return true
		}
		if strings.ContainsFunc(part.text, digits.separates) {
			break
		}
	}
	return false
}
