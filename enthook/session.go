package enthook

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/leafdao"
)

// statementFor describes in st the INSERT that m will lead to, after checking that it will pass through d.
func (d *Driver) statementFor(ctx context.Context, e *entity, m entcode.Mutation, st *adapter.Statement) error {
	conn := m.Driver()
	root, tx := entcode.Unwrap(conn)
	if err := d.checkInstalled(ctx, root, conn); err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	if tx == nil {
		if open := d.early.openTx(); open != nil {
			tx = open.transaction
		}
	} else if joined, isJoined := tx.(*joinedTx); isJoined {
		tx = joined.transaction
	}
	switch own, isOwn := tx.(*transaction); {
	case isOwn:
		*st = own.route.statementOn(ctx)
	case tx == nil && (root == dialect.Driver(d) || d.bound):
		*st = d.route.statementOn(ctx)
	default: // a wrapper may pick the database, so idgen's reads go through it too
		*st = adapter.Statement{Conn: &session{conn}, Begin: d.reading(conn), Pool: d.pool, Tenant: d.tenant(ctx)}
		if st.InTx = tx != nil; st.InTx {
			wrapped := txSession{session{conn}, tx}
			if st.Conn = &wrapped; reflect.ValueOf(wrapped).Comparable() {
				st.Conn = wrapped // equal for all the statements of a transaction
			}
		}
	}
	for _, sharer := range e.sharers { // reading its catalog makes a table known to new counters
		shared := *st
		shared.Table, shared.Tentative = d.tableOf(sharer, m.SchemaOf(sharer.name)), true // it need not exist
		if _, err := sharer.model.Indexes(ctx, &shared); err != nil {
			return fmt.Errorf("%s: %w", sharer.name, err)
		}
	}
	st.Table = d.tableOf(e, m.Schema())
	return nil
}

// tenant returns the variables of [entsql.WithVar]. They may pick the table, or the rows that are visible.
func (d *Driver) tenant(ctx context.Context) (tenant string) {
	if d.dialect.VariablesPickRows {
		for _, v := range entcode.Vars(ctx) {
			tenant += v.Name + "=" + v.Value + "\x00"
		}
	}
	return tenant
}

// session is an ent connection as a [leafdao.Tx].
type session struct{ conn dialect.ExecQuerier }

func (s session) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	var res sql.Result
	err := s.conn.Exec(ctx, query, args, &res)
	return res, err
}

func (s session) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	var rows entsql.Rows
	if err := s.conn.Query(ctx, query, args, &rows); err != nil {
		return nil, err
	}
	if plain, ok := rows.ColumnScanner.(*sql.Rows); ok {
		return plain, nil
	}
	_ = rows.Close()
	return nil, fmt.Errorf("%w: inside a transaction, a driver wrapper returns %T in place of *sql.Rows",
		core.ErrUnsupported, rows.ColumnScanner)
}

// txSession is a session in a transaction.
type txSession struct {
	session
	rollbacker
}

type rollbacker interface{ Rollback() error }

// rollBack ends conn's transaction, if it has one. If that fails, the transaction is over already.
func rollBack(conn leafdao.Tx) {
	if tx, ok := conn.(rollbacker); ok {
		_ = tx.Rollback()
	}
}

// beginFunc is [adapter.Statement.Begin].
type beginFunc = func(context.Context) (tx leafdao.Tx, rollback func(), err error)

// reading returns the way to start a transaction on pool that only reads.
func (d *Driver) reading(pool dialect.Driver) beginFunc {
	return func(ctx context.Context) (leafdao.Tx, func(), error) {
		tx, err := pool.Tx(ctx)
		if err != nil {
			return nil, nil, err
		}
		return &session{tx}, func() { _ = d.wrapTx(tx).endOwn(ctx, false) }, nil // it wrote nothing
	}
}
