package dbtest

// glebarez/go-sqlite skips an Exec whose context ends just as it starts, and reports success. That takes a race, so
// this file has the same driver do it on demand.

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strings"

	sqlite "github.com/glebarez/go-sqlite"
)

const skippingDriverName = "sqlite-skipping"

func init() { sql.Register(skippingDriverName, skippingDriver{}) }

// Skipping returns a database of the engine [SQLite] on which [EndsAt] works.
func (d Database) Skipping() Database {
	d.Driver = skippingDriverName
	return d
}

// EndsAt returns a context that ends just as the driver gets an Exec that starts with prefix.
func EndsAt(ctx context.Context, prefix string) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	return context.WithValue(ctx, endKey{}, end{prefix, cancel})
}

type endKey struct{}

type end struct {
	prefix string
	cancel context.CancelFunc
}

type skippingDriver struct{}

func (skippingDriver) Open(dsn string) (driver.Conn, error) {
	conn, err := new(sqlite.Driver).Open(dsn)
	return skippingConn{conn}, err
}

type skippingConn struct{ driver.Conn }

func (c skippingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if e, ok := ctx.Value(endKey{}).(end); ok && strings.HasPrefix(query, e.prefix) {
		e.cancel()
		ctx, query, args = context.WithoutCancel(ctx), "", nil // the result is then that of an earlier statement
	}
	execer, ok := c.Conn.(driver.ExecerContext)
	if !ok {
		return nil, driver.ErrSkip
	}
	return execer.ExecContext(ctx, query, args)
}
