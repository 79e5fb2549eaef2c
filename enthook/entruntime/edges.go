package entruntime

import (
	"context"
	"fmt"
	"maps"
	"slices"

	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/dialect/sql/sqlgraph"

	"github.com/idgen/idgen/internal/model/tagged"
)

// isInOwnRow tells whether an edge is a foreign key of the row that has it.
func isInOwnRow(edge *sqlgraph.EdgeSpec) bool {
	return edge.Rel == sqlgraph.M2O || edge.Rel == sqlgraph.O2O && (edge.Inverse || edge.Bidi)
}

// isInOtherRows tells whether an edge is a row of a join table, or a foreign key of the rows that it leads to.
func isInOtherRows(edge *sqlgraph.EdgeSpec) bool {
	return edge.Rel == sqlgraph.M2M || edge.Rel == sqlgraph.O2M || edge.Rel == sqlgraph.O2O && !edge.Inverse
}

// movesRows tells whether an edge writes the scope of other rows' numbers.
func (r *Runtime) movesRows(edge *sqlgraph.EdgeSpec) bool {
	e := r.byTable[edge.Table]
	return e != nil && edge.Rel != sqlgraph.M2M && isInOtherRows(edge) && e.scopedBy(e.columnNamed(edge.Columns[0])) != nil
}

// createsRows tells whether adding an edge inserts a row into an edge schema that has a tag.
func (r *Runtime) createsRows(edge *sqlgraph.EdgeSpec) bool {
	e := r.byTable[edge.Table]
	return e != nil && edge.Rel == sqlgraph.M2M && len(e.fields) > 0
}

func (r *Runtime) writesTaggedRows(edge *sqlgraph.EdgeSpec) bool {
	return r.movesRows(edge) || r.createsRows(edge)
}

// link is an edge that is stored in other rows, and the keys of the rows that it starts from.
type link struct {
	*sqlgraph.EdgeSpec
	from []any
}

// writeEdges goes in ent's order, within the caller's transaction. The removed edges are all foreign keys.
func (c conn) writeEdges(ctx context.Context, removed, added []link) error {
	joins := map[string][]link{}
	for _, l := range added {
		if l.Rel == sqlgraph.M2M {
			joins[l.Table] = append(joins[l.Table], l)
		}
	}
	for _, table := range slices.Sorted(maps.Keys(joins)) {
		if err := c.insertJoins(ctx, joins[table]); err != nil {
			return fmt.Errorf("adding edges to table %s: %w", table, err)
		}
	}
	for _, l := range removed {
		if _, err := c.setForeignKeys(ctx, l, nil, entsql.In(l.Columns[0], l.from...)); err != nil {
			return fmt.Errorf("removing edges from table %s: %w", l.Table, err)
		}
	}
	for _, l := range added {
		if l.Rel == sqlgraph.M2M {
			continue
		}
		if err := c.addForeignKeys(ctx, l); err != nil {
			return fmt.Errorf("adding edges to table %s: %w", l.Table, err)
		}
	}
	return nil
}

// insertJoins writes the rows of one join table. Those of an edge schema with a tag take the way of a create.
func (c conn) insertJoins(ctx context.Context, links []link) error {
	var specs []*sqlgraph.CreateSpec
	for _, l := range links {
		add := func(first, second any) {
			spec := &sqlgraph.CreateSpec{Table: l.Table, Schema: l.Schema}
			ends := []*sqlgraph.FieldSpec{{Column: l.Columns[0], Value: first}, {Column: l.Columns[1], Value: second}}
			spec.Fields = slices.Concat(ends, l.Target.Fields)
			specs = append(specs, spec)
		}
		for _, from := range l.from {
			for _, to := range l.Target.Nodes {
				if !l.Inverse || l.Bidi {
					add(from, to)
				}
				if l.Inverse || l.Bidi {
					add(to, from)
				}
			}
		}
	}
	var conflict []entsql.ConflictOption
	if c.mayRepeat(links[0].EdgeSpec) {
		conflict = append(conflict, entsql.DoNothing())
	}
	if !c.createsRows(links[0].EdgeSpec) {
		return sqlgraph.BatchCreate(ctx, c.ent, &sqlgraph.BatchCreateSpec{Nodes: specs, OnConflict: conflict})
	}
	in := c.newInsertion(conflict)
	defer in.recycle()
	in.read(c.byTable[links[0].Table], specs, nil)
	return in.run(ctx)
}

// mayRepeat tells whether adding an edge again does nothing. In ent it is an error if the edge schema has a field with
// a default, but idgen's fields have one only to be filled. A row that was ignored would use up a gapless number.
func (c conn) mayRepeat(edge *sqlgraph.EdgeSpec) bool {
	e := c.byTable[edge.Table]
	if e == nil {
		return len(edge.Target.Fields) == 0
	}
	isOwn := func(f *sqlgraph.FieldSpec) bool { return e.positionOf(e.columnNamed(f.Column)) < 0 }
	isGapless := func(f *tagged.Field) bool { return f.InTransaction() && !f.Tag.Deferred }
	return !slices.ContainsFunc(edge.Target.Fields, isOwn) && !slices.ContainsFunc(e.fields, isGapless)
}

// addForeignKeys fails, as ent does, if one of the rows that the edge leads to has another owner.
func (c conn) addForeignKeys(ctx context.Context, l link) error {
	if len(l.from) > 1 {
		return fmt.Errorf("a row can have only one %s, but the update matches %d rows", l.Columns[0], len(l.from))
	}
	affected, err := c.setForeignKeys(ctx, l, l.from[0], entsql.IsNull(l.Columns[0]))
	if err == nil && affected < len(l.Target.Nodes) {
		return fmt.Errorf("one of %v is already connected to a different %s%w",
			l.Target.Nodes, l.Columns[0], &sqlgraph.ConstraintError{})
	}
	return err
}

// setForeignKeys writes owner, or NULL for nil, to the rows that an edge leads to. It is an update like any other.
func (c conn) setForeignKeys(ctx context.Context, l link, owner any, only *entsql.Predicate) (int, error) {
	spec := sqlgraph.NewUpdateSpec(l.Table, nil, sqlgraph.NewFieldSpec(l.Target.IDSpec.Column, l.Target.IDSpec.Type))
	spec.Node.Schema = l.Schema
	spec.SetField(l.Columns[0], 0, owner)
	spec.Predicate = func(s *entsql.Selector) {
		if s.Where(only); len(l.Target.Nodes) > 0 {
			s.Where(entsql.InValues(l.Target.IDSpec.Column, l.Target.Nodes...))
		}
	}
	if !c.movesRows(l.EdgeSpec) {
		return sqlgraph.UpdateNodes(ctx, c.ent, spec)
	}
	return (&update{conn: c, entity: c.byTable[l.Table], spec: spec}).run(ctx, nil)
}
