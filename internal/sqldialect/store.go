package sqldialect

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// StoreSQL is what package leafdao needs to keep idgen's own tables in a database.
type StoreSQL struct {
	// Begin starts a transaction.
	Begin string
	// SkipDuplicate follows an INSERT; %s is the key column. It fails the INSERT if that column has no unique
	// index. Where it is empty, a duplicate is an error.
	SkipDuplicate string
	// NowMillis is the database's clock in Unix milliseconds, and Timestamp is its clock for a column.
	NowMillis, Timestamp string
	// MaybeEmpty is the placeholder of a text that may be empty.
	MaybeEmpty string
	// Greatest is the function that gives the higher of two numbers.
	Greatest string
	// CommitsCounterFirst is set if a gapless counter's row is made outside the caller's transaction, because
	// transactions that wait for a row whose INSERT is then rolled back would deadlock with each other.
	// PostgreSQL needs the opposite: at REPEATABLE READ the caller could not see such a row.
	CommitsCounterFirst bool
	// LockDuplicateCounter follows the INSERT of a gapless counter where there is no SkipDuplicate. It takes the full
	// lock of a row that exists. A plain INSERT would share that lock, and two that go on to update would deadlock.
	LockDuplicateCounter string

	// The rest is for servers only.

	// CommitIfOpen follows each write. The session may have autocommit off, or have been left in a transaction.
	CommitIfOpen string
	// RollbackIfOpen ends a transaction that a statement may have started by itself.
	RollbackIfOpen string
	// SessionAge gives the seconds since the server's session began. It is empty where no pool is known to lie
	// between database/sql and the server's sessions.
	SessionAge string
	// Inspect asks the server what it is, and where the session finds the tables of the given bare names.
	Inspect func(ctx context.Context, conn Conn, tables []string) (Server, error)
	// DDLHazard says why the table may not be created here, and what to do. It is "" if it may.
	DDLHazard func(ctx context.Context, conn Conn, table string) (string, error)

	inTransaction func(ctx context.Context, tx Conn, table string) (bool, error)
	forRowLocks   func(tx Conn, srv *Server) Conn
}

// Server is what a store finds out once about the server behind its pool.
type Server struct {
	// SearchPath is where the session looks for tables; it creates them in the first.
	SearchPath []string
	// Homes has the schema of each table that exists, by the table's name.
	Homes map[string]string
	// PathSetWithin is the age of the session if a SET gave it SearchPath, and else 0.
	PathSetWithin time.Duration

	// Identity is an expression that names the primary. It is "" if there is none.
	Identity string
	// ReplaysStatements is set if replicas run each write again. There Identity has another value, so no write
	// may depend on it.
	ReplaysStatements bool
	// A write is made durable by having it return DurableResult, or by BeforeWrite, which starts a
	// transaction. Either may be empty.
	DurableResult, BeforeWrite string
	// LocksBySelect is set if only a SELECT can be given a deadline, so an UPDATE that needs one has to follow a
	// SELECT that locks its row.
	LocksBySelect bool

	// waitClause is set if that deadline is MariaDB's FOR UPDATE WAIT, and not MySQL's hint.
	waitClause bool
	// moreStatementSettings continues MariaDB's SET STATEMENT.
	moreStatementSettings string
}

// Update is "UPDATE Table SET Column = Value Rest", with ? placeholders for Args.
type Update struct {
	Table, Column, Value, Rest string
	Args                       []any
	// AlsoReturn, unless it is empty, is evaluated for each changed row; see [Server.DurableResult].
	AlsoReturn string
}

// UpdateAndRead runs u, and returns the value that it gave its integer column, and the number of rows changed.
// With [Dialect.ReportsInsertID] that changes what SELECT LAST_INSERT_ID() gives in this session, but not the
// result of any later INSERT.
func (d *Dialect) UpdateAndRead(ctx context.Context, conn Conn, u Update) (value, changed int64, err error) {
	ctx = d.StatementContext(ctx)
	start := "UPDATE " + u.Table + " SET " + u.Column + " = "
	if d.ReportsInsertID {
		res, err := conn.ExecContext(ctx, start+"LAST_INSERT_ID("+u.Value+")"+u.Rest, u.Args...)
		if err != nil {
			return 0, 0, err
		}
		value, idErr := res.LastInsertId()
		changed, err = res.RowsAffected()
		return value, changed, errors.Join(err, idErr)
	}
	query, dest := start+u.Value+u.Rest+" RETURNING "+u.Column, []any{&value}
	if u.AlsoReturn != "" {
		query, dest = query+", "+u.AlsoReturn, append(dest, new(string))
	}
	err = EachRow(ctx, conn, d.Bind(query), u.Args, func(rows *sql.Rows) error {
		changed++
		return rows.Scan(dest...)
	})
	return value, changed, err
}
