package adapter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/model/tagged"
)

// This file reads and writes, by their keys, the stored rows that get a number.

const (
	// maxRows is the most rows in one statement. SQLite nests conditions at most 1,000 deep, and a CASE over the keys
	// takes time by the square of their number.
	maxRows = 500
	// maxPlaceholders is SQLite's limit, which is the lowest.
	maxPlaceholders = 32766
)

// ErrNoMatch is for a row that an update with the same condition would not find. Each ORM has its own error for that.
var ErrNoMatch = errors.New("no row matches")

// storedRow is a locked row.
type storedRow struct {
	// fields has, by column, its key, its numbers and what those depend on.
	fields []reflect.Value
	// key is as the database is sent it, and name is the same as a text to compare.
	key  []any
	name string
	// first is the first place at which the caller lists it.
	first int
	// written are the columns whose fields are yet to be stored.
	written []int
	// numbered is set if it gets a new number, and dated if it gets the present as its time.
	numbered, dated bool
}

func (r *storedRow) get(column int) reflect.Value { return r.fields[column] }

func (r *storedRow) set(column int, value reflect.Value) {
	if r.fields[column] = value; !slices.Contains(r.written, column) {
		r.written = append(r.written, column)
	}
}

// storedRows is [Rows] in memory.
type storedRows []*storedRow

func (r storedRows) Len() int                          { return len(r) }
func (r storedRows) Get(row, column int) reflect.Value { return r[row].fields[column] }

func (r storedRows) Set(row, column int, v tagged.Value) error {
	if v.Text != "" {
		r[row].set(column, reflect.ValueOf(v.Text))
	} else {
		r[row].set(column, reflect.ValueOf(v.Number))
	}
	return nil
}

func (r storedRows) SetTime(row, column int, t time.Time) {
	r[row].set(column, reflect.ValueOf(t))
	r[row].dated = true
}

// condition is SQL whose placeholders count from 1, or "".
type condition struct {
	text string
	args []any
}

// lockStored returns the stored row for each of the statement's, with the given columns. It locks them in one order,
// whatever the caller's is.
func (w writer) lockStored(ctx context.Context, columns []int, only condition) ([]*storedRow, error) {
	rows, err := w.lockFound(ctx, columns, only, waitForLocks)
	if at := slices.IndexFunc(rows, func(row *storedRow) bool { return row.fields == nil }); at >= 0 {
		return nil, fmt.Errorf("%w: %w: table %s has no row with the key %v, or a condition or a soft delete excludes it",
			core.ErrUnknownRow, ErrNoMatch, w.Table.Name, rows[at].key)
	}
	return rows, err
}

// lockedRows is what a read does about a row that another transaction has locked.
type lockedRows bool

const waitForLocks, skipLocked lockedRows = false, true

