package entruntime

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqlgraph"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/adapter"
)

// UpdateNode stands in for [sqlgraph.UpdateNode].
// node is the entity that the builder will return.
func (r *Runtime) UpdateNode(
	ctx context.Context, client Client, spec *sqlgraph.UpdateSpec, state *State, node any,
) error {
	c, e, err := r.begin(client, spec.Node.Table)
	if err == nil {
		_, err = (&update{conn: c, entity: e, spec: spec, one: true, node: node}).run(ctx, state.verbs)
	}
	return err
}

// UpdateNodes stands in for [sqlgraph.UpdateNodes].
func (r *Runtime) UpdateNodes(
	ctx context.Context, client Client, spec *sqlgraph.UpdateSpec, state *State,
) (int, error) {
	c, e, err := r.begin(client, spec.Node.Table)
	if err != nil {
		return 0, err
	}
	return (&update{conn: c, entity: e, spec: spec}).run(ctx, state.verbs)
}

// update is an UPDATE, with the edges and the verbs that follow it.
type update struct {
	conn
	entity *entity
	spec   *sqlgraph.UpdateSpec
	// one is set for an update by id, which reads its row into node.
	one  bool
	node any
	// guarded has what it writes to the columns that need a guard. Only the modifiers' assignments are still in spec.
	guarded map[int]guardedValue
	// removed and added are the edges that write to the tables of other entities' numbers. They are not in spec.
	removed, added []link
}

// guardedValue is what an update writes to a column that needs a guard.
type guardedValue struct {
	assignment
	// name is the column's as the statement spells it, and send is what the builder is given for it.
	name string
	send any
	// inModifier is set if a modifier assigns it.
	inModifier bool
}

// maxKeys is the most keys that an update lists, which leaves room for its other arguments.
const maxKeys = 10_000

func (u *update) run(ctx context.Context, verbs []verb) (count int, err error) {
	u.takeGuardedColumns()
	u.spec.Edges.Clear, u.removed = takeEdges(u.spec.Edges.Clear, u.movesRows)
	u.spec.Edges.Add, u.added = takeEdges(u.spec.Edges.Add, u.writesTaggedRows)
	inSteps := verbs != nil || u.removed != nil || u.added != nil
	readsRows := len(u.guarded) > 0 && u.entity.model.ReadsRows(ctx, u.set())
	if !inSteps && !readsRows {
		return u.send(ctx, *u.spec)
	}
	if (inSteps || core.IsImport(ctx)) && !u.onlyAssign(u.entity.Table, u.spec.Modifiers) {
		return 0, u.entity.named(fmt.Errorf("%w: a modifier does more than assign, so idgen cannot tell which rows this "+
			"update writes; choose them with Where", core.ErrUnsupported))
	}
	alone := func(ctx context.Context) error {
		return u.inTransaction(ctx, u.entity, func(c conn) (err error) {
			if u.conn = c; inSteps {
				count, err = u.runSteps(ctx, verbs)
			} else {
				count, err = u.send(ctx, *u.spec)
			}
			return err
		})
	}
	if u.mayShareTx(ctx, verbs) {
		return 1, u.assignInGroup(ctx, verbs[0], alone)
	}
	err = alone(ctx)
	return count, err
}

// runSteps finds the rows first, since the UPDATE may change what its predicates match.
func (u *update) runSteps(ctx context.Context, verbs []verb) (int, error) {
	moved := u.takeMoved(verbs)
	keys, err := u.findKeys(ctx, verbs)
	if err != nil || len(keys) == 0 {
		return 0, err
	}
	written := 0
	for chunk := range slices.Chunk(keys, maxKeys) {
		step := *u.spec
		if step.ScanValues, step.Predicate = nil, nil; !u.one {
			step.Predicate = func(s *entsql.Selector) { s.Where(entsql.In(u.spec.Node.ID.Column, chunk...)) }
		}
		if _, err := u.send(ctx, step); err != nil {
			return 0, u.abandon(written > 0 && verbs != nil, err)
		}
		written += len(chunk)
	}
	for _, links := range [][]link{u.removed, u.added} {
		for i := range links {
			links[i].from = keys
		}
	}
	if err := u.writeEdges(ctx, u.removed, u.added); err != nil {
		return 0, u.abandon(verbs != nil, err)
	}
	issued, err := u.runVerbs(ctx, verbs, keys, moved)
	if err != nil || !u.one {
		return len(keys), err
	}
	read := sqlgraph.UpdateSpec{Node: u.spec.Node, ScanValues: u.spec.ScanValues, Assign: u.spec.Assign}
	if err := sqlgraph.UpdateNode(ctx, u.ent, &read); err != nil {
		wrote := len(moved) > 0 || verbs != nil && u.writesRows()
		for _, rows := range issued {
			wrote = wrote || rows[0].Drawn
		}
		return 0, u.abandon(wrote, err)
	}
	for f, rows := range issued {
		u.show(f, rows[0])
	}
	return 1, nil
}

