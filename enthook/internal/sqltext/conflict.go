package sqltext

import (
	"slices"
	"strconv"
	"strings"
)

// The words with which ent starts and continues what follows the rows.
const (
	onDuplicateKey = " ON DUPLICATE KEY UPDATE "
	onConflict     = " ON CONFLICT"
	doNothing      = " DO NOTHING"
	doUpdate       = " DO UPDATE SET "
	where          = " WHERE "
	returning      = " RETURNING "
	comment        = " /*" // a wrapper's
)

// IsUpsert tells whether the statement says what to do about an existing row.
func (s *Statement) IsUpsert() bool {
	tail := s.Text[s.rowsEnd:]
	return strings.HasPrefix(tail, onDuplicateKey) || strings.HasPrefix(tail, onConflict)
}

// DoesNothing tells whether it is an upsert of PostgreSQL or SQLite that skips a row in conflict.
func (s *Statement) DoesNothing() bool { return s.find(s.rowsEnd, doNothing) < len(s.Text) }

// Target returns the columns after ON CONFLICT, or nil if it names none.
func (s *Statement) Target() (columns []string) {
	rest, more := strings.CutPrefix(s.Text[s.rowsEnd:], onConflict+" (")
	for ; more; rest, more = strings.CutPrefix(rest, ", ") {
		var name string
		if name, rest = CutName(rest); name == "" {
			return nil // an expression, which may be about any column
		}
		columns = append(columns, BareName(name))
	}
	return columns
}

// Fragment is SQL with a ? for each of its arguments.
type Fragment struct {
	Text string
	Args []any
}

// Add appends text and the arguments in it.
func (f *Fragment) Add(text string, args ...any) {
	f.Text, f.Args = f.Text+text, append(f.Args, args...)
}

// AddConflict makes a plain INSERT an upsert. clause starts with ON, and has no arguments.
func (s *Statement) AddConflict(clause string) { s.splice(s.rowsEnd, Fragment{Text: " " + clause}) }

// AssignFirst puts an assignment before the others of a MySQL upsert, where it sees the row as it was stored.
func (s *Statement) AssignFirst(assignment Fragment) {
	assignment.Add(", ")
	s.splice(s.rowsEnd+len(onDuplicateKey), assignment)
}

// AssignLast puts an assignment after the others of a MySQL upsert.
func (s *Statement) AssignLast(assignment string) {
	s.splice(s.find(s.rowsEnd, comment), Fragment{Text: ", " + assignment})
}

// UpdateUnless makes DO UPDATE evaluate instead for a row that meets the condition.
// Other rows are updated as before, under the statement's own WHERE if it has one.
func (s *Statement) UpdateUnless(condition Fragment, instead string) {
	assignments := s.find(s.rowsEnd, doUpdate)
	end := s.find(assignments, returning, comment)
	own := s.find(assignments, where)
	choice := Fragment{Text: "CASE WHEN " + condition.Text + " THEN " + instead + " ELSE ", Args: condition.Args}
	if own < end {
		s.splice(end, Fragment{Text: ") END"})
		choice.Add("(")
		s.splice(own+len(where), choice)
		return
	}
	choice.Text = where + choice.Text + "1 = 1 END"
	s.splice(end, choice)
}

// Return makes the statement return a quoted column, after those that it returns already.
func (s *Statement) Return(column string) {
	separator := ", "
	if s.find(s.rowsEnd, returning) == len(s.Text) {
		separator = returning
	}
	s.splice(s.find(s.rowsEnd, comment), Fragment{Text: separator + column})
}

// ReturnNothing removes RETURNING and its columns.
func (s *Statement) ReturnNothing() {
	start := s.find(s.rowsEnd, returning)
	s.Text = s.Text[:start] + s.Text[s.find(start, comment):]
}

// find returns where the first of the words stands in Text[from:], outside quotes and parentheses, or else len(Text).
func (s *Statement) find(from int, words ...string) int {
	for i, depth := from, 0; i < len(s.Text); i++ {
		switch s.Text[i] {
		case '\'', '"', '`':
			i = closingQuote(s.Text, i)
		case '(':
			depth++
		case ')':
			depth--
		case ' ':
			if depth == 0 && slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(s.Text[i:], word) }) {
				return i
			}
		}
	}
	return len(s.Text)
}

// splice inserts f at a place after the rows.
func (s *Statement) splice(at int, f Fragment) {
	place := len(s.Args)
	if strings.HasPrefix(s.Table, `"`) { // ent quotes so only for PostgreSQL, whose arguments have numbers
		f.Text = Numbered(f.Text, place)
	} else {
		place = min(place, s.rowArgs+len(placeholders(s.Text[s.rowsEnd:at])))
	}
	s.Text = s.Text[:at] + f.Text + s.Text[at:]
	if len(f.Args) > 0 {
		s.Args = slices.Concat(s.Args[:place], f.Args, s.Args[place:])
	}
}

// Numbered writes each ? of text as PostgreSQL does, from $(after+1) on.
func Numbered(text string, after int) string {
	var numbered strings.Builder
	copied := 0
	for n, at := range placeholders(text) {
		numbered.WriteString(text[copied:at] + "$" + strconv.Itoa(after+n+1))
		copied = at + 1
	}
	return numbered.String() + text[copied:]
}

// placeholders returns where text has a ? outside quotes.
func placeholders(text string) (found []int) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\'', '"', '`':
			i = closingQuote(text, i)
		case '?':
			found = append(found, i)
		}
	}
	return found
}
