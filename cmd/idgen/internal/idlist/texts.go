package idlist

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
)

// maxLine is in bytes.
const maxLine = 4096

// decoration is what SQL clients, JSON and spreadsheets put around a value.
const decoration = ",;|│\"'`‘’“”\ufeff\x1a"

// rowCount is the line under a SQL client's table.
var rowCount = regexp.MustCompile(`^\(?\d+ rows?\b`)

// ReadTexts calls visit for each line of r that holds a value such as SO-2027-000123.
// A value may have spaces and commas in it, so there is one on a line. parse tells
// a value from the decoration around it, and from a heading before the first one.
func ReadTexts(r io.Reader, parse func(string) (int64, error), visit func(text string, n int64) error) error {
	in, err := newRuneReader(r)
	if err != nil {
		return err
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLine)
	var headingErr error
	line, sawValue := 1, false
	for ; lines.Scan(); line++ {
		if lines.Err() != nil {
			break // the line may have been cut short
		}
		text, n, err := parseText(lines.Text(), parse)
		switch {
		case err == nil:
			err, sawValue = visit(text, n), true
		case isRuling(text) || rowCount.MatchString(text):
			continue
		case !sawValue && headingErr == nil && isName(text):
			headingErr = fmt.Errorf("line %d: %w", line, err)
			continue
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("line %d: %w", line, err)
	}
	if !sawValue {
		return headingErr
	}
	return nil
}

// ParseTexts is ReadTexts for a command's arguments, each of which is one value.
func ParseTexts(args []string, parse func(string) (int64, error), visit func(text string, n int64) error) error {
	for _, arg := range args {
		text, n, err := parseText(arg, parse)
		if err == nil {
			err = visit(text, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// parseText reads one value as it is or, failing that, without its decoration.
func parseText(given string, parse func(string) (int64, error)) (text string, n int64, err error) {
	text = strings.TrimSpace(given)
	if n, err = parse(text); err != nil {
		text = strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(decoration, r) })
		n, err = parse(text)
	}
	return text, n, err
}