// lockFound is lockStored, but a row that it does not find has no fields.
func (w writer) lockFound(ctx context.Context, columns []int, only condition, locked lockedRows) ([]*storedRow, error) {
	rows, byKey, err := w.rowsByKey()
	if err != nil {
		return nil, err
	}
	keep := func(get tagged.Getter) error {
		name, _, err := w.keyOf(get)
		if row := byKey[name]; row != nil {
			row.fields = make([]reflect.Value, len(w.Columns))
			for _, column := range columns {
				row.fields[column] = get(column)
			}
		}
		return err
	}
	var sorted storedRows
	for _, name := range slices.Sorted(maps.Keys(byKey)) {
		sorted = append(sorted, byKey[name])
	}
	for chunk := range slices.Chunk(sorted, maxRows) {
		q := w.newKeyedSQL()
		if q.args = slices.Clone(only.args); only.text != "" {
			q.write("(", only.text, ") AND ")
		}
		if q.matchAny(chunk); len(chunk) > 1 {
			q.write(" ORDER BY ", strings.Join(q.keys, ", "))
		}
		selection := adopt.Selection{
			Columns: columns, Where: q.String(), Args: q.args, ByKey: true, SkipLocked: locked == skipLocked,
		}
		if err := w.lockInTime(ctx, selection, keep); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// lockInTime waits at most WaitTimeout for the locks of rows.
func (w writer) lockInTime(ctx context.Context, rows adopt.Selection, visit func(tagged.Getter) error) error {
	source := w.model.source
	bounded, cancel := context.WithTimeout(ctx, source.config.WaitTimeout)
	defer cancel()
	err := w.Table.LockRows(source.dialect.StatementContext(bounded), w.st, rows, visit)
	if err != nil && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%w after %s: another transaction may be holding the row: %w",
			core.ErrTimeout, source.config.WaitTimeout, err)
	}
	return err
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
			byKey[name] = &storedRow{key: key, name: name, first: i}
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

func (w writer) newKeyedSQL() *keyedSQL {
	q := &keyedSQL{dialect: w.model.source.dialect}
	for _, column := range tagged.Keys(w.Columns) {
		q.keys = append(q.keys, w.Columns[column].Quoted)
	}
	return q
}

// updateStored stores what was written to rows, many in one statement. It also tells whether it has changed any.
func (w writer) updateStored(ctx context.Context, rows storedRows) (changed bool, err error) {
	// On MySQL only a row with a new number is certain to count as changed, so the others go apart.
	onlyMoved := slices.DeleteFunc(slices.Clone(rows), func(row *storedRow) bool { return row.numbered })
	numbered := slices.DeleteFunc(rows, func(row *storedRow) bool { return !row.numbered })
	for _, part := range []storedRows{numbered, onlyMoved} {
		for chunk := range slices.Chunk(part, w.rowsPerUpdate()) {
			count, err := w.updateChunk(ctx, chunk)
			if err != nil {
				return changed, err
			}
			if changed = changed || count > 0; chunk[0].numbered && count != int64(len(chunk)) {
				return changed, fmt.Errorf("%w: an update of %d rows by their keys changed %d; "+
					"a policy or a trigger may forbid it, or the key is not unique", core.ErrUnknownRow, len(chunk), count)
			}
		}
	}
	return changed, nil
}

// rowsPerUpdate allows for a row's key in the WHERE, and again with a value for each column that a verb may write.
func (w writer) rowsPerUpdate() int {
	keys, columns := len(tagged.Keys(w.Columns)), len(w.model.watched)+len(w.model.Fields)
	return max(min(maxRows, maxPlaceholders/(keys+columns*(keys+1))), 1)
}

func (w writer) updateChunk(ctx context.Context, rows storedRows) (count int64, err error) {
	q, separator := w.newKeyedSQL(), " SET "
	q.write("UPDATE ", w.Table.ByKey(w.st))
	for column := range w.Columns {
		written, values, err := rows.writtenTo(column)
		if err != nil {
			return 0, err
		}
		if len(written) == 0 {
			continue
		}
		q.write(separator, w.Columns[column].Quoted, " = ")
		separator = ", "
		differs := func(value any) bool { return !reflect.DeepEqual(value, values[0]) }
		if len(written) < len(rows) || slices.ContainsFunc(values, differs) {
			q.choose(written, values, w.Columns[column].Quoted)
		} else {
			q.bind(values[0])
		}
	}
	q.write(" WHERE ")
	q.matchAny(rows)
	result, err := w.st.Conn.ExecContext(q.dialect.StatementContext(ctx), q.String(), q.args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// writtenTo returns the rows that have something to store in column, and what the database is sent for each.
func (r storedRows) writtenTo(column int) (rows storedRows, values []any, err error) {
	for _, row := range r {
		if slices.Contains(row.written, column) {
			value, err := tagged.SentForm(row.get(column))
			if err != nil {
				return nil, nil, err
			}
			rows, values = append(rows, row), append(values, value)
		}
	}
	return rows, values, nil
}
