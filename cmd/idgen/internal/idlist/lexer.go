package idlist

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxWord bounds a word, and the gap between two, in bytes.
const maxWord = 1024

const (
	separators = ",;|()[]{}\"'`‘’“”„«»，、；│\ufeff\x1a"
	// ruling has the characters that draw bullets and a table's lines, and the = of a spreadsheet's ="…".
	ruling = "-+=*•─┌┐└┘├┤┬┴┼"
)

// word is a run of characters between spaces or separators.
type word struct {
	text string
	// gap is what came between the previous word, or the start of the line, and this one.
	gap string
	// first is set if no word came before it on its line.
	first bool
}

// join returns words as they were written.
func join(words []word) string {
	text := words[0].text
	for _, w := range words[1:] {
		text += w.gap + w.text
	}
	return text
}

// lexer splits its input into lines of words, and drops comments and ruling.
type lexer struct {
	in   io.RuneReader
	line int
	// literals are characters that are neither separators nor the start of a comment.
	literals string

	word    func(word) error
	endLine func() error

	text, gap       []byte
	first, skipping bool
}

// skipLine drops the rest of the line.
func (l *lexer) skipLine() { l.skipping = true }

func (l *lexer) run() error {
	l.line, l.first = 1, true
	for previous := rune(0); ; {
		r, _, err := l.in.ReadRune()
		switch {
		case errors.Is(err, io.EOF):
			return l.newline()
		case err != nil:
			return err
		case r == '\n' && previous == '\r':
		case r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029':
			if err = l.newline(); err == nil {
				l.line++
			}
		case !l.skipping:
			err = l.add(r)
		}
		if err != nil {
			return err
		}
		previous = r
	}
}

func (l *lexer) add(r rune) error {
	if '０' <= r && r <= '９' {
		r += '0' - '０'
	}
	switch {
	case '0' <= r && r <= '9':
	case l.startsComment(r):
		l.text, l.skipping = l.text[:0], true
		return nil
	case unicode.IsSpace(r) || strings.ContainsRune(separators, r) && !strings.ContainsRune(l.literals, r):
		err := l.endWord()
		l.extendGap(string(r))
		return err
	case unicode.Is(unicode.Cf, r): // invisible, and left by copying from web pages
		return nil
	case unicode.IsControl(r):
		return fmt.Errorf("the input holds the control character %U; "+
			"it must be text, in UTF-8 or in UTF-16 with a byte order mark", r)
	}
	if len(l.text) >= maxWord {
		if !isRuling(string(l.text)) {
			return fmt.Errorf("%.24q… is too long to be an id", l.text)
		}
		l.text = append(l.text[:0], "--"...)
	}
	l.text = utf8.AppendRune(l.text, r)
	return nil
}

// startsComment tells whether the word so far and r start a comment. A space must follow the mark, since most who
// write #123 mean an id.
func (l *lexer) startsComment(r rune) bool {
	return (unicode.IsSpace(r) || r == '#') && l.atCommentSign()
}

func (l *lexer) atCommentSign() bool {
	return (string(l.text) == "#" || string(l.text) == "//") && !strings.Contains(l.literals, string(l.text))
}

func (l *lexer) extendGap(text string) {
	if len(l.gap) >= maxWord {
		l.gap = append(l.gap[:0], "; "...) // words that are so far apart are not one value
	}
	l.gap = append(l.gap, text...)
}

func (l *lexer) endWord() error {
	text, isWord := string(l.text), !l.atCommentSign()
	l.text = l.text[:0]
	if !isWord || isRuling(text) {
		l.extendGap(text)
		return nil
	}
	w := word{text: text, gap: string(l.gap), first: l.first}
	l.gap, l.first = l.gap[:0], false
	return l.word(w)
}

func (l *lexer) newline() error {
	if err := l.endWord(); err != nil {
		return err
	}
	l.gap, l.first, l.skipping = l.gap[:0], true, false
	return l.endLine()
}

func isRuling(text string) bool { return strings.Trim(text, ruling) == "" }
