package enthook

import (
	"context"
	"database/sql"
	"strings"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/adapter"
)

// route is the way from the driver, or from one of its transactions, to the wrapped
// one. It steps in for an INSERT into a tagged table, and for statements made inside a create.
type route struct {
	driver *Driver
	session
	tx    *transaction // nil outside one
	begin beginFunc    // nil inside one
}

// statement returns what the adapter needs to know of an INSERT on r, but for its table and rows.
func (r *route) statement(ctx context.Context) adapter.Statement {
	d := r.driver
	return adapter.Statement{Conn: &r.session, InTx: r.tx != nil || d.bound, Begin: r.begin, Pool: d.pool, Tenant: d.tenant(ctx)}
}

func (r *route) exec(ctx context.Context, query string, args, v any) error {
	if r.driver.answerProbe(ctx, query) {
		return nil
	}
	args, in, err := r.inspect(ctx, query, args, true)
	switch res, wantsResult := v.(*sql.Result); {
	case err != nil:
		return err
	case in != nil && (v == nil || wantsResult):
		in.result = res
		return in.run(ctx)
	}
	err = r.conn.Exec(ctx, query, args, v)
	if isNeedlessSequence(query, err) {
		return r.conn.Exec(ctx, "SELECT 1", []any{}, v)
	}
	return err
}

// isNeedlessSequence recognises the failure of a migration with global ids on SQLite. It
// records where each table's auto-increment starts, in a table that exists only if some key has one.
func isNeedlessSequence(query string, err error) bool {
	return err != nil && strings.HasPrefix(query, "INSERT INTO sqlite_sequence ") && strings.Contains(err.Error(), "no such table: sqlite_sequence")
}

func (r *route) query(ctx context.Context, query string, args, v any) error {
	args, in, err := r.inspect(ctx, query, args, !strings.HasPrefix(query, "SELECT "))
	switch rows, wantsRows := v.(*entsql.Rows); {
	case err != nil:
		return err
	case in != nil && wantsRows:
		in.rows = rows
		return in.run(ctx)
	}
	return r.conn.Query(ctx, query, args, v)
}

// inspect returns the arguments to send, and an insertion if the statement is an INSERT into a tagged table.
func (r *route) inspect(ctx context.Context, query string, args any, writes bool) (any, *insertion, error) {
	values, isList := args.([]any)
	if !isList {
		return args, nil, nil
	}
	c := r.driver.creationOf(ctx)
	table := sqltext.BareName(sqltext.TableOf(query))
	e := r.driver.entities.current().byTable[table]

	// Other hooks hand the context on to statements of their own, so the table has to match.
	own, around := (*creation)(nil), c
	if c != nil && c.entity.table == table {
		e, own, around = c.entity, c, c.outer
	}
	if around != nil {
		var err error
		if values, err = around.replaceStandIns(values, writes); err != nil {
			return nil, nil, err
		}
		args = values
	}
	for ; writes && around != nil; around = around.outer {
		around.hooksWrote.Store(true)
	}
	if e == nil {
		return args, nil, nil
	}
	return args, r.newInsertion(e, own, query, args), nil
}
