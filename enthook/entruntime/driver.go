package entruntime

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
)

// driver passes every statement on as it is. It is there to learn of Close and Commit.
type driver struct {
	dialect.Driver
	rawSQL
	runtime *Runtime
	// session is the wrapped driver for the shared code, and begin starts a transaction there that only reads.
	session leafdao.Tx
	begin   func(context.Context) (tx leafdao.Tx, rollback func(), err error)
	// pool is the wrapped driver's, or nil if that has none or hides it.
	pool *sql.DB
	// bound is set if the wrapped driver runs on one *sql.Tx or *sql.Conn rather than on a pool.
	bound bool
}

func newDriver(r *Runtime, inner dialect.Driver) (*driver, error) {
	if v := reflect.ValueOf(inner); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, fmt.Errorf("%w: the ent driver is nil", core.ErrInvalidConfig)
	}
	d := &driver{Driver: inner, rawSQL: rawSQL{inner}, runtime: r, session: &session{inner}}
	switch conn := beneath(inner).(type) {
	case nil:
	case *sql.DB:
		if d.pool = conn; conn == nil {
			return nil, fmt.Errorf("%w: the ent driver's *sql.DB is nil", core.ErrInvalidConfig)
		}
	case *sql.Tx:
		d.bound, d.session = true, &txSession{session{inner}, conn}
	default:
		d.bound = true
	}
	d.begin = func(ctx context.Context) (leafdao.Tx, func(), error) {
		tx, err := inner.Tx(ctx)
		if err != nil {
			return nil, nil, err
		}
		return &session{tx}, func() { _ = r.endOwn(ctx, tx, false) }, nil // it wrote nothing
	}
	return d, nil
}

// beneath returns what drv runs its statements on, or nil if a wrapper hides it.
func beneath(drv dialect.Driver) entsql.ExecQuerier {
	switch drv := drv.(type) {
	case *entsql.Driver:
		return drv.ExecQuerier
	case *dialect.DebugDriver:
		return beneath(drv.Driver)
	case interface{ DB() *sql.DB }:
		return drv.DB()
	}
	return nil
}

// DB returns the pool, or nil if the wrapped driver does not show one. It is for an application's own templates.
func (d *driver) DB() *sql.DB { return d.pool }

// Close closes the generator, unless it was handed in, and then the wrapped driver.
func (d *driver) Close() error {
	err := d.runtime.source.Close()
	if d.bound {
		return err // ent's driver can close only a pool
	}
	return errors.Join(err, d.Driver.Close())
}

func (d *driver) Exec(ctx context.Context, query string, args, v any) error {
	return d.runtime.exec(ctx, d.Driver, query, args, v)
}

// exec lets a migration with global ids pass, which records where each table's auto-increment starts. SQLite has the
// table for that only if some key is auto-increment, and else needs no record.
func (r *Runtime) exec(ctx context.Context, conn dialect.ExecQuerier, query string, args, v any) error {
	err := conn.Exec(ctx, query, args, v)
	if err != nil && r.dialect.IsMissingTable(err) && strings.Contains(err.Error(), "sqlite_sequence") {
		return conn.Exec(ctx, "SELECT 1", []any{}, v)
	}
	return err
}

func (d *driver) Tx(ctx context.Context) (dialect.Tx, error) { return d.wrap(d.Driver.Tx(ctx)) }

// BeginTx starts a transaction with options, for the ent client's BeginTx.
func (d *driver) BeginTx(ctx context.Context, opts *sql.TxOptions) (dialect.Tx, error) {
	inner, ok := d.Driver.(interface {
		BeginTx(context.Context, *sql.TxOptions) (dialect.Tx, error)
	})
	if !ok {
		return nil, missingMethod(d.Driver, "BeginTx")
	}
	return d.wrap(inner.BeginTx(ctx, opts))
}

func (d *driver) wrap(inner dialect.Tx, err error) (dialect.Tx, error) {
	if err != nil {
		return nil, err
	}
	t := &transaction{Tx: inner, rawSQL: rawSQL{inner}, runtime: d.runtime, session: txSession{session{inner}, inner}}
	if plain, ok := inner.(*entsql.Tx); ok {
		t.sqlTx, _ = plain.ExecQuerier.(*sql.Tx)
	}
	return t, nil
}

// transaction is one of the application's, of ent's or of idgen's own.
type transaction struct {
	dialect.Tx
	rawSQL
	runtime *Runtime
	// session is the transaction for the shared code. sqlTx is the same, if no wrapper lies in between.
	session txSession
	sqlTx   *sql.Tx
}

// sessionFor prefers sqlTx, since the store need not ask the database whether that is a transaction.
// Only ent's own connection sets the variables of WithVar.
func (t *transaction) sessionFor(vars []variable) leafdao.Tx {
	if t.sqlTx != nil && vars == nil {
		return t.sqlTx
	}
	return &t.session
}

func (t *transaction) Exec(ctx context.Context, query string, args, v any) error {
	return t.runtime.exec(ctx, t.Tx, query, args, v)
}

// Commit lets the next transaction find ids reserved, where this one could reserve only for itself.
func (t *transaction) Commit() error {
	err := t.Tx.Commit()
	if err == nil {
		t.runtime.source.Committed(t.sessionFor(nil))
	}
	return err
}

// rawSQL has the methods that ent's feature sql/execquery looks for.
type rawSQL struct{ conn dialect.ExecQuerier }

func (r rawSQL) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	raw, ok := r.conn.(interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
	})
	if !ok {
		return nil, missingMethod(r.conn, "ExecContext")
	}
	return raw.ExecContext(ctx, query, args...)
}

func (r rawSQL) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	raw, ok := r.conn.(interface {
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	})
	if !ok {
		return nil, missingMethod(r.conn, "QueryContext")
	}
	return raw.QueryContext(ctx, query, args...)
}

func missingMethod(conn dialect.ExecQuerier, name string) error {
	return fmt.Errorf("%w: the client's driver, a %T, has no method %s", core.ErrUnsupported, conn, name)
}
