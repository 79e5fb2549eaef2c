package idlist

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxToken is in bytes.
const maxToken = 128

const (
	separators = ",;|()[]{}\"'`‘’“”„«»，、；│\ufeff\x1a"
	// ruling draws bullets and the lines of a table, and starts a spreadsheet's ="…".
	ruling = "-+=*•─┌┐└┘├┤┬┴┼"
)

// token is a run of characters between separators.
type token struct {
	text string
	// joiner is the separator before it, if there is just one and a token before that.
	joiner rune
}

// lexer splits its input into lines of tokens, and drops comments and ruling.
type lexer struct {
	in   io.RuneReader
	line int

	token   func(token) error
	endLine func() error

	text     []byte
	joiner   rune
	gap      int // separators since the line's last token, or -1 before its first
	skipping bool
}

// skipLine drops the rest of the line.
func (l *lexer) skipLine() { l.skipping = true }

func (l *lexer) run() error {
	l.line, l.gap = 1, -1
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
	case string(l.text) == "#" && (unicode.IsSpace(r) || r == '#'), string(l.text) == "//" && unicode.IsSpace(r):
		// A comment needs its space: #123 is an id to most who write it, and must not vanish.
		l.text, l.skipping = l.text[:0], true
		return nil
	case unicode.IsSpace(r) || strings.ContainsRune(separators, r):
		err := l.endToken()
		if l.joiner = r; l.gap >= 0 {
			l.gap++
		}
		return err
	case unicode.Is(unicode.Cf, r): // invisible, and left by copying from web pages
		return nil
	case unicode.IsControl(r):
		return fmt.Errorf("the input holds the control character %U; it must be text, in UTF-8 or UTF-16", r)
	}
	if len(l.text) >= maxToken {
		if !isRuling(string(l.text)) {
			return fmt.Errorf("%.24q… is too long to be an id", l.text)
		}
		l.text = append(l.text[:0], "--"...)
	}
	l.text = utf8.AppendRune(l.text, r)
	return nil
}

func (l *lexer) endToken() error {
	t := token{text: string(l.text)}
	l.text = l.text[:0]
	if isRuling(t.text) || t.text == "#" || t.text == "//" {
		return nil
	}
	if l.gap == 1 {
		t.joiner = l.joiner
	}
	l.gap = 0
	return l.token(t)
}

func (l *lexer) newline() error {
	if err := l.endToken(); err != nil {
		return err
	}
	l.gap, l.skipping = -1, false
	return l.endLine()
}

func isRuling(text string) bool { return strings.Trim(text, ruling) == "" }
