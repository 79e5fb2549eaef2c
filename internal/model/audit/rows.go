package audit

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// condition is SQL for a WHERE clause, with its values. The zero condition holds for every row.
type condition struct {
	text string
	args []any
}

// enclosed ends the text with a new line, in case it ends with a comment.
func (c condition) enclosed() string { return "(" + c.text + "\n)" }

// storedRow is what one row means to an audit. It has a number and its counter, an unreadable value, or neither.
type storedRow struct {
	number     int64
	counter    string
	unreadable string
	// chosen is set if the row meets the request's condition.
	chosen bool
}

// readTable visits every row whose counter may have a row that meets where. It returns the table's catalog.
func (r *run) readTable(
	ctx context.Context, t Table, where condition, visit func(storedRow),
) (*sqldialect.Table, error) {
	f := t.Field
	catalog, err := r.Dialect.ReadTable(ctx, r.conn, t.Name)
	if err == nil {
		err = checkTable(catalog, f)
	}
	if err != nil {
		return nil, err
	}
	var selected []string
	received := f.NewReceiver(catalog)
	for _, column := range received.Columns {
		selected = append(selected, f.Columns[column].Quoted)
	}
	dest, chosen := received.Dest, 1
	if where.text != "" {
		selected, dest = append(selected, "CASE WHEN "+where.enclosed()+" THEN 1 ELSE 0 END"), append(dest, &chosen)
	}
	query := "SELECT " + strings.Join(selected, ", ") + " FROM " + t.Name
	scopes := r.named.condition(r.Dialect, f, len(where.args))
	if scopes.text != "" {
		query += " WHERE " + scopes.text
	}
	return catalog, sqldialect.EachRow(ctx, r.conn, query, slices.Concat(where.args, scopes.args),
		func(rows *sql.Rows) error {
			if err := rows.Scan(dest...); err != nil {
				return err
			}
			row := readRow(f, received)
			row.chosen = chosen == 1
			visit(row)
			return nil
		})
}

// checkTable refuses a table whose rows would not all be seen, or not be read alike everywhere.
func checkTable(catalog *sqldialect.Table, f *tagged.Field) error {
	if catalog.RowSecurity {
		return fmt.Errorf("%w: row-level security may hide rows, which would count as missing; "+
			"audit with a role that bypasses it", core.ErrUnsupported)
	}
	for _, column := range f.Watched() {
		// SQLite would take a quoted name that it does not know for a string.
		if name := f.Columns[column].DBName; catalog.Column(name).Name == "" && len(catalog.Columns) > 0 {
			return fmt.Errorf("%w: it has no column %q", core.ErrInvalidRow, name)
		}
	}
	if at, named := f.TimeColumn(); named && slices.Contains(f.Watched(), at) {
		return f.CheckZone(f.StoredAs(at).Time)
	}
	return nil
}

func readRow(f *tagged.Field, received tagged.Receiver) storedRow {
	text := received.Text()
	if text == "" || text == "0" {
		return storedRow{}
	}
	row, number, err := f.Read(received.Get)
	if err != nil || number == 0 || f.Series.LacksTime(row) {
		return storedRow{unreadable: text}
	}
	return storedRow{number: number, counter: f.Series.Counter(row)}
}
