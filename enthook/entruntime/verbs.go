package entruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqlgraph"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// verb is an update's request to number its rows.
type verb struct {
	column string
	// moves is set for Reassign.
	moves bool
	order []func(*entsql.Selector)
}

// Assign has the update give a number in column to each of its rows that has none.
func (s *State) Assign(column string, order ...func(*entsql.Selector)) {
	s.add(verb{column, false, order})
}

// Reassign has the update give a new number in column to each row that it takes to another counter.
func (s *State) Reassign(column string, order ...func(*entsql.Selector)) {
	s.add(verb{column, true, order})
}

// add replaces an earlier request for the same column, as a setter does.
func (s *State) add(v verb) {
	s.verbs = append(slices.DeleteFunc(s.verbs, func(earlier verb) bool { return earlier.column == v.column }), v)
}

// Assigns tells whether Assign or Reassign was called for column.
func (s *State) Assigns(column string) bool {
	return slices.ContainsFunc(s.verbs, func(v verb) bool { return v.column == column })
}

// Selectors converts a generated package's predicates or orders.
func Selectors[F ~func(*entsql.Selector)](typed []F) []func(*entsql.Selector) {
	plain := make([]func(*entsql.Selector), len(typed))
	for i, f := range typed {
		plain[i] = f
	}
	return plain
}

func (e *entity) fieldNamed(column string) *tagged.Field {
	return e.fields[e.positionOf(e.columnNamed(column))]
}

// reassigned returns the fields that the verbs move.
func (u *update) reassigned(verbs []verb) (fields []*tagged.Field) {
	for _, v := range verbs {
		if v.moves {
			fields = append(fields, u.entity.fieldNamed(v.column))
		}
	}
	return fields
}

// takeMoved takes the new scope out of the UPDATE. Reassign writes it together with the new number, or the row's old
// number could meet its twin in the unique index.
func (u *update) takeMoved(verbs []verb) map[int]reflect.Value {
	moved := map[int]reflect.Value{}
	for _, column := range adapter.Movable(u.reassigned(verbs)...) {
		if value, written := u.guarded[column]; written && value.kind == constant && !value.inModifier {
			moved[column] = value.forAdapter()
			delete(u.guarded, column)
		}
	}
	return moved
}

// orderRows sorts locked keys as the verbs ask. That takes a query of its own, since an order may join other tables,
// and since two updates that locked their rows in different orders could deadlock.
func (u *update) orderRows(ctx context.Context, verbs []verb, keys []any) error {
	query, ordered := u.selectKeys(ctx, u.spec), false
	for _, v := range verbs {
		if err := apply(query, v.order); err != nil {
			return u.entity.named(err)
		}
		ordered = ordered || len(v.order) > 0
	}
	if !ordered || len(keys) < 2 {
		return nil
	}
	key := query.C(u.spec.Node.ID.Column)
	inOrder, err := u.queryColumn(ctx, query.Select(key).OrderBy(key))
	// A row that the transaction's snapshot hides has no rank, and comes last.
	rank := make(map[string]int, len(inOrder))
	for i, key := range inOrder {
		rank[describe(reflect.ValueOf(key))] = i - len(inOrder)
	}
	slices.SortStableFunc(keys, func(a, b any) int {
		return cmp.Compare(rank[describe(reflect.ValueOf(a))], rank[describe(reflect.ValueOf(b))])
	})
	return err
}

func apply(s *entsql.Selector, options []func(*entsql.Selector)) error {
	for _, option := range options {
		if option == nil {
			return fmt.Errorf("%w: a predicate or an order is nil", core.ErrUnsupported)
		}
		option(s)
	}
	return s.Err()
}

// runVerbs numbers the rows with these keys, once the rest of the update is written.
func (u *update) runVerbs(
	ctx context.Context, verbs []verb, keys []any, moved map[int]reflect.Value,
) (map[*tagged.Field][]adapter.Issued, error) {
	e, issued := u.entity, map[*tagged.Field][]adapter.Issued{}
	if verbs == nil {
		return issued, nil
	}
	st := u.statement(ctx, e.Table, e.keyedRows(keys, moved))
	err := u.introduceSharers(ctx, e)
	if fields := u.reassigned(verbs); err == nil && fields != nil {
		var byField [][]adapter.Issued
		byField, err = e.model.Reassign(ctx, &st, fields, slices.Sorted(maps.Keys(moved)), "")
		for i, rows := range byField {
			issued[fields[i]] = rows
		}
	}
	// In order of biz, as a create locks its counters.
	for _, v := range slices.SortedFunc(slices.Values(verbs), func(a, b verb) int {
		return cmp.Compare(e.fieldNamed(a.column).Biz, e.fieldNamed(b.column).Biz)
	}) {
		if err != nil || v.moves {
			continue
		}
		var rows []adapter.Issued
		if rows, err = e.model.Assign(ctx, &st, e.fieldNamed(v.column), ""); err == nil {
			issued[e.fieldNamed(v.column)] = rows
		}
	}
	switch {
	case err == nil:
		return issued, nil
	case u.one && errors.Is(err, adapter.ErrNoMatch):
		return nil, &sqlgraph.NotFoundError{}
	}
	return nil, u.abandon(len(issued) > 0 || u.writesRows(), err)
}

