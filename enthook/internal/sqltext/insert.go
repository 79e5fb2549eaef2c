// Package sqltext reads and amends the INSERT and UPDATE statements that ent writes. It is all of enthook that relies
// on the text of ent's SQL, and is no general SQL parser: it reports any other form as unreadable, and never guesses.
//
// It imports only the standard library.
package sqltext

import (
	"slices"
	"strings"
)

// Insert is an INSERT of the form that ent writes:
//
//	INSERT INTO `table` (`a`, `b`) VALUES (?, NULL), (?, f(?)) ON … RETURNING …
type Insert struct {
	Params
	// Table is as written, with its quotes and schema.
	Table string
	// Columns have no quotes.
	Columns []string
	// Rows counts the rows after VALUES.
	Rows int
	// Conflict is nil unless the statement is an upsert.
	Conflict *Conflict
	// Returning is the quoted columns after RETURNING, or "".
	Returning string

	// cells has, row by row, each value's index in Args, or Unbound.
	cells []int
	// head is the text through the last row, and takes the first headArgs arguments.
	head     string
	headArgs int
	// comments are those that stood after the rows.
	comments string
}

// Conflict is what an upsert does about an existing row. Its texts have markers.
type Conflict struct {
	// Clause is the words before the action, such as ON CONFLICT ("a") or ON DUPLICATE KEY.
	Clause string
	// Target has the columns that Clause names. It is nil if that names none, or an expression.
	Target []string
	// Set is nil for DO NOTHING.
	Set []Assignment
	// Where is the condition of DO UPDATE with no keyword, or "".
	Where string
}

const (
	onDuplicateKey = "ON DUPLICATE KEY"
	onConflict     = "ON CONFLICT"
)

// Unbound is the place of a value that is not one argument, such as NULL, and of a column that the statement lacks.
const Unbound = -1

// InsertedTable returns the table of an INSERT as written, or "" for another statement.
func InsertedTable(query string) string {
	table, _ := cutTable(query, "INSERT INTO ")
	return table
}

// cutTable returns the table that follows verb at the start of query, and the rest.
func cutTable(query, verb string) (table, rest string) {
	if rest, starts := strings.CutPrefix(SkipComments(query), verb); starts {
		return CutName(rest)
	}
	return "", ""
}

// Parse reads query into s, whose slices it uses again. It reports false if query has another form.
func (s *Insert) Parse(query string, args []any) bool {
	table, rest := cutTable(query, "INSERT INTO ")
	*s = Insert{Params: newParams(table, args), Table: table, Columns: s.Columns[:0], cells: s.cells[:0]}
	for _, noColumns := range []string{" VALUES ()", " DEFAULT VALUES"} {
		if tail, found := strings.CutPrefix(rest, noColumns); found {
			s.Rows, s.head = 1, query[:len(query)-len(tail)]
			return table != "" && s.parseTail(tail)
		}
	}
	for rest, more := strings.CutPrefix(rest, " ("); more; rest, more = strings.CutPrefix(rest, ", ") {
		var name string
		name, rest = CutName(rest)
		s.Columns = append(s.Columns, BareName(name))
		if rows, last := strings.CutPrefix(rest, ") VALUES "); last {
			return table != "" && s.parseRows(query, len(query)-len(rows)) && s.parseTail(query[len(s.head):])
		}
	}
	return false
}

// parseRows reads the rows that start at text[start].
func (s *Insert) parseRows(text string, start int) bool {
	var depth, argsInCell int
	for i := start; i < len(text) && (depth > 0 || strings.IndexByte("(, ", text[i]) >= 0); i++ {
		switch c := text[i]; {
		case c == '?' || c == '$':
			s.headArgs++
			argsInCell++
		case c == '\'':
			i = closingQuote(text, i)
		case c == '(':
			depth++
		case depth == 1 && (c == ',' || c == ')'):
			place := Unbound
			if argsInCell == 1 {
				place = s.headArgs - 1
			}
			s.cells, argsInCell = append(s.cells, place), 0
			if c == ')' {
				depth, s.head = 0, text[:i+1]
				if s.Rows++; len(s.cells) != s.Rows*len(s.Columns) {
					return false
				}
			}
		case c == ')':
			depth--
		}
	}
	return depth == 0 && s.Rows > 0 && s.headArgs <= len(s.Args)
}

