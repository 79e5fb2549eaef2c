package enthook

import (
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/insertsql"
	"github.com/idgen/idgen/internal/adapter"
)

// route is a statement's way through the driver. It steps in only for an INSERT into a tagged table.
type route struct {
	driver *Driver
	conn   dialect.ExecQuerier
	tx     *transaction // nil outside one
}

// tagged recognises an INSERT into the table of e. If the hook has seen its rows, c is the last of them.
func (r route) tagged(ctx context.Context, query string, args any) (in insertsql.Statement, e *entity, c *creation) {
	in, ok := insertsql.Parse(query, args)
	if !ok {
		return in, nil, nil
	}
	table := insertsql.BareName(in.Table)
	if e = r.driver.entities.current().byTable[table]; e == nil {
		return in, nil, nil
	}
	// Other hooks hand the context on to statements of their own, so the table has to match.
	if c = r.driver.creationOf(ctx); c != nil && insertsql.BareName(c.entity.place.Table) == table {
		return in, c.entity, c
	}
	return in, e, nil
}

func (r route) exec(ctx context.Context, query string, args, v any) error {
	if query == probe {
		if arrived, ok := ctx.Value(probeKey{r.driver}).(*atomic.Bool); ok {
			arrived.Store(true)
			return nil
		}
	}
	in, e, c := r.tagged(ctx, query, args)
	res, wantsResult := v.(*sql.Result)
	switch {
	case e != nil && v == nil && r.tx != nil:
		return r.insertEdges(ctx, in, e)
	case e == nil || e.key == nil || !wantsResult || !r.driver.mysql:
		return r.conn.Exec(ctx, query, args, v)
	case c != nil && in.IsUpsert():
		return r.upsertMySQL(ctx, in, c, res)
	}
	if err := r.conn.Exec(ctx, query, args, res); err != nil {
		return err
	}
	if c != nil {
		*res = keepIDs{}
	} else if !e.key.IsText() && in.Positions(e.key.name) != nil {
		*res = unhooked{*res, e}
	}
	return nil
}

func (r route) query(ctx context.Context, query string, args, v any) error {
	in, _, c := r.tagged(ctx, query, args)
	if rows, ok := v.(*entsql.Rows); ok && c != nil && in.IsUpsert() {
		return r.upsertReturning(ctx, in, c, rows)
	}
	return r.conn.Query(ctx, query, args, v)
}

// insertEdges fills the rows of an edge schema, which ent writes with no hook and
// no validator. A single create looks the same, and has nothing left to fill.
func (r route) insertEdges(ctx context.Context, in insertsql.Statement, e *entity) error {
	if e.key != nil {
		if in.ColumnIndex(e.key.name) < 0 {
			return fmt.Errorf("%s: %w: ent inserts this edge with no key; use a mixin of enthook, or give the field a default of zero", e.key.Name, core.ErrUnsupported)
		}
		if err := r.fillEmpty(ctx, &in, e, e.key); err != nil {
			return err
		}
	}
	for i := range e.others {
		if err := r.fillEmpty(ctx, &in, e, &e.others[i]); err != nil {
			return err
		}
	}
	return r.conn.Exec(ctx, in.Text, in.Args, nil)
}

func (r route) fillEmpty(ctx context.Context, in *insertsql.Statement, e *entity, c *column) error {
	var room [1]int
	var copied bool
	for _, i := range in.AppendPositions(room[:0], c.name) {
		if !adapter.IsEmpty(reflect.ValueOf(in.Args[i])) {
			continue
		}
		id, err := (&session{driver: r.driver, conn: r.conn, inTx: true}).draw(ctx, e, c)
		if err != nil {
			return err
		}
		if !copied {
			in.Args, copied = slices.Clone(in.Args), true
		}
		in.Args[i] = c.value(id)
	}
	return nil
}

// keepIDs is a result that makes ent keep the ids it has. On MySQL ent gives row i
// of a bulk the id LastInsertId()+i, for as many rows as were affected.
type keepIDs struct{}

func (keepIDs) LastInsertId() (int64, error) { return 0, nil }
func (keepIDs) RowsAffected() (int64, error) { return 0, nil }

// unhooked is the result of an INSERT that gave its own keys without the hook's
// context. Raw SQL has no use for its LastInsertId, and ent would link edges to it.
type unhooked struct {
	sql.Result
	entity *entity
}

func (u unhooked) LastInsertId() (int64, error) {
	return 0, fmt.Errorf("%s: %w: the INSERT lacks the hook's context; add client.Use(drv.Hook()), and have every hook pass on the context that it was given",
		u.entity.name, core.ErrNotInstalled)
}
