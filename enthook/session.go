package enthook

import (
	"context"
	"database/sql"
	"fmt"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/schema"
)

// session is the connection of a statement that needs ids. It is a leafdao.Tx.
type session struct {
	driver *Driver
	conn   dialect.ExecQuerier
	inTx   bool
}

// draw returns an id for one of e's columns.
func (s *session) draw(ctx context.Context, e *entity, c *column) (int64, error) {
	if c == e.key && !e.adopted.Load() && c.Adopts() && !e.adoptedIn.is(s.conn) {
		if err := s.adopt(ctx, e); err != nil {
			return 0, err
		}
	}
	if s.inTx {
		ctx = s.driver.source.Within(ctx, s)
	}
	return c.Next(ctx)
}

func (s *session) adopt(ctx context.Context, e *entity) (err error) {
	var settled bool
	if pool, ok := s.conn.(dialect.Driver); ok && !s.inTx {
		settled, err = s.adoptOutsideTx(ctx, pool, e)
	} else {
		settled, err = e.key.AdoptFrom(ctx, s, true, e.place)
	}
	if settled {
		e.adopted.Store(true)
	} else if err == nil && s.inTx {
		e.adoptedIn.set(s.conn)
	}
	return err
}

// adoptOutsideTx reads in a transaction all the same: wrappers send other
// queries to replicas and caches, which may not know the highest key.
func (s *session) adoptOutsideTx(ctx context.Context, pool dialect.Driver, e *entity) (settled bool, err error) {
	if s.driver.source.Dialect != schema.Postgres {
		// Only on PostgreSQL do entsql.WithVar's variables select the table, and end with the rollback.
		ctx = entcode.WithoutVars(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, s.driver.Generator().Config().WaitTimeout)
	defer cancel()
	tx, err := pool.Tx(ctx)
	if err != nil {
		return e.key.AdoptFrom(ctx, failedConn{err}, false, e.place)
	}
	defer func() { _ = tx.Rollback() }() // it wrote nothing
	return e.key.AdoptFrom(ctx, &session{conn: tx}, false, e.place)
}

func (s *session) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	var res sql.Result
	err := s.conn.Exec(ctx, query, args, &res)
	return res, err
}

func (s *session) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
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

// failedConn stands for a transaction that could not begin, so that the cause is reported as a failed read's is.
type failedConn struct{ err error }

func (c failedConn) ExecContext(context.Context, string, ...any) (sql.Result, error) {
	return nil, c.err
}

func (c failedConn) QueryContext(context.Context, string, ...any) (*sql.Rows, error) {
	return nil, c.err
}
