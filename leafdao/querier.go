package leafdao

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/idgen/idgen/internal/sqldialect"
)

// statement is SQL with ? placeholders, and their values.
type statement struct {
	text string
	args []any
}

// and adds a condition, unless it is empty, to a statement that ends in a WHERE clause.
func (st statement) and(condition statement) statement {
	if condition.text == "" {
		return st
	}
	return statement{st.text + " AND " + condition.text, slices.Concat(st.args, condition.args)}
}

// querier runs statements on one connection. On the store's own connection to a
// server, each commits by itself. Elsewhere they are part of a transaction.
type querier struct {
	tx      Tx
	dialect *sqldialect.Dialect
	// table is the quoted name of the table that the statements are about.
	table string
	// call is nil unless this is the store's own connection to a server.
	call *serverCall
	// retry is set after a first try has failed. Rows are then read from the primary, not from memory or a replica.
	retry bool
	// locksBeforeRead is set for work that may write, in the caller's SQLite transaction.
	locksBeforeRead bool
	// locksBySelect is [sqldialect.Server.LocksBySelect], for a gapless counter in the caller's transaction.
	locksBySelect bool
}

// serverCall is the state of one store call's connection to a server.
type serverCall struct {
	server *server
	// rollback ends a transaction that may be open. It is "" if none can be.
	rollback string
}

func (s *Store) querier(tx Tx, table string) querier {
	return querier{tx: tx, dialect: s.dialect, table: table}
}

// exec runs an INSERT or UPDATE, and returns the number of rows changed.
func (q querier) exec(ctx context.Context, st statement) (changed int64, err error) {
	if durable := q.durableResult(); durable != "" {
		st.text += " RETURNING " + durable
	}
	err = q.committed(ctx, func() error {
		res, err := q.tx.ExecContext(q.dialect.StatementContext(ctx), q.dialect.Bind(st.text), st.args...)
		if err == nil {
			changed, err = res.RowsAffected()
		}
		return err
	})
	return changed, err
}

// updateAndRead is exec for an UPDATE whose new value is wanted.
func (q querier) updateAndRead(ctx context.Context, u sqldialect.Update) (value, changed int64, err error) {
	u.Table, u.AlsoReturn = q.table, q.durableResult()
	err = q.committed(ctx, func() (err error) {
		value, changed, err = q.dialect.UpdateAndRead(ctx, q.tx, u)
		return err
	})
	return value, changed, err
}

func (q querier) durableResult() string {
	if q.call == nil {
		return ""
	}
	return q.call.server.DurableResult
}

// committed runs write. On the store's own connection to a server, it succeeds only
// if the change is certainly committed.
func (q querier) committed(ctx context.Context, write func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if q.call == nil {
		return write()
	}
	q.call.rollback = q.dialect.Store.RollbackIfOpen
	commit := q.dialect.Store.CommitIfOpen
	if begin := q.call.server.BeforeWrite; begin != "" {
		q.call.rollback, commit = "ROLLBACK", "COMMIT"
		if err := q.do(ctx, begin); err != nil {
			return err
		}
	}
	if err := write(); err != nil {
		return err
	}
	if err := q.do(ctx, commit); err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	q.call.rollback = ""
	// If a commit is cancelled while it waits for a synchronous standby, PostgreSQL reports success.
	return ctx.Err()
}

// each calls scan for each row of a query that the primary answers.
func (q querier) each(ctx context.Context, st statement, scan func(*sql.Rows) error) error {
	return q.onPrimary(ctx, func() error { return q.query(ctx, st, scan) })
}

// eachNamed is each for the rows that have one of names in the column key. It selects the name's place in names, and
// then columns. The stored name would not tell that place, since the column may ignore case.
func (q querier) eachNamed(
	ctx context.Context, key string, names []string, columns string, scan func(*sql.Rows) error,
) error {
	return q.onPrimary(ctx, func() (err error) {
		for first := 0; first < len(names) && err == nil; first += sqldialect.MaxListed {
			var selects []string
			var args []any
			for place := first; place < min(first+sqldialect.MaxListed, len(names)); place++ {
				selects = append(selects, fmt.Sprintf("SELECT %d, %s FROM %s WHERE %s = ?", place, columns, q.table, key))
				args = append(args, names[place])
			}
			err = q.query(ctx, statement{strings.Join(selects, " UNION ALL "), args}, scan)
		}
		return err
	})
}

// onPrimary runs read. On the store's own connection it does so in a transaction, which a proxy that splits
// reads sends to the primary.
func (q querier) onPrimary(ctx context.Context, read func() error) error {
	if q.locksBeforeRead {
		if err := q.dialect.LockForWrite(ctx, q.tx, q.table, "rowid"); err != nil {
			return err
		}
	}
	if q.call == nil {
		return read()
	}
	q.call.rollback = "ROLLBACK"
	if err := q.do(ctx, q.dialect.Store.Begin); err != nil {
		return err
	}
	if err := read(); err != nil {
		return err
	}
	if err := q.do(ctx, "COMMIT"); err != nil {
		return err
	}
	q.call.rollback = ""
	return nil
}

// eachFromAnyServer is each without the transaction's two round trips, except in a retry. Its rows
// may be a replica's, so a write must check whatever it takes from them.
func (q querier) eachFromAnyServer(ctx context.Context, st statement, scan func(*sql.Rows) error) error {
	if q.call == nil || q.retry {
		return q.each(ctx, st, scan)
	}
	q.call.rollback = q.dialect.Store.RollbackIfOpen
	return q.query(ctx, st, scan)
}

// finish ends the transaction that a read, or a write that failed, may have left open.
func (q querier) finish(ctx context.Context) error {
	if q.call.rollback == "" {
		return nil
	}
	err := q.do(ctx, q.call.rollback)
	if err == nil {
		q.call.rollback = ""
	}
	return err
}

// query runs st as it is, and calls scan for each row.
func (q querier) query(ctx context.Context, st statement, scan func(*sql.Rows) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx = q.dialect.StatementContext(ctx)
	return sqldialect.EachRow(ctx, q.dialect.OnPrimary(q.tx), q.dialect.Bind(st.text), st.args, scan)
}

// row is query for one row.
func (q querier) row(ctx context.Context, st statement, values ...any) error {
	return q.query(ctx, st, into(values...))
}

func into(values ...any) func(*sql.Rows) error {
	return func(rows *sql.Rows) error { return rows.Scan(values...) }
}

// do runs statements that have no values and no result.
func (q querier) do(ctx context.Context, texts ...string) error {
	for _, text := range texts {
		if _, err := q.tx.ExecContext(q.dialect.StatementContext(ctx), text); err != nil {
			return err
		}
	}
	return nil
}

// insert makes the statement that adds a row if condition, which may be empty, holds.
// values are for key and columns. If the key exists, it changes no row or fails as a duplicate.
func (q querier) insert(key, columns string, values, condition statement) statement {
	source := "VALUES (" + values.text + ")"
	if condition.text != "" {
		source = "SELECT " + values.text + " FROM (SELECT 1 AS n) AS one WHERE " + condition.text
	}
	skip := strings.ReplaceAll(q.dialect.Store.SkipDuplicate, "%s", key)
	return statement{
		"INSERT INTO " + q.table + " (" + key + ", " + columns + ") " + source + skip,
		slices.Concat(values.args, condition.args),
	}
}