// parseTail reads what follows the rows.
func (s *Insert) parseTail(tail string) (ok bool) {
	if tail, s.comments, ok = s.mark(tail, s.headArgs); !ok {
		return false
	}
	tail, returning := splitAt(tail, " RETURNING ")
	s.Returning = strings.TrimPrefix(returning, " RETURNING ")
	if tail = strings.TrimSpace(tail); tail != "" {
		s.Conflict = parseConflict(tail)
	}
	return tail == "" || s.Conflict != nil
}

// parseConflict returns nil for a clause of another form.
func parseConflict(text string) *Conflict {
	c := &Conflict{Clause: onDuplicateKey}
	assignments, updates := strings.CutPrefix(text, onDuplicateKey+" UPDATE ")
	if strings.HasPrefix(text, onConflict) {
		c.Clause, text = splitAt(text, " DO ")
		if c.Target = targetOf(c.Clause); text == " DO NOTHING" {
			return c
		}
		assignments, updates = strings.CutPrefix(text, " DO UPDATE SET ")
	}
	assignments, where := splitAt(assignments, " WHERE ")
	c.Set, c.Where = parseAssignments(assignments), strings.TrimPrefix(where, " WHERE ")
	if !updates || c.Set == nil {
		return nil
	}
	return c
}

func targetOf(clause string) (columns []string) {
	rest, more := strings.CutPrefix(clause, onConflict+" (")
	for ; more; rest, more = strings.CutPrefix(rest, ", ") {
		var name string
		if name, rest = CutName(rest); name == "" {
			return nil
		}
		columns = append(columns, BareName(name))
	}
	return columns
}

// IgnoreConflicts makes a plain INSERT skip the rows that exist. With a quoted column it takes the form of
// ON DUPLICATE KEY, which has to assign something.
func (s *Insert) IgnoreConflicts(column string) {
	if s.Conflict = (&Conflict{Clause: onConflict}); column != "" {
		s.Conflict = &Conflict{Clause: onDuplicateKey, Set: []Assignment{{BareName(column), column, column}}}
	}
}

// Query returns the statement as it is now.
func (s *Insert) Query() (query string, args []any) {
	var tail string
	switch c := s.Conflict; {
	case c == nil:
	case c.Set == nil:
		tail = " " + c.Clause + " DO NOTHING"
	case c.Clause == onDuplicateKey:
		tail = " " + c.Clause + " UPDATE " + joinAssignments(c.Set)
	default:
		tail = " " + c.Clause + " DO UPDATE SET " + joinAssignments(c.Set)
	}
	if s.Conflict != nil && s.Conflict.Where != "" {
		tail += " WHERE " + s.Conflict.Where
	}
	if s.Returning != "" {
		tail += " RETURNING " + s.Returning
	}
	if s.Conflict == nil { // the tail has no arguments, so those of a large bulk need no copy
		return s.head + (tail + s.comments), s.Args[:s.headArgs]
	}
	return s.renderAfter(s.head, s.Args[:s.headArgs], tail+s.comments)
}

// Column returns the place of a column in each row, or [Unbound].
func (s *Insert) Column(name string) int {
	return slices.IndexFunc(s.Columns, func(column string) bool { return strings.EqualFold(column, name) })
}

// Arg returns the index in Args of a row's value at a place from [Insert.Column], or [Unbound].
func (s *Insert) Arg(row, column int) int {
	if column == Unbound {
		return Unbound
	}
	return s.cells[row*len(s.Columns)+column]
}
