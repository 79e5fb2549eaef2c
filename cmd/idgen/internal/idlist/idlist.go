// Package idlist reads ids and numbers from lists as people paste them, in constant memory.
//
// The lexer cuts the input into words. The parser drops what surrounds a list, such as a heading, and gathers the
// words that may belong together. A [Form] then reads them as values. Whatever is neither a value nor known
// decoration is an error, so that no value is lost in silence. The package imports only core and x/text.
package idlist

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/idgen/idgen/core"
)

// maxHeld is the most words that one value can have.
const maxHeld = 32

var (
	// noValue matches what a SQL client prints for a missing id, such as NULL. It must not be skipped as a heading.
	noValue = regexp.MustCompile(`(?i)^(null|<?nil>?|none|nan|[+-]?inf(inity)?|undefined|#?n/?a|\\N)$`)
	// itemNumber starts a line of a numbered list.
	itemNumber = regexp.MustCompile(`^\s*\d{1,6}([.)])\s`)
)

// Value is an id or a number, with the text that it was read from.
type Value struct {
	Text   string
	Number int64
}

// Form is how the values of a list are written.
type Form interface {
	// literals are the characters that every value has, and that therefore separate nothing.
	literals() string
	// joins tells whether next may be part of the same value as the words that are held.
	joins(held []word, next word) (bool, error)
	// read returns the values in words. With an error it returns those that came before it.
	read(words []word) ([]Value, error)
	// argumentSeparator is what the space between two arguments of a command stands for.
	argumentSeparator() string
}

// FormOf returns the form of the values of a field with tag. The zero Tag is for plain ids.
func FormOf(tag core.Tag) Form {
	if tag.Prefix == "" && tag.Pattern == "" && tag.Base == 0 && tag.Scramble == 0 {
		return plainIDs{}
	}
	return newTexts(tag)
}

// Read calls visit for each value in r, at the latest when its line ends. It stops
// at the first error, which names the line. Lines with only a name may come before the
// first value: a column's heading, a code fence's language, a spreadsheet's sep=.
func Read(r io.Reader, form Form, visit func(Value) error) error {
	p := &parser{form: form, visit: visit, mayBeHeading: true}
	if err := p.run(bufio.NewReader(transform.NewReader(r, encodings.BOMOverride(transform.Nop)))); err != nil {
		return fmt.Errorf("line %d: %w", p.lexer.line, err)
	}
	if p.mayBeHeading && p.headingErr != nil {
		return fmt.Errorf("the input has no ids: %w", p.headingErr)
	}
	return nil
}

// Parse returns the values in a command's arguments.
func Parse(args []string, form Form) ([]Value, error) {
	var values []Value
	p := &parser{form: form, visit: func(v Value) error {
		values = append(values, v)
		return nil
	}}
	if err := p.run(strings.NewReader(strings.Join(args, form.argumentSeparator()))); err != nil {
		return nil, err
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("%w: the arguments hold no id", core.ErrInvalidID)
	}
	return values, nil
}

type parser struct {
	lexer lexer
	form  Form
	visit func(Value) error
	// held are this line's words whose meaning the next one may still change.
	held []word

	// mayBeHeading is set until the first value. headingErr says why the last heading is no value.
	mayBeHeading bool
	headingErr   error
}

func (p *parser) run(in io.RuneReader) error {
	p.lexer = lexer{in: in, literals: p.form.literals(), word: p.word, endLine: p.endLine}
	return p.lexer.run()
}

func (p *parser) word(next word) error {
	switch {
	case len(p.held) == 0:
	case p.holdsItemNumber(next):
		p.held, next.first = p.held[:0], true
	case isDigits(p.held[len(p.held)-1].text) && next.gap == " " && (next.text == "row" || next.text == "rows"):
		// The count under a SQL client's table.
		p.held = p.held[:len(p.held)-1]
		p.lexer.skipLine()
		return nil
	default:
		if err := p.flushBefore(next); err != nil {
			return err
		}
	}
	p.held = append(p.held, next)
	return nil
}

// holdsItemNumber tells whether all that came before next on its line is the "1." or "1)" of a numbered list.
func (p *parser) holdsItemNumber(next word) bool {
	w := p.held[0]
	if len(p.held) > 1 || !w.first {
		return false
	}
	match := itemNumber.FindStringSubmatch(w.gap + w.text + next.gap)
	return match != nil && !strings.Contains(p.form.literals(), match[1]+" ")
}

// flushBefore reads the words that are held, unless next may belong to them.
func (p *parser) flushBefore(next word) error {
	joins, err := p.form.joins(p.held, next)
	if err != nil || joins && len(p.held) < maxHeld {
		return err
	}
	mayBeHeading := p.holdsHeading()
	if err = p.flush(); err != nil && mayBeHeading {
		return fmt.Errorf("%w; give a list or one column of ids, under a heading of one word at most", err)
	}
	return err
}

func (p *parser) endLine() error {
	if len(p.held) == 0 {
		return nil
	}
	if p.holdsHeading() {
		if _, err := p.form.read(p.held); err != nil {
			p.headingErr, p.held = fmt.Errorf("line %d: %w", p.lexer.line, err), p.held[:0]
			return nil
		}
	}
	return p.flush()
}

func (p *parser) holdsHeading() bool { return p.mayBeHeading && isName(join(p.held)) }

func (p *parser) flush() error {
	values, readErr := p.form.read(p.held)
	p.held = p.held[:0]
	for _, v := range values {
		p.mayBeHeading = false
		if err := p.visit(v); err != nil {
			return err
		}
	}
	return readErr
}

func isDigits(text string) bool { return strings.Trim(text, "0123456789") == "" }

// isName tells whether text can be a column's name and cannot be a damaged id.
func isName(text string) bool {
	return strings.ContainsFunc(text, unicode.IsLetter) && !strings.ContainsFunc(text, unicode.IsNumber) &&
		!noValue.MatchString(text)
}
