package leafdao

import (
	"context"
	"database/sql"
	"reflect"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/sqldialect"
)

// Tx is a transaction or connection that the caller holds, such as a *sql.Tx or *sql.Conn. For gapless numbers
// it must be a transaction, with a method Rollback() error, which the store calls when nothing of it may commit.
type Tx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// WithTx tells the store that the caller is inside tx. Gapless numbers are drawn in
// it on every database. Other ids need it only on SQLite, where a second connection
// would wait for the caller's, so they are reserved in tx itself. If tx is
// rolled back, another process may issue them again.
//
// A tx on another SQLite file than the store's is ignored, if the store's pool was
// idle at [core.New] or has served it since. Databases in memory cannot be told apart.
func WithTx(ctx context.Context, tx Tx) context.Context {
	if v := reflect.ValueOf(tx); v.Kind() == reflect.Pointer && v.IsNil() {
		tx = nil
	}
	return sqldialect.WithTx(ctx, tx)
}

// Scope tells the generator how to call the store; see [store.Scope].
func (s *Store) Scope(ctx context.Context) (store.Scope, error) {
	if !s.dialect.SingleWriter {
		return store.ScopeBackground, nil
	}
	s.learnFile(ctx)
	tx, err := s.callerTx(ctx)
	if tx == nil {
		return store.ScopeCaller, s.explain(err)
	}
	return store.ScopeTransaction, nil
}

// callerTx returns the caller's transaction if the store has to work inside it.
func (s *Store) callerTx(ctx context.Context) (Tx, error) {
	tx := sqldialect.TxOf(ctx)
	if tx == nil || !s.dialect.SingleWriter {
		return nil, nil
	}
	own := s.file.Load()
	if last := s.lastTxOnFile.Load(); own == nil || last != nil && isSameTx(*last, tx) {
		return tx, nil
	}
	if file, err := s.fileOf(ctx, tx); err != nil || file != *own {
		return nil, err
	}
	checked := Tx(tx)
	s.lastTxOnFile.Store(&checked)
	return tx, nil
}

// isSameTx takes a value that cannot be compared for a new transaction each time.
func isSameTx(a, b Tx) bool { return isComparable(b) && a == b }

func isComparable(tx Tx) bool { return reflect.ValueOf(tx).Comparable() }

// callersQuerier returns a querier for work on t in what callerTx has returned.
func (s *Store) callersQuerier(tx Tx, t *ownTable) querier {
	q := s.querier(tx, t.quoted)
	q.locksBeforeRead = true
	return q
}

// learnFile notes which file the pool opens, if it can do so without waiting for
// a connection that the caller may be holding. core.New gives it a first chance.
// While the file is unknown the pool is in use, and a caller's transaction is
// taken to come from it.
func (s *Store) learnFile(ctx context.Context) {
	if s.file.Load() != nil || s.db.Stats().InUse > 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return // the next reservation reports it
	}
	defer func() { _ = conn.Close() }()
	s.learnFileFrom(ctx, conn)
}

// learnFileFrom takes a connection of the store's own pool.
func (s *Store) learnFileFrom(ctx context.Context, conn *sql.Conn) {
	if !s.dialect.SingleWriter || s.file.Load() != nil {
		return
	}
	if file, err := s.fileOf(ctx, conn); err == nil {
		s.file.Store(&file)
	}
}

// fileOf returns "" for a database in memory.
func (s *Store) fileOf(ctx context.Context, tx Tx) (file string, err error) {
	var seq int
	var name string
	var path sql.NullString
	err = s.querier(tx, "").each(ctx, statement{text: "PRAGMA database_list"}, func(rows *sql.Rows) error {
		err := rows.Scan(&seq, &name, &path)
		if name == "main" {
			file = path.String
		}
		return err
	})
	return file, err
}
