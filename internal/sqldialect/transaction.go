package sqldialect

import (
	"context"
	"database/sql"
)

// InTransaction asks the database whether tx's session is in a transaction. A *sql.Tx does not know: after a
// deadlock on MySQL, or an interrupt on SQLite, it goes on with each statement committing by itself. table is
// any table that the session may write to.
func (d *Dialect) InTransaction(ctx context.Context, tx Conn, table string) (bool, error) {
	if inner := innerTx(tx); inner != nil {
		// A database in which a failure aborts the transaction never ends one and goes on.
		if d.FailureAbortsTx || callersTxOf(ctx).own {
			return true, nil
		}
		tx = inner
	}
	return d.Store.inTransaction(d.StatementContext(ctx), tx, table)
}

// innerTx returns the *sql.Tx that tx is, or holds in a field named Tx, or else nil. GORM's wrapper prepares
// every statement, and MySQL cannot prepare a SAVEPOINT.
func innerTx(tx any) *sql.Tx {
	if inner, ok := tx.(*sql.Tx); ok {
		return inner
	}
	if inner := field(tx, "Tx"); inner.IsValid() {
		return innerTx(inner.Interface())
	}
	return nil
}

// ForRowLocks returns tx for statements that wait for the lock of one row, and then use its latest version.
// Where the server does not notice that a client has given up, it is told their context's deadline.
// See also [Server.LocksBySelect].
func (d *Dialect) ForRowLocks(tx Conn, srv *Server) Conn {
	if d.Store.forRowLocks == nil {
		return tx
	}
	return d.Store.forRowLocks(tx, srv)
}
