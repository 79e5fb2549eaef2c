// Package sqltext reads and amends the INSERT statements that ent writes. It is
// all of enthook that relies on the text of ent's SQL, and is no general SQL parser.
package sqltext

import (
	"slices"
	"strings"
)

// Statement is an INSERT of the form that ent writes:
//
//	INSERT INTO `table` (`a`, `b`) VALUES (?, NULL), (?, f(?)) ON …
type Statement struct {
	Text string
	Args []any
	// Table is as written, with its quotes and schema.
	Table string
	// Rows counts the rows after VALUES.
	Rows int

	columns []string
	// cells has, row by row, each value's index in Args, or Unbound.
	cells []int
	// rowsEnd is where the last row ends in Text, and rowArgs how many arguments the rows take.
	rowsEnd, rowArgs int
}

// Unbound is the place of a value that is not one argument, such as NULL, and of a column that the statement lacks.
const Unbound = -1

// TableOf returns the table of an INSERT as written, or "" for another statement.
// It allocates nothing, since every statement passes through it.
func TableOf(query string) string {
	table, _ := cutTable(query)
	return table
}

func cutTable(query string) (table, rest string) {
	for strings.HasPrefix(query, "/*") { // a wrapper's comment
		_, query, _ = strings.Cut(query, "*/")
		query = strings.TrimLeft(query, " \n")
	}
	rest, isInsert := strings.CutPrefix(query, "INSERT INTO ")
	if !isInsert {
		return "", ""
	}
	return CutName(rest)
}

// Parse reads query into s, whose room it uses again. It reports false if query has another form.
func (s *Statement) Parse(query string, args []any) bool {
	table, rest := cutTable(query)
	*s = Statement{Text: query, Args: args, Table: table, columns: s.columns[:0], cells: s.cells[:0]}
	for rest, more := strings.CutPrefix(rest, " ("); more; rest, more = strings.CutPrefix(rest, ", ") {
		var name string
		name, rest = CutName(rest)
		s.columns = append(s.columns, BareName(name))
		if rows, last := strings.CutPrefix(rest, ") VALUES "); last {
			return table != "" && s.parseRows(len(query)-len(rows))
		}
	}
	return false
}

// parseRows reads the rows that start at Text[start].
func (s *Statement) parseRows(start int) bool {
	text := s.Text
	var depth, argsInCell int
	for i := start; i < len(text) && (depth > 0 || strings.IndexByte("(, ", text[i]) >= 0); i++ {
		switch c := text[i]; {
		case c == '?' || c == '$':
			s.rowArgs++
			argsInCell++
		case c == '\'':
			i = closingQuote(text, i)
		case c == '(':
			depth++
		case depth == 1 && (c == ',' || c == ')'):
			place := Unbound
			if argsInCell == 1 {
				place = s.rowArgs - 1
			}
			s.cells, argsInCell = append(s.cells, place), 0
			if c == ')' {
				depth, s.rowsEnd = 0, i+1
				if s.Rows++; len(s.cells) != s.Rows*len(s.columns) {
					return false
				}
			}
		case c == ')':
			depth--
		}
	}
	return depth == 0 && s.Rows > 0 && s.rowArgs <= len(s.Args)
}

// closingQuote returns the index of the quote that closes the one at text[open], or the end of text.
func closingQuote(text string, open int) int {
	length := strings.IndexByte(text[open+1:], text[open])
	if length < 0 {
		return len(text)
	}
	return open + 1 + length
}

// Columns returns the names of the columns, with no quotes.
func (s *Statement) Columns() []string { return s.columns }

// Column returns the place of a column in each row, or [Unbound].
func (s *Statement) Column(name string) int { return slices.Index(s.columns, name) }

// Arg returns the index in Args of a row's value at a place from [Statement.Column], or [Unbound].
func (s *Statement) Arg(row, column int) int {
	if column == Unbound {
		return Unbound
	}
	return s.cells[row*len(s.columns)+column]
}
