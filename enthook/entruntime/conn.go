package entruntime

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adapter"
)

// conn is the way of one call to the database.
type conn struct {
	*Runtime
	client Client
	// ent is for the statements that ent writes, which a debug client logs.
	ent dialect.Driver
	// tx is nil outside a transaction.
	tx *transaction
	// ownTx is set if idgen has begun tx.
	ownTx bool
}

func (r *Runtime) connOf(client Client) conn {
	c := conn{Runtime: r, client: client, ent: client.Driver()}
	if c.tx = transactionBeneath(c.ent); r.driver.bound {
		c.ent = joined{c.ent, c.ent.Dialect()}
	}
	return c
}

// begin returns the way to a table's entity.
func (r *Runtime) begin(client Client, table string) (conn, *entity, error) {
	if r.err != nil {
		return conn{}, nil, r.err
	}
	return r.connOf(client), r.byTable[table], nil
}

// transactionBeneath looks through the wrappers that a generated client puts around its driver.
func transactionBeneath(wrapper dialect.ExecQuerier) *transaction {
	switch wrapper := wrapper.(type) {
	case *transaction:
		return wrapper
	case *dialect.DebugDriver:
		return transactionBeneath(wrapper.Driver)
	case *dialect.DebugTx:
		return transactionBeneath(wrapper.Tx)
	case interface{ Unwrap() dialect.Tx }:
		return transactionBeneath(wrapper.Unwrap())
	}
	return nil
}

func (c conn) inTx() bool { return c.tx != nil || c.driver.bound }

// statement describes a write of rows to a table, for the shared code.
func (c conn) statement(ctx context.Context, table string, rows adapter.Rows) adapter.Statement {
	st := adapter.Statement{
		Rows: rows, Conn: c.driver.session, InTx: c.inTx(), OwnTx: c.ownTx, Begin: c.driver.begin, Pool: c.driver.pool,
	}
	if e := c.byTable[table]; e != nil {
		st.Table = e.quoted
	} else {
		st.Table = c.quote(table)
	}
	if schema := c.client.Schema(table); schema != "" && !c.dialect.SingleWriter { // ent leaves it out on SQLite
		st.Table = c.quote(schema) + "." + st.Table
	}
	vars := varsOf(ctx)
	if c.tx != nil {
		st.Conn = c.tx.sessionFor(vars)
	}
	for i := 0; c.dialect.VariablesPickRows && i < len(vars); i++ {
		st.Tenant += vars[i].name + "=" + vars[i].value + "\x00"
	}
	return st
}

// introduceSharers makes the other tables of e's counters known, so that a new counter starts above their rows too.
// It calls the database only the first time.
func (c conn) introduceSharers(ctx context.Context, e *entity) error {
	for _, sharer := range e.sharers {
		st := c.statement(ctx, sharer.Table, nil)
		st.Tentative = true // it need not exist
		if err := sharer.model.Introduce(ctx, &st); err != nil {
			return sharer.named(err)
		}
	}
	return nil
}

// inTransaction runs work in c's transaction, or else in one of its own. No hook runs meanwhile.
func (c conn) inTransaction(ctx context.Context, e *entity, work func(conn) error) (err error) {
	if c.inTx() {
		return work(c)
	}
	if err := e.model.PrepareGapless(ctx); err != nil {
		return err
	}
	tx, err := c.ent.Tx(ctx)
	if err != nil {
		return e.named(fmt.Errorf("%w: starting a transaction: %w", core.ErrUnavailable, err))
	}
	succeeded := false
	defer func() { // also after a panic
		if endErr := c.endOwn(ctx, tx, succeeded); succeeded {
			err = endErr
		}
	}()
	c.ent, c.tx, c.ownTx = joined{tx, c.ent.Dialect()}, transactionBeneath(tx), true
	err = work(c)
	succeeded = err == nil
	return err
}

// endOwn ends a transaction that idgen began. ent resets the variables of WithVar after a
// statement, but not after a transaction, and the pool's next user must not inherit them.
func (r *Runtime) endOwn(ctx context.Context, tx dialect.Tx, commit bool) (err error) {
	for _, v := range varsOf(ctx) {
		if reset := r.dialect.ResetVariable(v.name, commit); reset != "" && err == nil {
			err = tx.Exec(withoutVars(ctx), reset, []any{}, nil)
		}
	}
	if commit && err == nil {
		return tx.Commit()
	}
	return errors.Join(err, tx.Rollback())
}

// rollBack ends the transaction, which has a write that must not commit. If that fails, it is over already.
func (c conn) rollBack() {
	if c.tx != nil {
		_ = c.tx.Rollback()
	} else if bound, ok := c.driver.session.(rollbacker); ok {
		_ = bound.Rollback()
	}
}

// queryColumn returns the one column of a query's rows.
func (c conn) queryColumn(ctx context.Context, query entsql.Querier) (values []any, err error) {
	var rows entsql.Rows
	text, args := query.Query()
	if err := c.ent.Query(ctx, text, args, &rows); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		var value any
		if err := rows.Scan(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// joined is a driver on a transaction. A transaction that sqlgraph asks it for is that same one.
type joined struct {
	dialect.ExecQuerier
	dialect string
}

func (j joined) Tx(context.Context) (dialect.Tx, error) { return dialect.NopTx(j), nil }
func (j joined) Dialect() string                        { return j.dialect }
func (joined) Close() error                             { return nil }

// session is an ent connection as a leafdao.Tx.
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
