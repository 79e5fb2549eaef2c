package sqltext

import (
	"slices"
	"strings"
)

// CutName splits a quoted name, which may be qualified, off the start of text.
// The name is empty if text starts with none.
func CutName(text string) (name, rest string) {
	end := 0
	for next := 0; next < len(text) && (text[next] == '`' || text[next] == '"'); next = end + 1 {
		length := strings.IndexByte(text[next+1:], text[next])
		if length < 0 {
			break
		}
		if end = next + length + 2; !strings.HasPrefix(text[end:], ".") {
			break
		}
	}
	return text[:end], text[end:]
}

// BareName returns a name from [CutName] without its qualifiers and quotes.
func BareName(name string) string {
	if name == "" {
		return ""
	}
	last := len(name) - 1
	return name[strings.LastIndexByte(name[:last], name[last])+1 : last]
}

// SkipComments returns query from its first word on. It allocates nothing, since every statement passes through it.
func SkipComments(query string) string {
	for {
		query = strings.TrimLeft(query, " \t\r\n")
		length := commentLength(query)
		if strings.HasPrefix(query, "#") { // a comment only here: further on, it may be PostgreSQL's operator
			length = lengthThrough(query, "\n")
		}
		if length == 0 {
			return query
		}
		query = query[length:]
	}
}

// commentLength returns the length of the comment that text starts with, or 0.
func commentLength(text string) int {
	switch {
	case strings.HasPrefix(text, "/*"):
		return 2 + lengthThrough(text[2:], "*/")
	case strings.HasPrefix(text, "--"):
		return lengthThrough(text, "\n")
	}
	return 0
}

// lengthThrough returns the length of text up to and including the first end, or all of it.
func lengthThrough(text, end string) int {
	if i := strings.Index(text, end); i >= 0 {
		return i + len(end)
	}
	return len(text)
}

// closingQuote returns the index of the quote that closes the one at text[open], or the last index of text.
func closingQuote(text string, open int) int {
	return open + lengthThrough(text[open+1:], text[open:open+1])
}

// splitAt splits text before the first of the words that stands outside quotes and parentheses.
// rest is empty if there is none.
func splitAt(text string, words ...string) (before, rest string) {
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\'' || c == '"' || c == '`':
			i = closingQuote(text, i)
		case c == '(':
			depth++
		case c == ')':
			depth--
		case depth == 0 && slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(text[i:], w) }):
			return text[:i], text[i:]
		}
	}
	return text, ""
}
