package sqltext

import "strings"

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
