package core

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// pattern is a tag's format, cut into its parts.
type pattern []patternPart

type patternPart struct {
	kind  partKind
	text  string // of a literal
	field int    // of a field: its place in Row.Per
}

type partKind int

const (
	literalPart partKind = iota
	numberPart
	checkPart
	fieldPart
	yearPart
	shortYearPart
	monthPart
	dayPart
)

func (k partKind) isDate() bool { return k >= yearPart }

// dateTokens are in lower case, and yyyy comes before yy.
var dateTokens = []struct {
	name string
	kind partKind
}{{"yyyy", yearPart}, {"yy", shortYearPart}, {"mm", monthPart}, {"dd", dayPart}}

// dateSeparators may stand between the tokens in one pair of braces, as in {yyyy-MM-dd}.
const dateSeparators = "-/._"

func parsePattern(t Tag) (pattern, error) {
	var p pattern
	for rest := t.Pattern; rest != ""; {
		literal, afterBrace, opened := strings.Cut(rest, "{")
		token, afterToken, closed := strings.Cut(afterBrace, "}")
		if opened != closed || strings.Contains(literal, "}") || strings.Contains(token, "{") {
			return nil, errors.New("format has unbalanced braces")
		}
		if literal != "" {
			p = append(p, patternPart{kind: literalPart, text: literal})
		}
		if opened {
			parts, err := parseToken(strings.TrimSpace(token), t.PerFields())
			if err != nil {
				return nil, err
			}
			p = append(p, parts...)
		}
		rest = afterToken
	}
	return p, p.check(t)
}

func parseToken(token string, perFields []string) (pattern, error) {
	lower := strings.ToLower(token)
	date, field := parseDateTokens(lower), indexOfField(perFields, token)
	switch {
	case lower == "n":
		return pattern{{kind: numberPart}}, nil
	case lower == "check":
		return pattern{{kind: checkPart}}, nil
	case date.showsDate():
		return date, nil
	case field >= 0:
		return pattern{{kind: fieldPart, field: field}}, nil
	}
	return nil, fmt.Errorf("format has the unknown token {%s}; it takes {n}, {check}, {yyyy}, {yy}, {MM}, {dd} and the fields in per", token)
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

func (p pattern) check(t Tag) error {
	switch {
	case p.count(numberPart) != 1:
		return errors.New("format must have {n} exactly once")
	case p.count(checkPart) > 1:
		return errors.New("format has {check} twice")
	case p.count(checkPart) == 1 && t.Base != 0:
		return fmt.Errorf("{check} is the check digit of a decimal number, so it cannot be combined with base=%d", t.Base)
	case p.showsDate() && !p.names(t.Reset):
		// Such a text looks unique, and repeats a month or a year after it went into use.
		return fmt.Errorf("the date in the format does not tell one %s from another, so with reset=%[1]s its texts would repeat; "+
			"show the year and every unit down to the %[1]s", t.Reset)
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

// names tells whether the pattern shows every unit of the date that is fixed within a period.
func (p pattern) names(period Period) bool {
	return (!period.fixes(yearPart) || p.count(yearPart)+p.count(shortYearPart) > 0) &&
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
