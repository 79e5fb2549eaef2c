package leafdao

import (
	"context"
	"database/sql"
)

// statement is SQL with ? placeholders, and their values.
type statement struct {
	text string
	args []any
}

// session runs statements on one connection.
type session struct {
	tx      Tx
	dialect *dialect
	// table is the quoted name of the table that the statements are about.
	table string
}

func (s *Store) session(tx Tx, table string) session { return session{tx, &s.dialect, table} }

// exec returns the number of rows changed.
func (q session) exec(ctx context.Context, st statement) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	res, err := q.tx.ExecContext(q.dialect.statementContext(ctx), q.dialect.bind(st.text), st.args...)
	if err != nil {
		return 0, err
	}
	return res.RowsAffected()
}

// do runs statements that have no values and no result.
func (q session) do(ctx context.Context, texts ...string) error {
	for _, text := range texts {
		if _, err := q.tx.ExecContext(q.dialect.statementContext(ctx), text); err != nil {
			return err
		}
	}
	return nil
}

func (q session) each(ctx context.Context, st statement, scan func(*sql.Rows) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	rows, err := q.tx.QueryContext(q.dialect.statementContext(ctx), q.dialect.bind(st.text), st.args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
