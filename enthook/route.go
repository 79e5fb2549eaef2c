package enthook

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"entgo.io/ent/dialect"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/leafdao"
)

// route is the way from the driver, or from one of its transactions, to the wrapped one.
// It steps in for an INSERT or an UPDATE of a tagged table.
type route struct {
	driver *Driver
	conn   dialect.ExecQuerier
	// session is conn for the adapter. sqlTx is the same, if no wrapper lies between conn and a *sql.Tx.
	session leafdao.Tx
	sqlTx   *sql.Tx
	tx      *transaction // nil outside one
	begin   beginFunc    // nil inside one
}

// statementOn returns what the adapter needs to know of a statement on r, but for its table and rows.
func (r *route) statementOn(ctx context.Context) adapter.Statement {
	d := r.driver
	st := adapter.Statement{Conn: r.session, InTx: r.inTx(), Begin: r.begin, Pool: d.pool, Tenant: d.tenant(ctx)}
	if r.sqlTx != nil && entcode.Vars(ctx) == nil { // the store need not ask whether that is a transaction
		st.Conn = r.sqlTx
	}
	return st
}

func (r *route) inTx() bool { return r.tx != nil || r.driver.bound }

func (r *route) exec(ctx context.Context, query string, args, v any) error {
	if r.driver.answerProbe(ctx, query) {
		return nil
	}
	err := r.send(ctx, dialect.ExecQuerier.Exec, query, args, v)
	// A migration with global ids records where each table's auto-increment starts. SQLite
	// has the table for that only if some key is auto-increment, and else needs no record.
	if err != nil && strings.HasPrefix(query, "INSERT INTO sqlite_sequence ") && r.driver.dialect.IsMissingTable(err) {
		return r.conn.Exec(ctx, "SELECT 1", []any{}, v)
	}
	return err
}

func (r *route) query(ctx context.Context, query string, args, v any) error {
	return r.send(ctx, dialect.ExecQuerier.Query, query, args, v)
}

// method is Exec or Query.
type method = func(conn dialect.ExecQuerier, ctx context.Context, query string, args, v any) error

func (r *route) send(ctx context.Context, call method, query string, args, v any) error {
	values, _ := args.([]any)
	if !strings.HasPrefix(query, "SELECT ") {
		inserted, updated := sqltext.BareName(sqltext.InsertedTable(query)), sqltext.BareName(sqltext.UpdatedTable(query))
		c, known := r.driver.creationOf(ctx), r.driver.entities.current().byTable
		e, own := known[inserted], (*creation)(nil)
		if c != nil && c.entity.table == inserted { // other hooks hand the context on to statements of their own
			e, own = c.entity, c
		}
		switch {
		case known == nil:
			if isEntsWrite(query, values) {
				return errNothingKnown
			}
		case known[updated] != nil:
			return r.update(ctx, known[updated], call, query, values, v)
		case e != nil && isEntsWrite(query, values):
			if in := r.newInsertion(e, own, query, args, v); in != nil {
				return in.run(ctx)
			}
			return errUnreadable(e)
		case inserted == "" && updated == "":
			if err := c.checkUnread(query, values); err != nil {
				return err
			}
		}
	}
	return call(r.conn, ctx, query, args, v)
}

// isEntsWrite tells an INSERT or an UPDATE from ent's builders from one of a migration, which binds no value.
func isEntsWrite(query string, args []any) bool {
	if len(args) > 0 {
		return sqltext.InsertedTable(query) != "" || sqltext.UpdatedTable(query) != ""
	}
	var insert sqltext.Insert
	update, isUpdate := sqltext.ParseUpdate(query, args)
	return insert.Parse(query, args) && len(insert.Columns) == 0 || isUpdate && update.Set[0].Value == "NULL"
}

var errNothingKnown = fmt.Errorf("%w: idgen cannot tell which tables have tags before it has seen the client; "+
	"add client.Use(drv.Hook()), or if only some entities have that hook, call drv.Prepare(ctx, client) first",
	core.ErrNotInstalled)

// checkUnread refuses a write of unknown form that may be the INSERT of this create, which may be nil.
func (c *creation) checkUnread(query string, args []any) error {
	verb, _, _ := strings.Cut(sqltext.SkipComments(query), " ")
	if c == nil || c.mutation.Saved() || verb == "SELECT" || verb == "DELETE" || !strings.Contains(query, c.entity.table) {
		return nil
	}
	for _, f := range c.entity.fields {
		value := scalarOf(f.valueIn(c.mutation))
		isValue := func(arg any) bool { return scalarOf(reflect.ValueOf(arg)) == value }
		if value != (scalar{}) && slices.ContainsFunc(args, isValue) {
			return errUnreadable(c.entity)
		}
	}
	return nil
}

func errUnreadable(e *entity) error {
	return fmt.Errorf(
		"%s: %w: idgen cannot read this write, and so cannot guard the row's ids and numbers; put a wrapper "+
			"that rewrites SQL beneath enthook.Wrap, and send raw SQL with ExecContext", e.name, core.ErrUnsupported)
}