// abandon keeps a transaction from committing what a failed update wrote, such as an issued invoice with no number.
func (u *update) abandon(halfDone bool, err error) error {
	if !halfDone {
		return err
	}
	u.rollBack()
	return fmt.Errorf("%w (the transaction was rolled back, since the update had already written to it)", err)
}

// writesRows tells whether the update has anything to write apart from its verbs.
func (u *update) writesRows() bool {
	s := u.spec
	modified := u.rehearseUpdate(u.entity.Table, s.Modifiers...).columns()
	return len(u.guarded)+len(modified)+len(s.Fields.Set)+len(s.Fields.Add)+len(s.Fields.Clear)+
		len(s.Edges.Add)+len(s.Edges.Clear)+len(u.removed)+len(u.added) > 0
}

// findKeys returns the keys of the update's rows. They are locked if they are to be numbered. So is the row of an
// update by id that has a predicate, which in ent holds when the row is written. Optimistic locking relies on that.
func (u *update) findKeys(ctx context.Context, verbs []verb) (keys []any, err error) {
	switch {
	case verbs == nil && u.one && u.spec.Predicate != nil:
		keys, err = u.lockOwnKey(ctx)
	case verbs == nil:
		keys, err = u.queryColumn(ctx, u.selectKeys(ctx, u.spec))
	case u.one && u.spec.Predicate == nil: // the verb finds out whether the row exists
		return []any{u.spec.Node.ID.Value}, nil
	default:
		st := u.statement(ctx, u.entity.Table, nil)
		where, args := u.conditionOf(u.selectKeys(ctx, u.spec))
		if keys, err = u.entity.model.LockKeys(ctx, &st, where, args); err == nil {
			err = u.orderRows(ctx, verbs, keys)
		}
	}
	switch {
	case err != nil || !u.one:
		return keys, err
	case keys == nil:
		return nil, &sqlgraph.NotFoundError{}
	}
	return []any{u.spec.Node.ID.Value}, nil
}

// lockOwnKey does without the entity's model, since an entity may have only an edge to one with a tag.
func (u *update) lockOwnKey(ctx context.Context) ([]any, error) {
	st := u.statement(ctx, u.entity.Table, nil)
	if err := u.dialect.LockForWrite(ctx, st.Conn, st.Table, u.quote(u.spec.Node.ID.Column)); err != nil {
		return nil, err
	}
	query, args := u.selectKeys(ctx, u.spec).Query()
	return u.queryColumn(ctx, entsql.Expr(query+u.dialect.ForNoKeyUpdate, args...))
}

// selectKeys returns the query for the rows that spec writes.
func (u *update) selectKeys(ctx context.Context, spec *sqlgraph.UpdateSpec) *entsql.Selector {
	node := spec.Node
	s := u.builder.Select().From(u.builder.Table(node.Table).Schema(node.Schema)).WithContext(ctx)
	ids := node.CompositeID
	if node.ID != nil {
		ids = []*sqlgraph.FieldSpec{node.ID}
	}
	for _, id := range ids {
		if s.AppendSelect(s.C(id.Column)); u.one {
			s.Where(entsql.EQ(s.C(id.Column), id.Value))
		}
	}
	if spec.Predicate != nil {
		spec.Predicate(s)
	}
	return s
}

// conditionOf returns a query's WHERE clause with no keyword, or "".
func (r *Runtime) conditionOf(s *entsql.Selector) (string, []any) {
	if s.P() == nil {
		return "", nil
	}
	return r.render(bound(s.P()))
}

