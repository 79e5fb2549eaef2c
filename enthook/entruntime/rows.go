package entruntime

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"entgo.io/ent"
	"entgo.io/ent/dialect/sql/sqlgraph"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// Row is a new row as its builder has it. It is zero for one that an edge adds to an edge schema.
type Row struct {
	// Node points to the entity that the builder will return.
	Node     any
	Mutation ent.Mutation
	State    *State
	// Hooked is set if the application has hooks on the entity.
	Hooked bool
}

// newRows are the rows of one INSERT, as [adapter.Rows].
type newRows struct {
	entity *entity
	rows   []Row
	// specs are copies of ent's, which a hook that retries will use again. Their Fields have all that the row itself
	// stores, with its foreign keys and a tagged id. Their Edges are those that other tables store.
	specs []sqlgraph.CreateSpec
	// drawn has a value for each row, for one of the entity's fields after another.
	drawn []tagged.Value
	// written lists where idgen has written since ent built the entities.
	written []cell
	// tenant is that of the INSERT's statement.
	tenant string
	// room holds the Fields of all the specs.
	room []*sqlgraph.FieldSpec
}

type cell struct{ row, column int }

// sized returns count zero elements, in the memory of old if that suffices. old must have been cleared.
func sized[T any](old []T, count int) []T { return slices.Grow(old[:0], count)[:count] }

// read takes ent's specs, and what row tells of each. row may be nil.
func (n *newRows) read(e *entity, specs []*sqlgraph.CreateSpec, row func(int) Row) {
	size := 0
	for _, spec := range specs {
		size += len(spec.Fields) + len(spec.Edges) + len(e.fields)
	}
	n.entity, n.rows, n.specs = e, sized(n.rows, len(specs)), sized(n.specs, len(specs))
	n.drawn, n.room = sized(n.drawn, len(specs)*len(e.fields)), sized(n.room, size)
	for i := 0; row != nil && i < len(specs); i++ {
		n.rows[i] = row(i)
	}
	room := n.room
	for row, spec := range specs {
		own, size := &n.specs[row], len(spec.Fields)+len(spec.Edges)+len(e.fields)
		own.Table, own.Schema, own.ID = spec.Table, spec.Schema, spec.ID
		own.Fields, room = room[:copy(room, spec.Fields):size], room[size:]
		for _, edge := range spec.Edges {
			if isInOwnRow(edge) {
				own.SetField(edge.Columns[0], edge.Target.IDSpec.Type, edge.Target.Nodes[0])
			}
			if isInOtherRows(edge) {
				own.Edges = append(own.Edges, edge)
			}
		}
		if e.key != nil { // as an ordinary field, so that MySQL's LastInsertId cannot replace it
			if own.ID = nil; spec.ID != nil && spec.ID.Value != nil {
				own.Fields = append(own.Fields, spec.ID)
			}
		}
		if hooks := n.drawnByHook(row); hooks != nil {
			for position, v := range hooks.values {
				n.drawn[position*len(specs)+row] = v
			}
		}
	}
}

// cleared returns n's memory with nothing in it, for another INSERT.
func (n *newRows) cleared() newRows {
	clear(n.rows)
	clear(n.specs)
	clear(n.drawn)
	clear(n.room)
	return newRows{rows: n.rows, specs: n.specs, drawn: n.drawn, room: n.room, written: n.written[:0]}
}

// drawnByHook returns nil for a row that has not passed idgen's hook.
func (n *newRows) drawnByHook(row int) *drawnRow {
	if state := n.rows[row].State; state != nil {
		return state.drawn
	}
	return nil
}

// drawnOf returns for each row the value that was drawn for f, or zero.
func (n *newRows) drawnOf(f *tagged.Field) []tagged.Value {
	return n.drawn[n.entity.positionOf(f.Index)*n.Len():][:n.Len()]
}

// rowsWhere returns the rows for which test holds.
func (n *newRows) rowsWhere(test func(row int) bool) (rows []int) {
	for row := range n.Len() {
		if test(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (n *newRows) hasEdges() bool {
	return slices.ContainsFunc(n.specs, func(spec sqlgraph.CreateSpec) bool { return spec.Edges != nil })
}

// place returns a column's index in a row's Fields, or -1.
func (n *newRows) place(row int, column string) int {
	return slices.IndexFunc(n.specs[row].Fields, func(f *sqlgraph.FieldSpec) bool { return f.Column == column })
}

// value returns what the INSERT sends for a column. It is nil for NULL.
func (n *newRows) value(row int, column string) any {
	if place := n.place(row, column); place >= 0 {
		return n.specs[row].Fields[place].Value
	}
	return nil
}

func (n *newRows) Len() int { return len(n.specs) }

func (n *newRows) Get(row, column int) reflect.Value {
	return reflect.ValueOf(n.value(row, n.entity.Columns[column].Name))
}

// Set changes only the statement. The entities and the mutations learn of it when the INSERT has succeeded.
func (n *newRows) Set(row, column int, v tagged.Value) error {
	c := &n.entity.columns[column]
	if seen := n.seenByHooks(row, column); !seen.IsZero() {
		return fmt.Errorf("%s: %w: %s cannot be replaced, since hooks have seen it, and so nothing was written; "+
			"list the rows that have ids first", c.Name, core.ErrIDTaken, seen)
	}
	var value any
	if !v.IsZero() {
		value = v.As(c.Type).Interface()
	}
	n.put(row, column, value)
	return nil
}

// seenByHooks returns the row's drawn value if the application's hooks may have stored it somewhere. One that was
// drawn before a hook picked the tenant does not count, since it was drawn for another table.
func (n *newRows) seenByHooks(row, column int) tagged.Value {
	hooks, position := n.drawnByHook(row), n.entity.positionOf(column)
	if hooks == nil || !n.rows[row].Hooked || position >= len(hooks.values) || hooks.tenant != n.tenant ||
		!hooks.values[position].IsIn(n.Get(row, column)) {
		return tagged.Value{}
	}
	return hooks.values[position]
}

func (n *newRows) SetTime(row, column int, at time.Time) {
	n.put(row, column, n.entity.timeAs(column, at).Interface())
}

// put leaves the column out of the INSERT if value is nil.
func (n *newRows) put(row, column int, value any) {
	spec, name := &n.specs[row], n.entity.Columns[column].Name
	switch place := n.place(row, name); {
	case place < 0 && value == nil:
		return
	case place < 0:
		spec.Fields = append(spec.Fields, &sqlgraph.FieldSpec{Column: name, Value: value})
	case value == nil:
		spec.Fields = slices.Delete(spec.Fields, place, place+1)
	default:
		spec.Fields[place] = &sqlgraph.FieldSpec{Column: name, Value: value}
	}
	n.written = append(n.written, cell{row, column})
}

// tellBuilders gives the entities and the mutations what was written, for the hooks and the caller to see.
func (n *newRows) tellBuilders() error {
	for row := range n.rows {
		if hooks := n.drawnByHook(row); hooks != nil {
			hooks.saved = true
		}
	}
	for _, at := range n.written {
		row, column, value := n.rows[at.row], &n.entity.Columns[at.column], n.Get(at.row, at.column)
		if row.Node == nil {
			continue
		}
		if n.entity.store(row.Node, at.column, value); column.Key {
			continue // ent copies it to the mutation
		}
		err := row.Mutation.ResetField(column.Name)
		if err == nil && value.IsValid() {
			err = row.Mutation.SetField(column.Name, value.Interface())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
