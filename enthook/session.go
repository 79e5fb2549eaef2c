package enthook

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/leafdao"
)

// statementFor describes in st the INSERT that m will lead to, after checking that it will pass through d.
func (d *Driver) statementFor(ctx context.Context, e *entity, m entcode.Mutation, st *adapter.Statement) error {
	conn := m.Driver()
	root, tx := entcode.Unwrap(conn)
	if err := d.checkInstalled(ctx, root, conn); err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	switch own, isOwn := tx.(*transaction); {
	case isOwn:
		*st = own.route.statement(ctx)
	case tx == nil && root == dialect.Driver(d):
		*st = d.route.statement(ctx)
	default: // a wrapper may pick the database, so idgen's reads go through it too
		*st = adapter.Statement{Conn: &session{conn}, InTx: tx != nil || d.bound, Begin: d.reading(conn), Pool: d.pool, Tenant: d.tenant(ctx)}
		if reflect.ValueOf(conn).Comparable() {
			st.Conn = session{conn} // equal for all the statements of a transaction
		}
	}
	st.Table = d.tableOf(e, m)
	return nil
}

// tenant returns the variables of [entsql.WithVar]. On PostgreSQL they can pick the table, or the rows that are visible.
func (d *Driver) tenant(ctx context.Context) (tenant string) {
	if d.postgres {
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
	return nil, fmt.Errorf("%w: inside a transaction, a driver wrapper returns %T in place of *sql.Rows", core.ErrUnsupported, rows.ColumnScanner)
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
		return &session{tx}, func() { _ = d.endOwnTx(ctx, tx, false) }, nil // it wrote nothing
	}
}

// endOwnTx ends a transaction that idgen began. ent resets the variables of [entsql.WithVar]
// after a statement, but not after a transaction, and the pool's next user must not inherit them.
func (d *Driver) endOwnTx(ctx context.Context, tx dialect.Tx, commit bool) (err error) {
	for _, v := range entcode.Vars(ctx) {
		switch plain := entcode.WithoutVars(ctx); {
		case err != nil:
		case d.mysql:
			err = tx.Exec(plain, "SET "+v.Name+" = NULL", []any{}, nil)
		case d.postgres && commit: // a rollback resets them
			err = tx.Exec(plain, "RESET "+v.Name, []any{}, nil)
		}
	}
	if commit && err == nil {
		return tx.Commit()
	}
	return errors.Join(err, tx.Rollback())
}
