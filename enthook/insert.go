package enthook

import (
	"reflect"
	"strconv"
	"strings"
)

// cutName splits a quoted name, which may be qualified, off the start of text.
func cutName(text string) (name, rest string) {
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

// lastPart drops the qualifiers of a name from cutName.
func lastPart(name string) string {
	if name == "" {
		return ""
	}
	return name[strings.LastIndexByte(name[:len(name)-1], name[len(name)-1]):]
}

func unquoted(part string) string { return part[1 : len(part)-1] }

// insert is a statement of the form that ent writes:
//
//	INSERT INTO `table` (`a`, `b`) VALUES (?, NULL), (?, f(?)) ON …
type insert struct {
	text string
	args []any
	// changed is set once args is a copy with ids of ours.
	changed bool
	// table is as written, and body is what follows it.
	table, body string
}

// asInsert allocates nothing, since every statement passes through it.
func asInsert(query string, args any) (insert, bool) {
	rest, isInsert := strings.CutPrefix(query, "INSERT INTO ")
	values, isList := args.([]any)
	if !isInsert || !isList {
		return insert{}, false
	}
	table, body := cutName(rest)
	return insert{text: query, args: values, table: table, body: body}, table != ""
}

func (in insert) isUpsert() bool {
	return strings.Contains(in.body, ") ON DUPLICATE KEY UPDATE ") || strings.Contains(in.body, ") ON CONFLICT")
}

// columnIndex returns the place of column in each row, or -1.
func (in insert) columnIndex(column string) int {
	names, _, _ := strings.Cut(strings.TrimPrefix(in.body, " ("), ") VALUES ")
	index := 0
	for name := range strings.SplitSeq(names, ", ") {
		if len(name) > 2 && unquoted(name) == column {
			return index
		}
		index++
	}
	return -1
}

// positions returns for each row the index in args of its value for column. It
// returns nil unless every row binds exactly one value there.
func (in insert) positions(column string) []int { return in.appendPositions(nil, column) }

// appendPositions is positions, in the room of the empty slice found.
func (in insert) appendPositions(found []int, column string) []int {
	_, tuples, ok := strings.Cut(in.body, ") VALUES ")
	wanted := in.columnIndex(column)
	if !ok || wanted < 0 {
		return nil
	}
	var rows, depth, cell, bound int
	var quoted bool
	for i := 0; i < len(tuples) && (depth > 0 || strings.IndexByte("(, ", tuples[i]) >= 0); i++ {
		switch c := tuples[i]; {
		case c == '\'' || quoted:
			quoted = quoted != (c == '\'')
		case c == '(':
			depth++
		case c == ')':
			if depth--; depth == 0 {
				if rows, cell = rows+1, 0; len(found) != rows {
					return nil
				}
			}
		case c == ',' && depth == 1:
			cell++
		case c == '?' || c == '$':
			if cell == wanted {
				found = append(found, bound)
			}
			bound++
		}
	}
	if depth != 0 || bound > len(in.args) {
		return nil
	}
	return found
}

// values returns each row's value for column, or nil as positions does.
func (in insert) values(column string) []any {
	var values []any
	for _, i := range in.positions(column) {
		values = append(values, in.args[i])
	}
	return values
}

// keyText writes a key as the database does, so that keys of any Go type can be compared.
func keyText(key reflect.Value) string {
	switch key = reflect.Indirect(key); {
	case key.CanInt():
		return strconv.FormatInt(key.Int(), 10)
	case key.CanUint():
		return strconv.FormatUint(key.Uint(), 10)
	}
	return key.String()
}
