package enthook

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
)

// A row that idgen never saw may hold a value that has just been drawn, and an upsert would take
// that row for its own. No read beforehand can rule this out, so the statement itself is made
// to fail when it meets such a row. No dialect can raise an error there, except by bad arithmetic or a bad cast.
const (
	mysqlFailure    = "~0 + " // overflows if 1 is added
	postgresMark    = "idgen: taken "
	sqliteFailure   = "abs(-9223372036854775807 - 1)"
	sqliteComplaint = "integer overflow"
)

// drawnFields returns the fields in which some row has a drawn value.
func (in *insertion) drawnFields() []*taggedField {
	return slices.DeleteFunc(slices.Clone(in.entity.fields), func(f *taggedField) bool {
		return !slices.ContainsFunc(in.drawnOf(f), func(v tagged.Value) bool { return !v.IsZero() })
	})
}

// scopeOf returns the columns of f's per. Only a row that agrees in them has the same number.
func (in *insertion) scopeOf(f *taggedField) []int { return f.Inputs()[:len(f.Tag.PerFields())] }

// metDrawn returns the condition that the stored row has a value which the proposed row has drawn.
func (in *insertion) metDrawn(fields []*taggedField) (condition sqltext.Fragment) {
	stored := func(column string) string { return in.entity.quoted + "." + column }
	same := func(column string) string {
		switch {
		case in.driver.mysql:
			return stored(column) + " <=> VALUES(" + column + ")"
		case in.driver.postgres:
			return stored(column) + " IS NOT DISTINCT FROM excluded." + column
		}
		return stored(column) + " IS excluded." + column
	}
	for i, f := range fields {
		if i > 0 {
			condition.Add(" OR ")
		}
		condition.Add(same(f.Quoted))
		for _, column := range in.scopeOf(f) {
			condition.Add(" AND " + same(in.entity.columns[column].Quoted))
		}
		// A preset is meant to meet its row.
		if drawn := in.drawnOf(f); slices.ContainsFunc(drawn, tagged.Value.IsZero) {
			list := listOf(drawn)
			condition.Add(" AND "+stored(f.Quoted)+" IN "+list.Text, list.Args...)
		}
	}
	return condition
}

// listOf returns the values that are not zero, in parentheses. Integers take none of the statement's limited arguments.
func listOf(values []tagged.Value) (list sqltext.Fragment) {
	var items []string
	for _, v := range values {
		switch {
		case v.Text != "":
			items, list.Args = append(items, "?"), append(list.Args, v.Text)
		case !v.IsZero():
			items = append(items, strconv.FormatInt(v.Number, 10))
		}
	}
	list.Text = "(" + strings.Join(items, ", ") + ")"
	return list
}

// guardMySQL guards every upsert, since MySQL's meets a row on any unique key.
func (in *insertion) guardMySQL() {
	if fields := in.drawnFields(); len(fields) > 0 {
		column, met := fields[0].Quoted, in.metDrawn(fields)
		in.sql.AssignFirst(sqltext.Fragment{Text: column + " = IF(" + mysqlFailure + "(" + met.Text + "), " + column + ", NULL)", Args: met.Args})
	}
}

// guardReturning guards an upsert of PostgreSQL or SQLite. DO NOTHING has no place for a
// condition: it is made to return the fields that [insertion.checkSkipped] then has to check.
func (in *insertion) guardReturning() (watched []*taggedField) {
	fields := in.drawnFields()
	if target := in.sql.Target(); target != nil { // a conflict on any other column is an error already
		fields = slices.DeleteFunc(fields, func(f *taggedField) bool { return !slices.Contains(target, f.DBName) })
	}
	switch {
	case len(fields) == 0:
	case in.sql.DoesNothing():
		for _, f := range fields {
			in.sql.Return(f.Quoted)
		}
		return fields
	case in.driver.postgres: // a constant would fail when the statement is planned
		in.sql.UpdateUnless(in.metDrawn(fields), "CAST('"+postgresMark+"' || excluded."+fields[0].Quoted+" AS boolean)")
	default:
		in.sql.UpdateUnless(in.metDrawn(fields), sqliteFailure)
	}
	return nil
}

// explainGuard turns the database's complaint about a guard into what has happened.
func (in *insertion) explainGuard(err error) error {
	if err == nil || len(in.drawnFields()) == 0 {
		return err
	}
	text := err.Error()
	if strings.Contains(text, "Error 1690") && strings.Contains(text, "~") || strings.Contains(text, postgresMark) ||
		strings.Contains(in.sql.Text, sqliteFailure) && strings.Contains(text, sqliteComplaint) {
		return fmt.Errorf("%s: %w: %w", in.entity.name, core.ErrUnknownRow, adapter.ErrTaken)
	}
	return err
}
