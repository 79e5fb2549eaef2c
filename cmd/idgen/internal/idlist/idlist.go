// Package idlist reads ids from lists as people paste them, in constant memory.
package idlist

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/idgen/idgen/core"
)

const (
	// groupSeparators are what one locale or another puts between thousands.
	groupSeparators = ", '’\u00a0\u2009\u202f，"
	// maxHeld is more groups than any 64-bit number has.
	maxHeld = 12
)

var (
	thousands = regexp.MustCompile(`^\d{3}(\D|$)`)
	// pointGroups has separators that are never between ids.
	pointGroups = regexp.MustCompile(`^\d{1,3}([._]\d{3}){2,}$`)
	// fraction is what follows the decimal comma of a rounded or formatted number.
	fraction = regexp.MustCompile(`^(\d+[eE][+-]?\d+|0+)$`)
	// noValue is a row without an id, which must not pass for a heading.
	noValue = regexp.MustCompile(`(?i)^(null|<?nil>?|none|nan|[+-]?inf(inity)?|undefined|#?n/?a|\\N)$`)
)

// Read calls visit for each id in r, at the latest when its line ends. It stops
// at the first error, which names the line. Lines of one word may come before the
// first id: a column's name, a code fence's language, a spreadsheet's sep=.
func Read(r io.Reader, visit func(core.ID) error) error {
	in, err := newRuneReader(r)
	if err != nil {
		return err
	}
	p := &parser{visit: visit, mayBeHeading: true}
	if err := p.run(in); err != nil {
		return fmt.Errorf("line %d: %w", p.lexer.line, err)
	}
	if p.heading != "" && !p.sawID {
		return fmt.Errorf("the input has no ids, only the word %q", p.heading)
	}
	return nil
}

// Parse returns the ids in a command's arguments. They count as one line, since
// the shell splits 1 234 567 too.
func Parse(args []string) ([]core.ID, error) {
	var ids []core.ID
	p := &parser{visit: func(id core.ID) error {
		ids = append(ids, id)
		return nil
	}}
	if err := p.run(strings.NewReader(strings.Join(args, " "))); err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("%w: the arguments hold no id", core.ErrInvalidID)
	}
	return ids, nil
}

type parser struct {
	lexer lexer
	visit func(core.ID) error
	// held are this line's tokens whose meaning the next one may still change.
	held []token

	mayBeHeading, sawID bool
	heading             string
}

func (p *parser) run(in io.RuneReader) error {
	p.lexer = lexer{in: in, token: p.token, endLine: p.endLine}
	return p.lexer.run()
}

func (p *parser) token(t token) error {
	if len(p.held) == 0 {
		p.held = append(p.held, t)
		return nil
	}
	last := p.held[len(p.held)-1].text
	grouped := isDigits(last) && len(last) <= 3 && strings.ContainsRune(groupSeparators, t.joiner)
	switch {
	case p.mayBeHeading && isName(last):
		return fmt.Errorf("%w %q: it is not a number; give a list or one column of ids, under a heading of one word at most", core.ErrInvalidID, last)
	case isDigits(last) && t.joiner == ' ' && (t.text == "row" || t.text == "rows"):
		// The count under a SQL client's table.
		p.held = p.held[:len(p.held)-1]
		p.lexer.skipLine()
		return nil
	case grouped && thousands.MatchString(t.text):
		return fmt.Errorf("%q is ambiguous: it may be one number with thousands separators, or several ids; "+
			"remove the separators, or put a comma and a space between ids", p.joined(t))
	case isDigits(last) && t.joiner == ',' && fraction.MatchString(t.text) && (len(last) == 1 || isDigits(t.text)):
		return fmt.Errorf("%w %q: it looks like a floating-point number with a decimal comma, so its last digits may have been rounded away; "+
			"take the id from its source as text", core.ErrInvalidID, last+","+t.text)
	case !grouped || len(p.held) == maxHeld:
		if err := p.flush(); err != nil {
			return err
		}
	}
	p.held = append(p.held, t)
	return nil
}

func (p *parser) endLine() error {
	if p.mayBeHeading && len(p.held) == 1 && isName(p.held[0].text) {
		p.heading, p.held = p.held[0].text, p.held[:0]
	}
	return p.flush()
}

func (p *parser) flush() error {
	for _, t := range p.held {
		if pointGroups.MatchString(t.text) {
			return fmt.Errorf("%w %q: it seems to have thousands separators; remove them", core.ErrInvalidID, t.text)
		}
		id, err := core.ParseID(strings.TrimPrefix(t.text, "#"))
		if err != nil {
			return err
		}
		if err := p.visit(id); err != nil {
			return err
		}
		p.mayBeHeading, p.sawID = false, true
	}
	p.held = p.held[:0]
	return nil
}

// joined is the held tokens and next, as they were written.
func (p *parser) joined(next token) string {
	text := p.held[0].text
	for _, t := range slices.Concat(p.held[1:], []token{next}) {
		text += string(t.joiner) + t.text
	}
	return text
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// isName tells whether text can be a column's name and cannot be a damaged id.
func isName(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && !strings.ContainsFunc(text, unicode.IsNumber) && !noValue.MatchString(text)
}
