// Package insertsql reads the INSERT statements that ent writes. It is all of
// enthook that relies on the text of ent's SQL, and is no general SQL parser.
package insertsql

import "strings"

// Statement is a statement of the form that ent writes:
//
//	INSERT INTO `table` (`a`, `b`) VALUES (?, NULL), (?, f(?)) ON …
type Statement struct {
	Text string
	Args []any
	// Table is as written, and body is what follows it.
	Table, body string
}

// Parse recognises an INSERT. It allocates nothing, since every statement passes through it.
func Parse(query string, args any) (Statement, bool) {
	rest, isInsert := strings.CutPrefix(query, "INSERT INTO ")
	values, isList := args.([]any)
	if !isInsert || !isList {
		return Statement{}, false
	}
	table, body := CutName(rest)
	return Statement{Text: query, Args: values, Table: table, body: body}, table != ""
}

// IsUpsert tells whether the statement says what to do about an existing row.
func (in Statement) IsUpsert() bool {
	return strings.Contains(in.body, ") ON DUPLICATE KEY UPDATE ") || strings.Contains(in.body, ") ON CONFLICT")
}

// ColumnIndex returns the place of column in each row, or -1.
func (in Statement) ColumnIndex(column string) int {
	names, _, _ := strings.Cut(strings.TrimPrefix(in.body, " ("), ") VALUES ")
	index := 0
	for name := range strings.SplitSeq(names, ", ") {
		if len(name) > 2 && name[1:len(name)-1] == column {
			return index
		}
		index++
	}
	return -1
}

// Positions returns for each row the index in args of its value for column. It
// returns nil unless every row binds exactly one value there.
func (in Statement) Positions(column string) []int { return in.AppendPositions(nil, column) }

// AppendPositions is Positions, in the room of the empty slice found.
func (in Statement) AppendPositions(found []int, column string) []int {
	_, tuples, ok := strings.Cut(in.body, ") VALUES ")
	wanted := in.ColumnIndex(column)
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
	if depth != 0 || bound > len(in.Args) {
		return nil
	}
	return found
}

// Values returns each row's value for column, or nil as Positions does.
func (in Statement) Values(column string) []any {
	var values []any
	for _, i := range in.Positions(column) {
		values = append(values, in.Args[i])
	}
	return values
}
