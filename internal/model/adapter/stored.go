package adapter

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// This file reads and writes, by their keys, the stored rows that get a number.

// maxKeys is the most rows in one query. SQLite nests conditions at most 1,000 deep.
const maxKeys = 500

// storedRow is a locked row.
type storedRow struct {
	// fields has, by column, its key, its number and what that depends on.
	fields []reflect.Value
	key    []any
	// first is the first place at which the caller lists it.
	first int
	// moved are the columns that are written with the number. dated is set if its time is too, and is the present.
	moved []int
	dated bool
	// kept is set if it has a number already.
	kept bool
}

func (r *storedRow) get(column int) reflect.Value { return r.fields[column] }

// storedRows is [Rows] in memory.
type storedRows []*storedRow

func (r storedRows) Len() int                          { return len(r) }
func (r storedRows) Get(row, column int) reflect.Value { return r[row].fields[column] }

func (r storedRows) Set(row, column int, v tagged.Value) error {
	if r[row].fields[column] = reflect.ValueOf(v.Number); v.Text != "" {
		r[row].fields[column] = reflect.ValueOf(v.Text)
	}
	return nil
}

func (r storedRows) SetTime(row, column int, t time.Time) { r[row].fields[column] = reflect.ValueOf(t) }

// condition is SQL whose placeholders count from 1, or "".
type condition struct {
	text string
	args []any
}

// lockStored returns the stored row for each of the statement's. It locks them in one order, whatever the caller's is,
// and waits at most WaitTimeout.
func (w writer) lockStored(ctx context.Context, only condition) ([]*storedRow, error) {
	rows, byKey, err := w.rowsByKey()
	if err != nil {
		return nil, err
	}
	source, keys := w.model.source, tagged.Keys(w.Columns)
	bounded, cancel := context.WithTimeout(ctx, source.config.WaitTimeout)
	defer cancel()
	columns := slices.Compact(slices.Sorted(slices.Values(slices.Concat(keys, []int{w.Index}, w.Inputs()))))
	for names := range slices.Chunk(slices.Sorted(maps.Keys(byKey)), maxKeys) {
		args := slices.Clip(only.args)
		for _, name := range names {
			args = append(args, byKey[name].key...)
		}
		where := w.whereKeys(len(names), len(only.args))
		if only.text != "" {
			where = "(" + only.text + ") AND (" + where + ")"
		}
		if len(names) > 1 {
			where += " ORDER BY " + strings.Join(w.quoted(keys), ", ")
		}
		err := w.Table.LockRows(
			source.dialect.StatementContext(bounded),
			w.st,
			columns,
			where,
			args,
			func(get tagged.Getter) error {
				name, _, err := w.keyOf(get)
				if row := byKey[name]; row != nil {
					row.fields = make([]reflect.Value, len(w.Columns))
					for _, column := range columns {
						row.fields[column] = get(column)
					}
				}
				return err
			},
		)
		if err != nil && bounded.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w after %s: another transaction may be holding the row: %w",
				core.ErrTimeout, source.config.WaitTimeout, err)
		}
		if err != nil {
			return nil, err
		}
	}
	if at := slices.IndexFunc(rows, func(row *storedRow) bool { return row.fields == nil }); at >= 0 {
		return nil, fmt.Errorf("%w: table %s has no row with the key %v, or a condition or a soft delete excludes it; "+
			"create it first, or drop the condition",
			core.ErrUnknownRow, w.Table.Name, rows[at].key)
	}
	return rows, nil
}

// rowsByKey returns a storedRow for each of the statement's rows, with nothing read yet. Rows with one key share it.
func (w writer) rowsByKey() ([]*storedRow, map[string]*storedRow, error) {
	rows, byKey := make([]*storedRow, w.st.Rows.Len()), map[string]*storedRow{}
	for i := range rows {
		name, key, err := w.keyOf(tagged.GetterOf(w.st.Rows, i))
		if err != nil {
			return nil, nil, err
		}
		if byKey[name] == nil {
			byKey[name] = &storedRow{key: key, first: i}
		}
		rows[i] = byKey[name]
	}
	return rows, byKey, nil
}

// keyOf returns a row's key as a text to compare, and as the database is sent it.
func (w writer) keyOf(get tagged.Getter) (name string, sent []any, err error) {
	empty := true
	for _, column := range tagged.Keys(w.Columns) {
		value, err := tagged.SentForm(get(column))
		if err != nil {
			return "", nil, err
		}
		text := fmt.Sprint(value)
		if at, isTime := value.(time.Time); isTime {
			text = at.UTC().String()
		}
		if stored := w.StoredAs(column); stored.FoldsCase || stored.UUID {
			text = strings.ToLower(text)
		}
		// The length comes first, so that integers sort as an index has them.
		text = strings.TrimRight(text, " ")
		name += fmt.Sprintf("%4d%s", len(text), text)
		sent, empty = append(sent, value), empty && tagged.IsEmpty(get(column))
	}
	if empty {
		return "", nil, fmt.Errorf("%w: the row has no key, by which its stored row is found; create or load it first",
			core.ErrUnknownRow)
	}
	return name, sent, nil
}

// whereKeys matches count rows, with a placeholder for each column of each key. They come after as many others.
func (w writer) whereKeys(count, others int) string {
	keys, matches := w.quoted(tagged.Keys(w.Columns)), make([]string, count)
	listed := len(keys) == 1 && count > 1
	for row := range matches {
		parts := make([]string, len(keys))
		for i, key := range keys {
			others++
			if parts[i] = w.model.source.dialect.Placeholder(others); !listed {
				parts[i] = key + " = " + parts[i]
			}
		}
		matches[row] = strings.Join(parts, " AND ")
	}
	if listed {
		return keys[0] + " IN (" + strings.Join(matches, ", ") + ")"
	}
	return strings.Join(matches, " OR ")
}

func (w writer) quoted(columns []int) (names []string) {
	for _, column := range columns {
		names = append(names, w.Columns[column].Quoted)
	}
	return names
}

// update writes the row's number, and what goes with it, in one statement.
func (w writer) update(ctx context.Context, row *storedRow) error {
	columns := append([]int{w.Index}, row.moved...)
	if at, _ := w.TimeColumn(); row.dated {
		columns = append(columns, at)
	}
	dialect := w.model.source.dialect
	assignments, args := make([]string, len(columns)), make([]any, len(columns))
	for i, column := range columns {
		assignments[i] = w.Columns[column].Quoted + " = " + dialect.Placeholder(i+1)
		var err error
		if args[i], err = tagged.SentForm(row.get(column)); err != nil {
			return err
		}
	}
	query := "UPDATE " + w.st.Table + " SET " + strings.Join(assignments, ", ") + " WHERE " + w.whereKeys(1, len(args))
	result, err := w.st.Conn.ExecContext(dialect.StatementContext(ctx), query, append(args, row.key...)...)
	if err != nil {
		return err
	}
	changed, err := result.RowsAffected()
	if err == nil && changed != 1 {
		err = fmt.Errorf("%w: the update of the row with the key %v changed %d rows; "+
			"a policy or a trigger may forbid it, or the key is not unique", core.ErrUnknownRow, row.key, changed)
	}
	return err
}
