package audit

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/sqldialect"
)

// maxScopes is the most values of per that a query names. With more, it reads the whole table.
const maxScopes = 100

// condition is SQL for a WHERE clause, with its values. The zero condition holds for every row.
type condition struct {
	text string
	args []any
}

// enclosed ends the text with a new line, in case it ends with a comment.
func (c condition) enclosed() string { return "(" + c.text + "\n)" }

// readTable visits every row whose counter may have a row that meets where.
func readTable(
	ctx context.Context, conn sqldialect.Conn, d *sqldialect.Dialect, t Table, where condition, visit func(storedRow),
) error {
	catalog, err := d.ReadTable(ctx, conn, t.Name)
	switch {
	case err != nil:
		return err
	case catalog.RowSecurity:
		return fmt.Errorf("%w: row-level security may hide rows, which would count as missing; "+
			"audit with a role that bypasses it", core.ErrUnsupported)
	}
	s, err := newScanner(d, catalog, t)
	if err != nil {
		return err
	}
	var selected []string
	for _, name := range s.columns {
		// SQLite would take a quoted name that it does not know for a string.
		if _, found := catalog.Columns[strings.ToLower(name)]; !found && len(catalog.Columns) > 0 {
			return fmt.Errorf("%w: it has no column %q", core.ErrInvalidRow, name)
		}
		selected = append(selected, d.Quote(name))
	}
	from, args := " FROM "+t.Name, where.args
	if where.text != "" {
		selected = append(selected, "CASE WHEN "+where.enclosed()+" THEN 1 ELSE 0 END")
		s.dest = append(s.dest, &s.chosen)
		scopes, err := scopesMeeting(ctx, conn, d, t, where)
		if err != nil {
			return err
		}
		if scopes.text != "" {
			from, args = from+" WHERE "+scopes.text, slices.Concat(args, scopes.args)
		}
	}
	return sqldialect.EachRow(ctx, conn, "SELECT "+strings.Join(selected, ", ")+from, args, func(rows *sql.Rows) error {
		row, err := s.scan(rows)
		if err == nil {
			visit(row)
		}
		return err
	})
}

// scopesMeeting returns a condition for the rows that share their per values with a row that meets where, so that
// one tenant's audit does not read the others' rows. Its placeholders follow those of where.
func scopesMeeting(
	ctx context.Context, conn sqldialect.Conn, d *sqldialect.Dialect, t Table, where condition,
) (scopes condition, err error) {
	if len(t.Per) == 0 {
		return condition{}, nil
	}
	columns, values, dest := make([]string, len(t.Per)), make([]any, len(t.Per)), make([]any, len(t.Per))
	for i, c := range t.Per {
		columns[i], dest[i] = d.Quote(c.Name), &values[i]
	}
	query := fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %s LIMIT %d",
		strings.Join(columns, ", "), t.Name, where.enclosed(), maxScopes+1)
	alternatives := []string{"1 = 0"}
	err = sqldialect.EachRow(ctx, conn, query, where.args, func(rows *sql.Rows) error {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		tests := make([]string, len(columns))
		for i, column := range columns {
			tests[i] = column + " IS NULL"
			if values[i] != nil {
				scopes.args = append(scopes.args, values[i])
				tests[i] = column + " = " + d.Placeholder(len(where.args)+len(scopes.args))
			}
		}
		alternatives = append(alternatives, strings.Join(tests, " AND "))
		return nil
	})
	if err != nil || len(alternatives) > 1+maxScopes {
		return condition{}, err
	}
	scopes.text = strings.Join(alternatives, " OR ")
	return scopes, nil
}
