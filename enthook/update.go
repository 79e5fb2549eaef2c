package enthook

import (
	"context"
	"fmt"
	"reflect"

	"entgo.io/ent"

	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/enthook/internal/sqltext"
	"github.com/idgen/idgen/internal/model/adapter"
)

// Updates are checked in the driver, since only their SQL shows what modifiers and the edges of other entities write.

// passUpdate is the hook's part: it makes sure that the statements will come to the driver.
func (d *Driver) passUpdate(ctx context.Context, e *entity, m ent.Mutation, next ent.Mutator) (ent.Value, error) {
	if e.broken == nil {
		conn := e.offsets.Of(m).Driver()
		root, _ := entcode.Unwrap(conn)
		if err := d.checkInstalled(ctx, root, conn); err != nil {
			return nil, fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return next.Mutate(ctx, m)
}

// update sends an UPDATE of e's table. It leaves a number and its time as they are in place of emptying them,
// and has the adapter check what else would change a number or its scope.
func (r *route) update(ctx context.Context, e *entity, call method, query string, args []any, v any) error {
	u, readable := sqltext.ParseUpdate(query, args)
	if !readable {
		return errUnreadable(e)
	}
	var watched map[int]reflect.Value
	amended := false
	for i, a := range u.Set {
		column, value := e.columnNamed(a.Column), valueOf(&u.Params, a.Value)
		switch empty := adapter.IsEmptyConstant(value); {
		case column < 0:
		case empty && e.fieldAt(column) != nil:
			u.Set[i].Value, amended = a.Target, true
		case empty && e.datedBy(column) != nil:
			numbered := anySet(e.datedBy(column), func(quoted string) string { return quoted })
			u.Set[i].Value, amended = caseWhen(numbered, a.Target, a.Value), true
		case e.model.Watches(column):
			if watched == nil {
				watched = map[int]reflect.Value{}
			}
			watched[column] = value
		}
	}
	if amended {
		query, args = u.Query()
	}
	if watched == nil || r.driver.source.InMemory { // a mock expects no SQL of ours
		return call(r.conn, ctx, query, args, v)
	}
	return r.inTransaction(ctx, e, func(r *route) error { // which keeps the checked rows locked
		check := adapter.Update{Statement: r.statementOn(ctx), Set: watched}
		check.Table = u.Table
		check.Where, check.Args = u.Render(u.Where)
		numbers, err := e.model.CheckUpdate(ctx, &check)
		if err != nil {
			return err
		}
		if err := r.driver.dialect.Confirm(ctx, call(r.conn, ctx, query, args, v)); err != nil {
			return numbers.Undo(ctx, err)
		}
		return nil
	})
}

// valueOf returns an assignment's value as [adapter.Update] has it.
func valueOf(params *sqltext.Params, expression string) reflect.Value {
	if value, constant := params.Constant(expression); constant {
		return reflect.ValueOf(value)
	}
	return reflect.ValueOf(adapter.Computed{})
}

// anySet returns the condition that a row has a value in one of fields. name says how to write a quoted column.
func anySet(fields []*taggedField, name func(column string) string) string {
	var conditions []string
	for _, f := range fields {
		empty := "0"
		if f.IsText() {
			empty = "''"
		}
		conditions = append(conditions, name(f.Quoted)+" <> "+empty)
	}
	return anyOf(conditions)
}

func caseWhen(condition, then, otherwise string) string {
	return "CASE WHEN " + condition + " THEN " + then + " ELSE " + otherwise + " END"
}
