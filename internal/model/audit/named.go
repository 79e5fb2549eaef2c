package audit

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file spares one tenant's audit the rows and counters of all the others. The database cannot say which tenants a
// condition means, since one may have no row left, so here its text is looked at. Only plain comparisons joined by AND
// are understood. Any other condition gives the same result more slowly.

// maxListed is the most values of one column that count as named.
const maxListed = 100

const (
	sqlValue  = `\?|\$\d+|-?\d+\b|'[^'\\]*'`
	sqlValues = `(?:` + sqlValue + `)(?:\s*,\s*(?:` + sqlValue + `))*`
	sqlColumn = "(?:[`\"]?\\w+[`\"]?\\.)*[`\"]?(\\w+)[`\"]?"
)

var (
	// comparison matches the first one, and the AND after it. It gives the column, the operator and the values.
	comparison = regexp.MustCompile(`(?i)^[\s(]*` + sqlColumn +
		`\s*(?:([<>!=]+|\bIN\b|\bLIKE\b)[\s(]*(` + sqlValues + `)|\bIS (?:NOT )?NULL\b)[\s)]*(?:\bAND\b|$)`)
	comparedValue = regexp.MustCompile(sqlValue)
)

// scopeValues has, for each field of a tag's per, the only values that can meet a condition, or nil if any may.
// It is nil itself if nothing is known.
type scopeValues [][]core.Value

// namedScopes returns the values to which where limits the per fields of f.
func namedScopes(f *tagged.Field, where string, args []any) scopeValues {
	named, unread := make(scopeValues, len(f.ScopeColumns())), args
	for where != "" {
		match := comparison.FindStringSubmatch(where)
		if match == nil {
			return nil
		}
		where = where[len(match[0]):]
		var values []any
		for _, text := range comparedValue.FindAllString(match[3], -1) {
			values = append(values, valueOf(text, args, &unread))
		}
		isCompared := func(column int) bool { return strings.EqualFold(f.Columns[column].DBName, match[1]) }
		place := slices.IndexFunc(f.ScopeColumns(), isCompared)
		if place >= 0 && (match[2] == "=" || strings.EqualFold(match[2], "IN")) && len(values) <= maxListed {
			named[place] = asScopeValues(f, place, values)
		}
	}
	return named
}

// valueOf returns the value of a literal or a placeholder, or nil. A ? takes the first of unread.
func valueOf(text string, args []any, unread *[]any) (value any) {
	switch text[0] {
	case '\'':
		return text[1 : len(text)-1]
	case '?':
		if len(*unread) > 0 {
			value, *unread = (*unread)[0], (*unread)[1:]
		}
	case '$':
		if n, _ := strconv.Atoi(text[1:]); 1 <= n && n <= len(args) {
			value = args[n-1]
		}
	default:
		return text
	}
	return value
}

// asScopeValues spells values as a row that holds them would. It returns nil if one is not certain.
func asScopeValues(f *tagged.Field, place int, values []any) (scopes []core.Value) {
	column := f.ScopeColumns()[place]
	isBool := tagged.ScalarType(f.Columns[column].Type).Kind() == reflect.Bool
	for _, value := range values {
		row, err := f.ReadRow(func(asked int) reflect.Value {
			if asked == column {
				return reflect.ValueOf(value)
			}
			return reflect.Value{}
		}, time.Time{})
		if _, gotBool := value.(bool); err != nil || row.Per[place].Null || isBool != gotBool {
			return nil
		}
		scopes = append(scopes, row.Per[place])
	}
	return scopes
}

// allows tells whether the scope of row is among the named ones.
func (named scopeValues) allows(row core.Row) bool {
	for place, values := range named {
		if values != nil && !slices.Contains(values, row.Per[place]) {
			return false
		}
	}
	return true
}

// rows returns a row of each scope. It returns nil if a field may have any value, or there are more than limit.
func (named scopeValues) rows(limit int) []core.Row {
	if len(named) == 0 {
		return nil
	}
	rows := []core.Row{{}}
	for _, values := range named {
		if len(rows)*len(values) > limit {
			return nil
		}
		var longer []core.Row
		for _, row := range rows {
			for _, value := range values {
				longer = append(longer, core.Row{Per: append(slices.Clip(row.Per), value)})
			}
		}
		rows = longer
	}
	return rows
}

// condition matches the rows of the named scopes in f's table. Its placeholders come after as many others.
func (named scopeValues) condition(d *sqldialect.Dialect, f *tagged.Field, others int) (c condition) {
	var tests []string
	for place, values := range named {
		var marks []string
		for _, value := range values {
			row := core.Row{Per: slices.Repeat([]core.Value{value}, len(named))}
			c.args = append(c.args, f.ScopeOf(row, nil).Sent[place])
			marks = append(marks, d.Placeholder(others+len(c.args)))
		}
		if marks != nil {
			tests = append(tests, f.Columns[f.ScopeColumns()[place]].Quoted+" IN ("+strings.Join(marks, ", ")+")")
		}
	}
	c.text = strings.Join(tests, " AND ")
	return c
}
