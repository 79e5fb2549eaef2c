package enthook

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/sqltext"
)

// A row that idgen never saw may hold a value that has just been drawn, and an upsert would take that row for its
// own. No read beforehand can rule this out, so the statement itself is made to fail when it meets such a row.
// It fails likewise if it would move a numbered row to another scope.

// upsertGuards is what has been added to an upsert.
type upsertGuards struct {
	// keys has, for each field with drawn values, the keys on which those could meet another row.
	keys map[*taggedField][][]string
	// returned are the fields that DO NOTHING returns, for [insertion.checkSkipped]. It has no place for a condition.
	returned []*taggedField
	// scope is set if the statement fails on a changed scope.
	scope bool
}

// guardUpsert makes the statement fail if it meets a row by a drawn value, or if one of moves holds.
func (in *insertion) guardUpsert(ctx context.Context, moves []string) error {
	conflict, dialect := in.sql.Conflict, in.driver.dialect
	in.guards = upsertGuards{keys: map[*taggedField][][]string{}, scope: len(moves) > 0}
	var failures []string
	for _, f := range in.entity.fields {
		keys, err := in.keysWithDrawn(ctx, f)
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			continue
		}
		if in.guards.keys[f] = keys; conflict.Set == nil {
			in.guards.returned = append(in.guards.returned, f)
			in.sql.Returning = strings.TrimPrefix(in.sql.Returning+", "+f.Quoted, ", ")
		} else {
			failures = append(failures, in.metByDrawn(f, keys))
		}
	}
	updates := "(" + cmp.Or(conflict.Where, "TRUE") + ")"
	if len(moves) > 0 {
		failures = append(failures, updates+" AND "+anyOf(moves))
	}
	switch column := in.entity.fields[0].Quoted; {
	case len(failures) == 0:
	case dialect.UpsertMeetsAnyKey: // the first assignment sees the row as it was stored
		guard := sqltext.Assignment{Target: column, Value: dialect.FailIf(anyOf(failures), column, column)}
		conflict.Set = slices.Insert(conflict.Set, 0, guard)
	default:
		conflict.Where = dialect.FailIf(anyOf(failures), updates, dialect.Incoming(column))
	}
	return nil
}

// keysWithDrawn returns the keys on which a drawn value of f can meet a row. If the numbers start again in each
// period, yesterday's row may rightly have today's value, so only the table's own unique indexes count.
func (in *insertion) keysWithDrawn(ctx context.Context, f *taggedField) (keys [][]string, err error) {
	if !in.hasDrawn(f) {
		return nil, nil
	}
	targeted := in.sql.Conflict.Target != nil
	if targeted || f.IsScoped() {
		keys, err = in.conflictKeys(ctx)
	}
	mayHaveIt := !targeted && (f.Tag.Reset == "" || len(keys) == 0 ||
		slices.ContainsFunc(keys, func(key []string) bool { return slices.Contains(key, "") }))
	keys = slices.DeleteFunc(keys, func(key []string) bool {
		return !slices.ContainsFunc(key, func(column string) bool { return strings.EqualFold(column, f.DBName) })
	})
	if mayHaveIt {
		keys = append(keys, in.scopeKey(f))
	}
	return keys, err
}

// scopeKey returns f's column and those of its per.
func (in *insertion) scopeKey(f *taggedField) []string {
	key := []string{f.DBName}
	for _, column := range f.ScopeColumns() {
		key = append(key, in.entity.columns[column].DBName)
	}
	return key
}

// metByDrawn returns the condition that the stored row agrees in one of the keys with a new row that has drawn f.
func (in *insertion) metByDrawn(f *taggedField, keys [][]string) string {
	var agreements []string
	for _, key := range keys {
		var terms []string
		for _, name := range key {
			if column := in.driver.quote(name); name != "" {
				terms = append(terms, in.driver.dialect.Same(in.stored(column), in.driver.dialect.Incoming(column)))
			}
		}
		agreements = append(agreements, strings.Join(terms, " AND "))
	}
	if rows := in.drawnRows(f); len(rows) < in.Len() { // a preset is meant to meet its row
		return anyOf(agreements) + " AND " + in.matching(f, rows, in.scopeKey(f), in.driver.dialect.Incoming)
	}
	return anyOf(agreements)
}

func (in *insertion) drawnRows(f *taggedField) (rows []int) {
	for row, v := range in.drawnOf(f) {
		if !v.IsZero() {
			rows = append(rows, row)
		}
	}
	return rows
}

// matching returns the condition that a row agrees with one of rows in key, which has f's column.
// name says how to write a quoted column.
func (in *insertion) matching(f *taggedField, rows []int, key []string, name func(string) string) string {
	others := slices.DeleteFunc(slices.Clone(key), func(c string) bool { return strings.EqualFold(c, f.DBName) })
	var firstRows []int
	groups := map[string]int{}
	var values [][]scalar
	for _, row := range rows {
		var label string
		for _, column := range others {
			if arg := in.sql.Arg(row, in.sql.Column(column)); arg != sqltext.Unbound {
				label += describeValue(reflect.ValueOf(in.sql.Args[arg]))
			}
			label += ";"
		}
		group, known := groups[label]
		if !known {
			group, groups[label] = len(values), len(values)
			firstRows, values = append(firstRows, row), append(values, nil)
		}
		values[group] = append(values[group], scalarOf(in.Get(row, f.Index)))
	}
	conditions := make([]string, len(values))
	for group, row := range firstRows {
		inList := name(f.Quoted) + " IN " + in.listOf(f, values[group])
		conditions[group] = strings.TrimPrefix(in.sameKey(row, others, name)+" AND "+inList, " AND ")
	}
	return anyOf(conditions)
}

