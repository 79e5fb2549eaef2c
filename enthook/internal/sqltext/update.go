package sqltext

import (
	"regexp"
	"strings"
)

// Assignment is one item of a SET clause.
type Assignment struct {
	// Column has no quotes, and Target is the same as the statement writes it.
	Column, Target string
	// Value is an expression, with markers.
	Value string
}

var plainName = regexp.MustCompile(`^\w+`)

// parseAssignments returns nil unless text is of the form `a` = …, `b` = ….
func parseAssignments(text string) (set []Assignment) {
	for more := true; more; text, more = strings.CutPrefix(text, ",") {
		var item string
		item, text = splitAt(text, ",")
		item = strings.TrimSpace(item)
		target, _ := CutName(item)
		column := BareName(target)
		if target == "" {
			target = plainName.FindString(item)
			column = target
		}
		value, assigns := strings.CutPrefix(strings.TrimSpace(item[len(target):]), "=")
		if target == "" || !assigns {
			return nil
		}
		set = append(set, Assignment{Column: column, Target: target, Value: strings.TrimSpace(value)})
	}
	return set
}

func joinAssignments(set []Assignment) string {
	items := make([]string, len(set))
	for i, a := range set {
		items[i] = a.Target + " = " + a.Value
	}
	return strings.Join(items, ", ")
}

// Update is an UPDATE of the form that ent writes:
//
//	UPDATE `table` SET `a` = NULL, `b` = ? WHERE … ORDER BY … LIMIT 1
type Update struct {
	Params
	// Table is as written, with its quotes and schema.
	Table string
	Set   []Assignment
	// Where has markers and no keyword. It is empty if there is none.
	Where string

	// before is all up to the assignments, and after all that follows Where.
	before, after string
}

// UpdatedTable returns the quoted table of an UPDATE, or "" for another statement.
// It knows more forms than [ParseUpdate], so that those can be refused.
func UpdatedTable(query string) string {
	query = SkipComments(query)
	if strings.HasPrefix(query, "WITH ") { // from a modifier's Prefix
		_, query = splitAt(query, "UPDATE ")
	}
	const verb = "UPDATE"
	if len(query) < len(verb) || !strings.EqualFold(query[:len(verb)], verb) {
		return ""
	}
	table, _ := CutName(SkipComments(query[len(verb):]))
	return table
}

// ParseUpdate reports false if query has another form.
func ParseUpdate(query string, args []any) (u Update, ok bool) {
	table, rest := cutTable(query, "UPDATE ")
	rest, sets := strings.CutPrefix(rest, " SET ")
	u = Update{Params: newParams(table, args), Table: table, before: query[:len(query)-len(rest)]}
	rest, comments, ok := u.mark(rest, 0)
	rest, u.after = splitAt(rest, " RETURNING ", " ORDER BY ", " LIMIT ")
	assignments, where := splitAt(rest, " WHERE ")
	u.Set, u.Where = parseAssignments(assignments), strings.TrimPrefix(where, " WHERE ")
	u.after += comments
	return u, ok && sets && table != "" && u.Set != nil
}

// Query returns the statement as it is now.
func (u *Update) Query() (query string, args []any) {
	text := joinAssignments(u.Set)
	if u.Where != "" {
		text += " WHERE " + u.Where
	}
	return u.renderAfter(u.before, nil, text+u.after)
}