// takeGuardedColumns moves the assignments that need a guard from the spec to u.guarded.
func (u *update) takeGuardedColumns() {
	e, spec := u.entity, u.spec
	take := func(name string, value guardedValue) bool {
		column := e.columnNamed(name)
		if column < 0 || !e.model.Guards(column) {
			return false
		}
		if u.guarded == nil {
			u.guarded = map[int]guardedValue{}
		}
		value.name = name
		u.guarded[column] = value
		return true
	}
	plain := func(value any) guardedValue { return guardedValue{assignment: assignment{value: value}, send: value} }
	isOwn := func(edge *sqlgraph.EdgeSpec) bool { return isInOwnRow(edge) && !isInOtherRows(edge) }
	// In ent's own order, so that a later assignment replaces an earlier one.
	spec.Fields.Clear = slices.DeleteFunc(spec.Fields.Clear, func(f *sqlgraph.FieldSpec) bool {
		return take(f.Column, plain(nil))
	})
	spec.Edges.Clear = slices.DeleteFunc(spec.Edges.Clear, func(edge *sqlgraph.EdgeSpec) bool {
		return isOwn(edge) && take(edge.Columns[0], plain(nil))
	})
	spec.Fields.Set = slices.DeleteFunc(spec.Fields.Set, func(f *sqlgraph.FieldSpec) bool {
		return take(f.Column, plain(f.Value))
	})
	spec.Edges.Add = slices.DeleteFunc(spec.Edges.Add, func(edge *sqlgraph.EdgeSpec) bool {
		return isOwn(edge) && take(edge.Columns[0], plain(edge.Target.Nodes[0]))
	})
	spec.Fields.Add = slices.DeleteFunc(spec.Fields.Add, func(f *sqlgraph.FieldSpec) bool {
		sum := querier(sqlOf("COALESCE(", u.quote(f.Column), ", 0) + ", bound(f.Value)))
		return take(f.Column, guardedValue{assignment: assignment{kind: computed}, send: sum})
	})
	if len(spec.Modifiers) == 0 {
		return
	}
	rehearse := u.rehearseUpdate(e.Table, spec.Modifiers...)
	for _, name := range rehearse.columns() {
		if column := e.columnNamed(name); column >= 0 && e.model.Guards(column) {
			a := rehearse.assignmentTo(name)
			take(name, guardedValue{assignment: a, send: a.value, inModifier: true})
		}
	}
}

func takeEdges(
	edges []*sqlgraph.EdgeSpec, wanted func(*sqlgraph.EdgeSpec) bool,
) (rest []*sqlgraph.EdgeSpec, taken []link) {
	for _, edge := range edges {
		if wanted(edge) {
			taken = append(taken, link{EdgeSpec: edge})
		} else {
			rest = append(rest, edge)
		}
	}
	return rest, taken
}

// set returns u.guarded as [adapter.Update] has it.
func (u *update) set() map[int]reflect.Value {
	set := make(map[int]reflect.Value, len(u.guarded))
	for column, value := range u.guarded {
		set[column] = value.forAdapter()
	}
	return set
}

// send has sqlgraph run spec, with the guarded assignments.
func (u *update) send(ctx context.Context, spec sqlgraph.UpdateSpec) (int, error) {
	if len(u.guarded) == 0 {
		return u.sendAsItIs(ctx, &spec)
	}
	check := adapter.Update{Statement: u.statement(ctx, u.entity.Table, nil), Set: u.set()}
	if u.entity.model.ReadsRows(ctx, check.Set) {
		check.Where, check.Args = u.conditionOf(u.selectKeys(ctx, &spec))
	}
	for column, value := range u.guarded {
		if value.isOpaque() && !core.IsImport(ctx) {
			return 0, fmt.Errorf("%s: %w: a modifier clears or computes this column, which could change a row's number or "+
				"its counter; use the builder's own methods, or write it with core.WithImport(ctx)",
				u.entity.columns[column].Name, core.ErrNumberChange)
		}
	}
	guard, err := u.entity.model.Guard(ctx, &check)
	if err != nil {
		return 0, err
	}
	spec.Modifiers = append(slices.Clip(spec.Modifiers), func(b *entsql.UpdateBuilder) { u.assignGuarded(b, guard) })
	count, err := u.sendAsItIs(ctx, &spec)
	if err = u.dialect.Confirm(ctx, err); err != nil {
		return 0, guard.Failed(ctx, err)
	}
	return count, nil
}

// isOpaque tells whether a modifier has assigned something that cannot be put inside a guard.
func (v guardedValue) isOpaque() bool { return v.inModifier && v.kind != constant }

// assignGuarded puts the numbers last, since on MySQL the guard of a scope has to see them as they were stored.
func (u *update) assignGuarded(b *entsql.UpdateBuilder, guard *adapter.Guard) {
	for _, numbers := range []bool{false, true} {
		for _, column := range slices.Sorted(maps.Keys(u.guarded)) {
			value := u.guarded[column]
			if value.isOpaque() || numbers != (u.entity.positionOf(column) >= 0) {
				continue
			}
			if guarded, ok := guard.Value(column, value.send); ok {
				value.send = querier(guarded)
			}
			b.Set(value.name, value.send)
		}
	}
}

func (u *update) sendAsItIs(ctx context.Context, spec *sqlgraph.UpdateSpec) (int, error) {
	if u.one {
		return 1, sqlgraph.UpdateNode(ctx, u.ent, spec)
	}
	return sqlgraph.UpdateNodes(ctx, u.ent, spec)
}
