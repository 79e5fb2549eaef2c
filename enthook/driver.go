package enthook

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
)

// Config holds the settings of [Wrap]. The zero value works. At most one of DB,
// Store and Generator may be set.
type Config struct {
	// Core configures the generator, unless Generator is set.
	Core core.Config
	// DAO configures idgen's tables, unless Store or Generator is set. Its Dialect is found from the driver.
	DAO leafdao.Config
	// DB is the pool for idgen's tables. Default: the driver's own. Set it if a
	// wrapper hides that pool, or to give idgen another.
	DB *sql.DB
	// Store replaces idgen's tables, for example with a [core.MemoryStore] in unit tests.
	Store core.Store
	// Generator is an existing generator to draw from. [Driver.Close] leaves it open.
	Generator *core.Generator
	// SkipAdoption keeps the first create of an entity from reading its table's
	// highest key, above which segment ids otherwise start.
	SkipAdoption bool
}

// Driver is an ent driver that keeps generated ids intact. It is safe for
// concurrent use. Statements on entities with no idgen tag pass through unchanged.
type Driver struct {
	inner  dialect.Driver
	route  *route
	source *adapter.Source
	// pool is inner's, or nil if that has none or hides it.
	pool    *sql.DB
	dialect *sqldialect.Dialect
	// bound is set if inner runs on one *sql.Tx or *sql.Conn rather than on a pool.
	bound    bool
	entities catalog
	early    *earlyDraws
	// verified is the last foreign wrapper that was found to lead here.
	verified atomic.Pointer[dialect.Driver]
}

var _ dialect.Driver = (*Driver)(nil)

// Wrap returns the driver to make the ent client with. It creates nothing in
// the database; that happens when the first id is needed.
func Wrap(drv dialect.Driver, cfg Config) (*Driver, error) {
	if v := reflect.ValueOf(drv); !v.IsValid() || v.Kind() == reflect.Pointer && v.IsNil() {
		return nil, fmt.Errorf("%w: the ent driver is nil", core.ErrInvalidConfig)
	}
	conn := connOf(drv)
	pool, pooled := conn.(*sql.DB)
	if pooled && pool == nil {
		return nil, fmt.Errorf("%w: the ent driver's *sql.DB is nil", core.ErrInvalidConfig)
	}
	source, err := adapter.Open(adapter.Config(cfg), drv.Dialect(), func() (*sql.DB, error) {
		if !pooled {
			return nil, fmt.Errorf("the driver, a %T, does not show one", drv)
		}
		return pool, nil
	})
	if err != nil {
		return nil, err
	}
	d := &Driver{inner: drv, source: source, pool: pool, early: new(earlyDraws), bound: conn != nil && !pooled}
	d.dialect = sqldialect.For(source.Dialect)
	d.route = &route{driver: d, conn: drv, session: &session{drv}, begin: d.reading(drv)}
	if tx, isTx := conn.(*sql.Tx); isTx {
		d.route.session = &txSession{session{drv}, tx}
	}
	return d, nil
}

// connOf returns what drv runs its statements on, or nil if a wrapper hides it.
func connOf(drv dialect.Driver) entsql.ExecQuerier {
	switch drv := drv.(type) {
	case *entsql.Driver:
		return drv.ExecQuerier
	case *dialect.DebugDriver:
		return connOf(drv.Driver)
	case *Driver:
		return connOf(drv.inner)
	case interface{ DB() *sql.DB }:
		return drv.DB()
	}
	return nil
}

// Generator returns the generator, for ids outside ent and for its statistics.
func (d *Driver) Generator() *core.Generator { return d.source.Generator }

// Close closes the generator, unless it was handed in, and then the wrapped
// driver. The ent client's Close calls it.
func (d *Driver) Close() error {
	err := d.source.Close()
	if d.bound {
		return err // ent's driver can close only a pool
	}
	return errors.Join(err, d.inner.Close())
}

// Dialect returns the wrapped driver's dialect.
func (d *Driver) Dialect() string { return d.inner.Dialect() }

// Exec implements [dialect.Driver].
func (d *Driver) Exec(ctx context.Context, query string, args, v any) error {
	if tx := d.early.openTx(); tx != nil {
		return tx.endIfIdle(ctx, tx.note(query, tx.Exec(ctx, query, args, v)))
	}
	return d.route.exec(ctx, query, args, v)
}

// Query implements [dialect.Driver].
func (d *Driver) Query(ctx context.Context, query string, args, v any) error {
	if tx := d.early.openTx(); tx != nil {
		return tx.endIfIdle(ctx, tx.note(query, tx.Query(ctx, query, args, v)))
	}
	return d.route.query(ctx, query, args, v)
}

// ExecContext passes raw SQL on unread, for ent's sql/execquery feature.
func (d *Driver) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if tx := d.early.openTx(); tx != nil {
		result, err := tx.ExecContext(ctx, query, args...)
		return result, tx.note(query, err)
	}
	return execRaw(ctx, d.inner, query, args)
}

// QueryContext passes raw SQL on unread, for ent's sql/execquery feature.
func (d *Driver) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if tx := d.early.openTx(); tx != nil {
		rows, err := tx.QueryContext(ctx, query, args...)
		return rows, tx.note(query, err)
	}
	return queryRaw(ctx, d.inner, query, args)
}

// Tx implements [dialect.Driver].
func (d *Driver) Tx(ctx context.Context) (dialect.Tx, error) {
	if tx := d.early.openTx(); tx != nil {
		return tx.join(ctx), nil
	}
	tx, err := d.inner.Tx(ctx)
	if err != nil {
		return nil, err
	}
	return d.wrapTx(tx), nil
}

// BeginTx starts a transaction with options, for the ent client's BeginTx.
func (d *Driver) BeginTx(ctx context.Context, opts *sql.TxOptions) (dialect.Tx, error) {
	inner, ok := d.inner.(interface {
		BeginTx(context.Context, *sql.TxOptions) (dialect.Tx, error)
	})
	if !ok {
		return nil, missingMethod(d.inner, "BeginTx")
	}
	if d.early.openTx() != nil {
		return nil, fmt.Errorf("%w: a hook calls BeginTx inside the transaction of a gapless number; "+cureByLastHook,
			core.ErrUnsupported)
	}
	tx, err := inner.BeginTx(ctx, opts)
	if err != nil {
		return nil, err
	}
	return d.wrapTx(tx), nil
}

func execRaw(ctx context.Context, conn dialect.ExecQuerier, query string, args []any) (sql.Result, error) {
	raw, ok := conn.(interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
	})
	if !ok {
		return nil, missingMethod(conn, "ExecContext")
	}
	return raw.ExecContext(ctx, query, args...)
}

func queryRaw(ctx context.Context, conn dialect.ExecQuerier, query string, args []any) (*sql.Rows, error) {
	raw, ok := conn.(interface {
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
	})
	if !ok {
		return nil, missingMethod(conn, "QueryContext")
	}
	return raw.QueryContext(ctx, query, args...)
}

func missingMethod(conn dialect.ExecQuerier, name string) error {
	return fmt.Errorf("%w: the wrapped %T has no method %s", core.ErrUnsupported, conn, name)
}
