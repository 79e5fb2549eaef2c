package entruntime

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// expr is a piece of SQL with the values that it binds. One of those may be a Querier of ent's.
type expr = sqldialect.Expr

// sqlOf joins pieces, each of which is a string of SQL or an expr.
func sqlOf(pieces ...any) (e expr) {
	var text strings.Builder
	for _, piece := range pieces {
		switch piece := piece.(type) {
		case string:
			text.WriteString(piece)
		case expr:
			text.WriteString(piece.SQL)
			e.Args = append(e.Args, piece.Args...)
		}
	}
	e.SQL = text.String()
	return e
}

func bound(value any) expr { return expr{SQL: "?", Args: []any{value}} }

// querier hands e to ent's builder, which writes the placeholders.
func querier(e expr) entsql.Querier {
	return entsql.ExprFunc(func(b *entsql.Builder) {
		e.Write(func(text string) { b.WriteString(text) }, func(arg any) { b.Arg(arg) })
	})
}

// render returns the text of e, with placeholders that count from 1, and their values.
func (r *Runtime) render(e expr) (string, []any) {
	var b entsql.Builder
	b.SetDialect(r.driver.Dialect())
	return b.Join(querier(e)).Query()
}

func caseWhen(condition, then, otherwise expr) expr {
	return sqlOf("CASE WHEN ", condition, " THEN ", then, " ELSE ", otherwise, " END")
}

// listOf returns values in parentheses. Integers take none of the statement's limited arguments.
func listOf(values []any) (list expr) {
	items := make([]string, len(values))
	for i, value := range values {
		switch sent, _ := tagged.SentForm(reflect.ValueOf(value)); sent.(type) {
		case int64, uint64:
			items[i] = fmt.Sprint(sent)
		default:
			items[i], list.Args = "?", append(list.Args, value)
		}
	}
	list.SQL = "(" + strings.Join(items, ", ") + ")"
	return list
}

// describe returns a text that is equal for values which the database is sent alike, or has returned for them.
func describe(v reflect.Value) string {
	switch sent, _ := tagged.SentForm(v); sent := sent.(type) {
	case nil:
		return "NULL"
	case []byte:
		return strconv.Quote(string(sent))
	default:
		return strconv.Quote(fmt.Sprint(sent))
	}
}

// matching returns the condition that a row agrees with one of the new rows in the columns of key. It lists the values
// of the first column together. qualify says how to write a quoted column.
func (in *insertion) matching(rows []int, key []string, qualify func(column string) string) expr {
	var order []string
	firstRows, listed := map[string]int{}, map[string][]any{}
	for _, row := range rows {
		var others strings.Builder
		for _, column := range key[1:] {
			others.WriteString(describe(reflect.ValueOf(in.value(row, column))))
		}
		group := others.String()
		if listed[group] == nil {
			order, firstRows[group] = append(order, group), row
		}
		listed[group] = append(listed[group], in.value(row, key[0]))
	}
	groups := make([]expr, len(order))
	for i, group := range order {
		terms := []any{qualify(in.quote(key[0])), " IN ", listOf(listed[group])}
		for _, column := range key[1:] {
			if value := in.value(firstRows[group], column); value == nil {
				terms = append(terms, " AND ", qualify(in.quote(column)), " IS NULL")
			} else {
				terms = append(terms, " AND ", qualify(in.quote(column)), " = ", bound(value))
			}
		}
		groups[i] = sqlOf(terms...)
	}
	return sqldialect.AnyOf(groups)
}

func unqualified(column string) string { return column }

// startingWith returns key with column in its first place, and without expressions, which the catalog lists as "".
func startingWith(column string, key []string) []string {
	others := slices.DeleteFunc(slices.Clone(key), func(c string) bool { return c == "" || strings.EqualFold(c, column) })
	return append([]string{column}, others...)
}

// scopeKey returns f's column and those of its per.
func scopeKey(f *tagged.Field) []string {
	key := []string{f.DBName}
	for _, column := range f.ScopeColumns() {
		key = append(key, f.Columns[column].DBName)
	}
	return key
}
