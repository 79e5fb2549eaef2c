package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// output is buffered standard output. It remembers a failed write, so it is enough to check the error of Flush.
type output struct {
	*bufio.Writer
	json    bool
	encoder *json.Encoder
}

func newOutput(w io.Writer) *output {
	o := &output{Writer: bufio.NewWriter(w)}
	o.encoder = json.NewEncoder(o)
	o.encoder.SetEscapeHTML(false)
	return o
}

// record prints value as a line of JSON if that was asked for, and else the formatted text.
func (o *output) record(value any, format string, args ...any) error {
	if o.json {
		return o.encoder.Encode(value)
	}
	_, err := fmt.Fprintf(o, format, args...)
	return err
}

// formatTime writes RFC 3339 in UTC, at a fixed width so that it lines up and sorts.
func formatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// printable quotes a stored text if it could control a terminal, or has spaces that a reader would not see.
func printable(text string) string {
	if text == "" {
		return "-"
	}
	unprintable := func(r rune) bool { return !unicode.IsPrint(r) }
	if !utf8.ValidString(text) || text != strings.TrimSpace(text) || strings.ContainsFunc(text, unprintable) {
		return strconv.Quote(text)
	}
	return text
}