// listOf returns values of f in parentheses. Integers take none of the statement's limited arguments.
func (in *insertion) listOf(f *taggedField, values []scalar) string {
	items := make([]string, len(values))
	for i, v := range values {
		switch {
		case f.IsText():
			items[i] = in.sql.Bind(v.text)
		case reflect.Zero(f.ScalarType()).CanUint():
			items[i] = strconv.FormatUint(uint64(v.number), 10)
		default:
			items[i] = strconv.FormatInt(v.number, 10)
		}
	}
	return "(" + strings.Join(items, ", ") + ")"
}

// explainGuard adds to the database's complaint about a guard what has happened.
func (in *insertion) explainGuard(ctx context.Context, err error) error {
	if len(in.guards.keys) == 0 && !in.guards.scope || !in.driver.dialect.GuardFired(err) {
		return err
	}
	if !in.guards.scope || in.drawnValueIsStored(ctx) {
		return fmt.Errorf("%s: %w: %w", in.entity.name, core.ErrIDTaken, err)
	}
	f := in.entity.fields[slices.IndexFunc(in.entity.fields, func(f *taggedField) bool { return f.Tag.Per != "" })]
	return fmt.Errorf("%s: %w: the upsert would change %s of a row that has a number; leave that out of what it updates, "+
		"use Reassign to move the row, or write with core.WithImport(ctx): %w", f.Name, core.ErrNumberChange, f.Tag.Per, err)
}

// drawnValueIsStored tells the two causes of a guard's failure apart. It is false if the transaction is over.
func (in *insertion) drawnValueIsStored(ctx context.Context) bool {
	var matches []string
	for f := range in.guards.keys {
		matches = append(matches, in.matchingStored(f, in.drawnRows(f)))
	}
	if len(matches) == 0 {
		return false
	}
	query := "SELECT 1 FROM " + in.sql.Table + " WHERE " + anyOf(matches) + " LIMIT 1" + in.driver.dialect.ForUpdate
	found, err := in.lookUp(ctx, query)
	return err == nil && found.len() > 0
}

// matchingStored returns the condition for the stored rows that one of rows would meet by its value of f.
func (in *insertion) matchingStored(f *taggedField, rows []int) string {
	var matches []string
	for _, key := range in.guards.keys[f] {
		matches = append(matches, in.matching(f, rows, key, func(column string) string { return column }))
	}
	return anyOf(matches)
}

// checkSkipped reports a row that DO NOTHING has skipped because another has its drawn value.
// It sends at most one query.
func (in *insertion) checkSkipped(ctx context.Context, returned *readRows) error {
	if returned.len() == in.Len() {
		return nil
	}
	fields, suspects := in.guards.returned, map[*taggedField][]int{}
	var strangers []string
	taken := false
	for i, f := range fields {
		rows, written := in.suspects(f, returned.count(returned.width-len(fields)+i, f))
		if suspects[f] = rows; len(rows) > 0 {
			taken = taken || written == 0 && in.sql.Conflict.Target != nil // which has f, so no other key was met
			count := "(SELECT COUNT(*) FROM " + in.sql.Table + " WHERE " + in.matchingStored(f, rows) + ")"
			strangers = append(strangers, count+" > "+strconv.Itoa(written))
		}
	}
	if !taken && len(strangers) > 0 {
		found, err := in.lookUp(ctx, "SELECT 1 WHERE "+anyOf(strangers))
		if err != nil {
			return fmt.Errorf("%s: %w: finding out why the upsert skipped a row: %w", in.entity.name, core.ErrUnknownRow, err)
		}
		taken = found.len() > 0
	}
	if !taken {
		return nil
	}
	for _, f := range in.entity.fields { // the rows that were written now hold their values too, which is no collision
		drawn := in.drawnOf(f)
		before := slices.Clone(drawn)
		clear(drawn)
		for _, row := range suspects[f] {
			drawn[row] = before[row]
		}
	}
	return fmt.Errorf("%s: %w: DO NOTHING skipped a new row for that reason, and wrote %d others",
		in.entity.name, core.ErrIDTaken, returned.len())
}

// suspects returns the rows that were skipped with a drawn value of f. Rows of several scopes may share a
// number, and then which of them was skipped is unknown: all are listed, and written counts those that were not.
func (in *insertion) suspects(f *taggedField, returned map[scalar]int) (rows []int, written int) {
	sharing := map[scalar][]int{}
	for row := range in.Len() {
		value := scalarOf(in.Get(row, f.Index))
		sharing[value] = append(sharing[value], row)
	}
	for _, v := range in.drawnOf(f) {
		if value := scalarOfValue(v); !v.IsZero() && returned[value] < len(sharing[value]) {
			rows, written = append(rows, sharing[value]...), written+returned[value]
			delete(sharing, value)
		}
	}
	return rows, written
}
