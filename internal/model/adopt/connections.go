package adopt

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/overflow"
	"github.com/idgen/idgen/internal/sqldialect"
)

// This file chooses the connection on which a table is read.
//
// The pool is better. There a read sees the latest rows, takes no locks in the caller's transaction, and may outlive
// the caller. But some tables can be seen only from the caller's own connection: temporary, uncommitted and locked
// ones, those on another server, and those with row-level security.

// reading runs queries on conn, and stores their results in variables of its own. It may be run a second time, on
// another connection.
type reading func(ctx context.Context, conn sqldialect.Conn) error

// errElsewhere means that the pool has no connection to spare, or leads to another table than the caller's own
// connection does. The read is then repeated on that connection.
var errElsewhere = errors.New("the table cannot be read from the pool")

// read runs r on the pool if it can, and otherwise on st's connection. Each try may take WaitTimeout.
func (a *Adopter) read(ctx context.Context, st *Statement, t *Table, r reading) error {
	return a.readEither(ctx, st, t, r, r)
}

// readLatest is read for a caller who must see every committed row, even if its transaction has an older snapshot.
func (a *Adopter) readLatest(ctx context.Context, st *Statement, t *Table, r reading) error {
	return a.readEither(ctx, st, t, r, func(ctx context.Context, conn sqldialect.Conn) error {
		return a.dialect.ReadLatest(func(latest func(string) string) error { return r(ctx, rewriting{conn, latest}) })
	})
}

// rewriting passes each query through a function.
type rewriting struct {
	sqldialect.Conn
	rewrite func(query string) string
}

func (r rewriting) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return r.Conn.QueryContext(ctx, r.rewrite(query), args...)
}

func (a *Adopter) readEither(ctx context.Context, st *Statement, t *Table, onPool, onOwnConn reading) error {
	if pool := a.poolThatSees(ctx, st, t); pool != nil {
		bounded, cancel := context.WithTimeout(ctx, a.timeout)
		defer cancel()
		if err := a.onPool(bounded, pool, t, onPool); !errors.Is(err, errElsewhere) {
			return a.tableError(t, err)
		}
	}
	return a.tableError(t, a.onOwnConn(ctx, st, t.tables.anyColumn(), onOwnConn))
}

// poolFor returns the pool on which t can be read, or nil if only st's own connection sees the right rows.
func (a *Adopter) poolFor(st *Statement, t *Table) *sql.DB {
	if t.Server == "" || t.RowSecurity {
		return nil
	}
	return cmp.Or(st.Pool, a.cfg.Pool)
}

// poolThatSees is poolFor, but nil too if the rows that st's transaction has written would be hidden there.
func (a *Adopter) poolThatSees(ctx context.Context, st *Statement, t *Table) *sql.DB {
	pool := a.poolFor(st, t)
	if pool == nil || !st.InTx {
		return pool
	}
	var hidden bool
	err := a.onOwnConn(ctx, st, t.tables.anyColumn(), func(ctx context.Context, conn sqldialect.Conn) (err error) {
		hidden, err = a.dialect.HasHiddenWrites(ctx, conn, &t.Table)
		return err
	})
	if err != nil || hidden {
		return nil
	}
	return pool
}

// onPool runs r in a transaction, since a proxy may send other queries to a replica. The pool may be full of
// transactions that wait for this read, so it may go over the limit.
func (a *Adopter) onPool(ctx context.Context, pool *sql.DB, t *Table, r reading) error {
	brief, cancel := context.WithTimeout(ctx, min(a.timeout/2, 2*time.Second))
	defer cancel()
	conn, release, err := overflow.Conn(brief, pool, overflow.Options{Strict: a.cfg.StrictPool})
	if err != nil {
		return errElsewhere
	}
	defer release()
	reached := false
	err = a.dialect.ReadNewest(ctx, conn, func(tx sqldialect.Conn) error {
		// This is quick, unless someone has locked the table; and that may be a caller who waits for us.
		if reached = a.dialect.Reaches(brief, tx, &t.Table); !reached {
			return errElsewhere
		}
		return r(ctx, tx)
	})
	if !reached {
		return errElsewhere // the caller's own read reports the cause, if it meets it too
	}
	return err
}

// onOwnConn runs r on the statement's connection, for at most WaitTimeout. column is any of the table's, quoted: SQLite
// needs one for the statement that takes its write lock.
func (a *Adopter) onOwnConn(ctx context.Context, st *Statement, column string, r reading) error {
	ctx, cancel := context.WithTimeout(ctx, a.timeout)
	defer cancel()
	var conn sqldialect.Conn = st.Conn
	switch pool, isPool := st.Conn.(*sql.DB); {
	case st.InTx:
		ctx = a.dialect.StatementContext(ctx)
		if err := a.dialect.LockForWrite(ctx, conn, st.Table, column); err != nil && !a.dialect.IsMissingTable(err) {
			return err
		}
	case a.cfg.InMemory: // a mock would take our BEGIN for the one that it expects
	case a.dialect.SingleWriter: // there is no replica
	case st.Begin != nil:
		tx, rollback, err := st.Begin(ctx)
		if err != nil {
			return err
		}
		defer rollback()
		conn = tx
	case isPool:
		tx, err := pool.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // it wrote nothing
		conn = tx
	}
	return r(ctx, a.dialect.OnPrimary(conn))
}

func (a *Adopter) tableError(t *Table, err error) error {
	return a.readError("reading the numbers in "+t.Name+" (SkipAdoption turns this off)", err)
}

// readError says what a failed read was for, and whether it is worth trying again.
func (a *Adopter) readError(doing string, err error) error {
	switch {
	case err == nil || errors.Is(err, core.ErrInvalidRow):
		return err
	case a.dialect.MayPass(err) || errors.Is(err, core.ErrTimeout):
		return fmt.Errorf("%w: %s: %w", core.ErrUnavailable, doing, err)
	}
	return fmt.Errorf("%w: %s: %w", core.ErrRefused, doing, err)
}
