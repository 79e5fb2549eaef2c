package adopt

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// query is the conditions of a SELECT, with their values. The zero value has none.
type query struct {
	conditions []string
	args       []any
	// tail follows the conditions.
	tail string
}

// where adds a condition that has a ? for each of args.
func (q *query) where(condition string, args ...any) {
	q.conditions, q.args = append(slices.Clip(q.conditions), condition), append(slices.Clip(q.args), args...)
}

// whereEqual matches value as the database compares it.
func (q *query) whereEqual(column string, value driver.Value) {
	if value == nil {
		q.where(column + " IS NULL")
	} else {
		q.where(column+" = ?", value)
	}
}

// selectWhere selects some of the model's columns from table. It scans each row into dest, and then calls visit.
func (t *Table) selectWhere(table string, columns []int, q query, dest []any, visit func() error) selectOf {
	text := t.selectFrom(table, "", columns)
	if len(q.conditions) > 0 {
		text += " WHERE " + strings.Join(q.conditions, " AND ")
	}
	first := t.tables.columns[columns[0]].Quoted
	return selectOf{text: text + q.tail, args: q.args, first: first, dest: dest, visit: visit}
}

// selectOf is a SELECT with what becomes of its rows: each is scanned into dest, and then visit is called.
type selectOf struct {
	// text has a ? for each of args.
	text string
	args []any
	// first is the quoted name of the result's first column.
	first string
	dest  []any
	visit func() error
}