// show gives the entity the number of its locked row. ent has read it from the transaction's snapshot, which on MySQL
// may be older than another transaction's Assign.
func (u *update) show(f *tagged.Field, issued adapter.Issued) {
	e := u.entity
	e.store(u.node, f.Index, issued.Value.As(f.Type))
	for i, text := range f.Texts {
		e.store(u.node, text.Index, issued.Texts[i].As(text.Type))
	}
	if at, named := f.TimeColumn(); named && !issued.At.IsZero() && tagged.IsEmpty(e.fieldIn(u.node, at)) {
		e.store(u.node, at, e.timeAs(at, issued.At))
	}
}

// keyedRows returns a row for each key. All have the given values, by column, and no others.
func (e *entity) keyedRows(keys []any, values map[int]reflect.Value) readOnly {
	return readOnly{len(keys), func(row, column int) reflect.Value {
		if e.columns[column].Key {
			return reflect.ValueOf(keys[row])
		}
		return values[column]
	}}
}

// Peek returns the gapless number in column that a row like node would get now.
func (r *Runtime) Peek(ctx context.Context, client Client, table, column string, node any) (string, error) {
	c, e, rows, err := r.beginWithNode(ctx, client, table, node)
	if err != nil {
		return "", err
	}
	st := c.statement(ctx, table, rows)
	return e.model.Peek(ctx, &st, e.fieldNamed(column))
}

// SetNext makes n the next number in column of the gapless counter of a row like node.
func (r *Runtime) SetNext(ctx context.Context, client Client, table, column string, node any, n int64) error {
	c, e, rows, err := r.beginWithNode(ctx, client, table, node)
	if err != nil {
		return err
	}
	return c.inTransaction(ctx, e, func(c conn) error {
		st := c.statement(ctx, table, rows)
		return e.model.SetNext(ctx, &st, e.fieldNamed(column), n)
	})
}

func (r *Runtime) beginWithNode(
	ctx context.Context, client Client, table string, node any,
) (c conn, e *entity, rows readOnly, err error) {
	if c, e, err = r.begin(client, table); err != nil {
		return c, e, rows, err
	}
	if reflect.ValueOf(node).IsNil() {
		return c, e, rows, e.named(fmt.Errorf("%w: the entity is nil", core.ErrUnsupported))
	}
	return c, e, readOnly{1, entities{e, []any{node}}.Get}, c.introduceSharers(ctx, e)
}

// Audit looks for missing and repeated numbers in a gapless column, in the counters of the rows that meet where.
func (r *Runtime) Audit(
	ctx context.Context, client Client, table, column string, where []func(*entsql.Selector),
) (core.Audit, error) {
	c, e, err := r.begin(client, table)
	if err != nil {
		return core.Audit{}, err
	}
	f, query := e.fieldNamed(column), r.builder.Select().From(r.builder.Table(table).Schema(client.Schema(table)))
	if err = apply(query.WithContext(ctx), where); err == nil && query.HasJoins() {
		err = fmt.Errorf("%w: a predicate joins another table; use a subquery", core.ErrUnsupported)
	}
	if err = cmp.Or(err, c.introduceSharers(ctx, e)); err != nil {
		return core.Audit{}, f.Named(err)
	}
	st := c.statement(ctx, table, nil)
	condition, args := r.conditionOf(query)
	return e.model.Audit(ctx, &st, f, condition, args)
}

// readOnly is [adapter.Rows] for a call that writes to none.
type readOnly struct {
	count int
	get   func(row, column int) reflect.Value
}

func (r readOnly) Len() int                          { return r.count }
func (r readOnly) Get(row, column int) reflect.Value { return r.get(row, column) }
func (readOnly) Set(int, int, tagged.Value) error    { return nil }
func (readOnly) SetTime(int, int, time.Time)         {}
