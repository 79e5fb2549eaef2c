package sqldialect

import (
	"context"
	"database/sql"
	"errors"

	"github.com/idgen/idgen/internal/overflow"
)

// Conn is a transaction, a connection or a pool.
type Conn interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// MaxListed is the most tables or counters that one query asks about. SQLite joins at most 500 SELECTs by UNION.
const MaxListed = 250

// EachRow runs a query, and calls visit for each row until that fails.
func EachRow(ctx context.Context, conn Conn, query string, args []any, visit func(*sql.Rows) error) error {
	rows, err := conn.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }() // Err has what matters
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// ScanRow runs a query that gives at most one row. With none, it leaves dest as it is.
func ScanRow(ctx context.Context, conn Conn, query string, args []any, dest ...any) error {
	return EachRow(ctx, conn, query, args, func(rows *sql.Rows) error { return rows.Scan(dest...) })
}

// readRules are how one database is made to read the right version of a row.
type readRules struct {
	// beginNewest and beginSnapshot start the transactions of ReadNewest and ReadSnapshot.
	beginNewest, beginSnapshot []string
	// isolationIsUndone tells whether the level that begin has set is certainly gone with its transaction. It is nil
	// where that always holds.
	isolationIsUndone func(ctx context.Context, conn Conn, begin string) bool
	// hasWritten asks whether this transaction has changed the table that it is given. It is empty if
	// ReadNewest sees uncommitted rows.
	hasWritten string
	// shareLock follows a SELECT that must see past its snapshot. It is empty where a transaction cannot meet
	// a row that it cannot see.
	shareLock string
	// allowNewerRows precedes a statement that locks such rows, where the server may be set to refuse that.
	allowNewerRows string
	// rollbackResetsVariables is set if a rollback undoes a SET.
	rollbackResetsVariables bool
}

// OnPrimary returns tx with queries that no known proxy sends to a replica. For most proxies it is enough to
// be in a transaction, but not for Pgpool-II.
func (d *Dialect) OnPrimary(tx Conn) Conn {
	if _, hinted := tx.(hintedConn); hinted || d.PrimaryHint == "" {
		return tx
	}
	return hintedConn{tx, d.PrimaryHint}
}

type hintedConn struct {
	Conn
	hint string
}

func (c hintedConn) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return c.Conn.QueryContext(ctx, c.hint+query, args...)
}

// ReadNewest runs read in a transaction on conn that locks no row, and sees all that is committed. Where the
// database allows it, it sees uncommitted rows too, which have taken their keys as well. It is a transaction
// since a proxy may send other queries to a replica. conn may be closed afterwards, and must only be released.
func (d *Dialect) ReadNewest(ctx context.Context, conn *sql.Conn, read func(Conn) error) error {
	return d.readIn(ctx, conn, d.reads.beginNewest, read)
}

// ReadSnapshot is [Dialect.ReadNewest] for a transaction whose queries all see one committed state.
func (d *Dialect) ReadSnapshot(ctx context.Context, conn *sql.Conn, read func(Conn) error) error {
	return d.readIn(ctx, conn, d.reads.beginSnapshot, read)
}

func (d *Dialect) readIn(ctx context.Context, conn *sql.Conn, begin []string, read func(Conn) error) error {
	if begin == nil {
		return errors.ErrUnsupported
	}
	ctx = d.StatementContext(ctx)
	defer func() {
		_, err := conn.ExecContext(ctx, "ROLLBACK")
		isUndone := d.reads.isolationIsUndone
		if err != nil && !d.SingleWriter || isUndone != nil && !isUndone(ctx, conn, begin[0]) {
			overflow.Discard(conn)
		}
	}()
	for _, statement := range begin {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return read(d.OnPrimary(conn))
}

// HasHiddenWrites tells whether tx has changed t in a way that [Dialect.ReadNewest] would not see.
func (d *Dialect) HasHiddenWrites(ctx context.Context, tx Conn, t *Table) (written bool, err error) {
	if d.reads.hasWritten == "" {
		return d.SingleWriter, nil
	}
	err = ScanRow(ctx, d.OnPrimary(tx), d.reads.hasWritten, []any{t.Name}, &written)
	return written, err
}

// ReadLatest is for reading the rows that an upsert has met, which may be newer than its transaction's snapshot.
// read passes each SELECT through latest, and may join the results with UNION ALL. It is called a second time
// if the server has no shared locks, as TiDB has none.
func (d *Dialect) ReadLatest(read func(latest func(query string) string) error) error {
	if d.reads.shareLock == "" {
		return read(func(query string) string { return query })
	}
	err := read(func(query string) string { return "(" + query + d.reads.shareLock + ")" })
	if d.Classify(err) == NotOffered {
		return read(func(query string) string { return "(" + query + d.ForUpdate + ")" })
	}
	return err
}

// AllowNewerRows is for a locking read that must not end its transaction if it meets a row which is newer than the
// snapshot. read puts prefix before its statement. It is called a second time if the server has no such setting.
func (d *Dialect) AllowNewerRows(read func(prefix string) error) error {
	err := read(d.reads.allowNewerRows)
	if d.reads.allowNewerRows != "" && d.Classify(err) == NotOffered {
		return read("")
	}
	return err
}

// LockForWrite takes a SingleWriter's write lock for tx, and does nothing elsewhere. A transaction there that
// reads before it writes fails with no busy wait whenever another connection is writing. table is any table,
// and column any of its columns; both are quoted.
func (d *Dialect) LockForWrite(ctx context.Context, tx Conn, table, column string) error {
	if !d.SingleWriter {
		return nil
	}
	_, err := tx.ExecContext(d.StatementContext(ctx), "UPDATE "+table+" SET "+column+" = "+column+" WHERE 0")
	return err
}