// run sends selects. Those with one column share a query, as texts, and their rows then come in no certain order.
func (a *Adopter) run(ctx context.Context, conn sqldialect.Conn, selects ...selectOf) error {
	var joined []selectOf
	for _, s := range selects {
		if len(s.dest) == 1 && len(selects) > 1 {
			joined = append(joined, s)
		} else if err := eachRow(ctx, conn, a.dialect.Bind(s.text), s.args, s.dest, s.visit); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(joined, sqldialect.MaxListed) {
		var parts []string
		var args []any
		for place, s := range chunk {
			parts = append(parts, fmt.Sprintf("SELECT %d, %s FROM (%s) AS part", place, a.dialect.ExactText(s.first), s.text))
			args = append(args, s.args...)
		}
		union := a.dialect.Bind(strings.Join(parts, " UNION ALL "))
		err := sqldialect.EachRow(ctx, conn, union, args, func(rows *sql.Rows) error {
			var place int
			if err := rows.Scan(&place, new(any)); err != nil {
				return err
			}
			if err := rows.Scan(&place, chunk[place].dest[0]); err != nil {
				return err
			}
			return chunk[place].visit()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) selectFrom(table, qualifier string, columns []int) string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = qualifier + t.tables.columns[column].Quoted
	}
	return "SELECT " + strings.Join(names, ", ") + " FROM " + table
}

func eachRow(ctx context.Context, conn sqldialect.Conn, query string, args, dest []any, visit func() error) error {
	return sqldialect.EachRow(ctx, conn, query, args, func(rows *sql.Rows) error {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		return visit()
	})
}

// receiver returns the places to scan columns into, and the access to the row that was scanned last.
// What that returns stays as it is when the next row is scanned.
func (t *Table) receiver(columns []int) (dest []any, get tagged.Getter) {
	places := make([]reflect.Value, len(columns))
	for i, column := range columns {
		places[i] = reflect.New(reflect.PointerTo(tagged.ScalarType(t.tables.columns[column].Type)))
		dest = append(dest, places[i].Interface())
	}
	return dest, func(column int) reflect.Value {
		if at := slices.Index(columns, column); at >= 0 {
			return places[at].Elem().Elem()
		}
		return reflect.Value{}
	}
}

// keys returns the columns of the model's primary key.
func (t *Table) keys() []int { return tagged.Keys(t.tables.columns) }

// ByKey returns st's table for a statement that lists its rows by the model's key, and must lock no others.
func (t *Table) ByKey(st *Statement) string {
	startsWithKey := func(index sqldialect.Index) bool {
		return index.Primary && slices.ContainsFunc(t.keys(), func(key int) bool {
			return strings.EqualFold(t.tables.columns[key].DBName, index.Columns[0])
		})
	}
	if !slices.ContainsFunc(t.Indexes, startsWithKey) { // a view has no index
		return st.Table
	}
	return st.Table + t.tables.adopter.dialect.ByPrimaryKey
}

// Selection is some columns of some rows.
type Selection struct {
	Columns []int
	// Qualifier goes before the name of each column.
	Qualifier string
	// Where may be empty. Its placeholders are in the database's own form, and Args has their values.
	Where string
	Args  []any
	// ByKey is set if Where lists the rows by their keys.
	ByKey bool
	// SkipLocked leaves out the rows that another transaction has locked; see [sqldialect.Dialect.SkipsLocked].
	SkipLocked bool
}

// LockRows locks the rows that an UPDATE with this condition would, and shows them to visit.
func (t *Table) LockRows(ctx context.Context, st *Statement, rows Selection, visit func(tagged.Getter) error) error {
	dialect := t.tables.adopter.dialect
	if st.InTx {
		if err := dialect.LockForWrite(ctx, st.Conn, st.Table, t.tables.anyColumn()); err != nil {
			return err
		}
	}
	table := st.Table
	if rows.ByKey {
		table = t.ByKey(st)
	}
	text := t.selectFrom(table, rows.Qualifier, rows.Columns)
	if rows.Where != "" {
		text += " WHERE " + rows.Where
	}
	if text += dialect.ForNoKeyUpdate; rows.SkipLocked {
		text += sqldialect.SkipLocked
	}
	dest, get := t.receiver(rows.Columns)
	return eachRow(ctx, st.Conn, text, rows.Args, dest, func() error { return visit(get) })
}

// maxListed is the most values in one query.
const maxListed = 500

// held looks values up among the rows of table that q matches, and returns those that it finds.
func (c *Column) held(
	ctx context.Context, conn sqldialect.Conn, table string, q query, values []tagged.Value,
) (found []tagged.Value, err error) {
	for chunk := range slices.Chunk(values, maxListed) {
		var list []string
		var args []any
		for _, v := range chunk {
			if c.StoresText() {
				list, args = append(list, "?"), append(args, v.String())
			} else if n, err := strconv.ParseInt(v.String(), 10, 64); err == nil {
				list = append(list, strconv.FormatInt(n, 10))
			}
		}
		if list == nil {
			continue
		}
		listed, text := q, ""
		listed.where(c.Quoted+" IN ("+strings.Join(list, ", ")+")", args...)
		err := c.adopter.run(ctx, conn, c.Table.selectWhere(table, []int{c.Index}, listed, []any{&text}, func() error {
			found = append(found, c.AsGiven(reflect.ValueOf(text)))
			return nil
		}))
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// without returns those of values that are not among stored. It ignores letter case, since the column may.
func without(values, stored []tagged.Value) []tagged.Value {
	plain := func(v tagged.Value) string { return strings.ToLower(strings.TrimRight(v.String(), " ")) }
	isStored := make(map[string]bool, len(stored))
	for _, v := range stored {
		isStored[plain(v)] = true
	}
	return slices.DeleteFunc(values, func(v tagged.Value) bool { return isStored[plain(v)] })
}

// Unheld returns those of values that no row of the table has, in any scope.
func (c *Column) Unheld(ctx context.Context, st *Statement, values []tagged.Value) ([]tagged.Value, error) {
	if len(values) == 0 {
		return nil, nil
	}
	var stored []tagged.Value
	err := c.adopter.read(ctx, st, c.Table, func(ctx context.Context, conn sqldialect.Conn) (err error) {
		stored, err = c.held(ctx, conn, c.Table.Name, query{}, values)
		return err
	})
	return without(values, stored), err
}

// UnheldIn returns those of values that no row of scope s has, as st's own transaction sees the table.
func (c *Column) UnheldIn(
	ctx context.Context, st *Statement, s tagged.Scope, values []tagged.Value,
) ([]tagged.Value, error) {
	stored, err := c.held(ctx, st.Conn, st.Table, c.whereScope(s), values)
	return without(values, stored), err
}
