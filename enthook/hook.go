package enthook

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"

	"entgo.io/ent"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
)

// Hook returns the hook that fills the tagged fields of new entities, unless they
// are set and not zero. Pass it to the client's Use before any hook that should
// see the ids. The client's driver must be d, or a wrapper around d.
func (d *Driver) Hook() ent.Hook {
	return func(next ent.Mutator) ent.Mutator { return &creation{driver: d, next: next} }
}

// creation is the hook's work on one row. ent applies a hook anew for each row,
// so one allocation serves as the mutator and as the context that marks the
// row's statements for the driver.
type creation struct {
	driver *Driver
	next   ent.Mutator

	// The rest is written once, by whoever sets used.
	used atomic.Bool
	// hooksWrote is set once a later hook has sent a write, which may refer to the row's values.
	hooksWrote atomic.Bool
	context.Context
	// outer is the create in whose hooks this one runs, or nil.
	outer    *creation
	entity   *entity
	mutation entcode.Mutation
	// cells lists the values that the hook has written. Most rows have one, for which firstCell is the room.
	cells     *cell
	firstCell cell
}

type creationKey struct{ driver *Driver }

func (c *creation) Value(key any) any {
	if key == (creationKey{c.driver}) {
		return c
	}
	return c.Context.Value(key)
}

// creationOf returns the innermost create of a tagged entity that ctx belongs to, or nil.
func (d *Driver) creationOf(ctx context.Context) *creation {
	c, _ := ctx.Value(creationKey{d}).(*creation)
	return c
}

// Mutate stays on the stack while the later rows of a bulk are saved, so it keeps its own frame small.
func (c *creation) Mutate(ctx context.Context, m ent.Mutation) (ent.Value, error) {
	e := c.driver.entityOf(m)
	switch {
	case e == nil:
		return c.next.Mutate(ctx, m)
	case !m.Op().Is(ent.OpCreate):
		return c.update(ctx, e, m)
	case e.broken != nil:
		return nil, e.broken
	case c.used.Swap(true): // an earlier hook is retrying
		return c.driver.Hook()(c.next).Mutate(ctx, m)
	}
	if c.outer = c.driver.creationOf(ctx); c.outer != nil && c.outer.mutation.Mutation == m {
		// The hook is installed twice, so that the hooks in between see the stored values.
		node, err := c.next.Mutate(ctx, m)
		c.outer.correct(node)
		return node, err
	}
	c.Context, c.entity, c.mutation = ctx, e, e.offsets.Of(m)
	defer c.release()
	if err := c.fill(); err != nil {
		return nil, err
	}
	node, err := c.next.Mutate(c, m)
	c.correct(node)
	return node, err
}

// update checks the client, since an update may add the rows of an edge schema, and
// keeps the values that it gives tagged fields from being issued.
func (c *creation) update(ctx context.Context, e *entity, m ent.Mutation) (ent.Value, error) {
	if e.broken != nil {
		return c.next.Mutate(ctx, m)
	}
	row := &mutationRow{entity: e, mutation: e.offsets.Of(m)}
	err := row.describe(ctx, c.driver)
	for _, f := range e.fields {
		// The rest of the row is unknown, and with it the counter of a field that reads its row.
		if row.field = f; err == nil && !f.Key && !f.ReadsRow() && !tagged.IsEmpty(f.valueIn(row.mutation)) {
			err = f.SkipPresets(ctx, &row.statement)
		}
	}
	if err != nil {
		return nil, err
	}
	return c.next.Mutate(ctx, m)
}

// fill gives each empty tagged field its value, or a stand-in if that has to wait for the INSERT.
func (c *creation) fill() error {
	row, _ := mutationRows.Get().(*mutationRow)
	defer row.recycle()
	row.entity, row.mutation = c.entity, c.mutation
	if err := row.describe(c.Context, c.driver); err != nil {
		return err
	}
	c.mutation.ClearSaved()
	for _, f := range c.entity.fields {
		row.field, row.value, row.drawn[0] = f, f.valueIn(c.mutation), tagged.Value{}
		var err error
		switch empty := tagged.IsEmpty(row.value); {
		case f.IsGapless() && !core.IsImport(c.Context), empty && f.ReadsRow() && !c.canDrawKey(f):
			err = c.writeStandIn(f)
		case f.ReadsRow() && (!f.Key || f.IsGapless()):
			// A preset's counter is known only when the rest of the row is.
		default:
			err = c.draw(row)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// canDrawKey tells whether f is a key whose inputs are all set. Hooks need the id, so it is then drawn at once.
func (c *creation) canDrawKey(f *taggedField) bool {
	if !f.Key || f.IsGapless() {
		return false
	}
	for _, input := range c.inputsOf(f) {
		if tagged.IsEmpty(reflect.ValueOf(input)) {
			return false
		}
	}
	return true
}

func (c *creation) inputsOf(f *taggedField) (inputs []ent.Value) {
	for _, column := range f.Inputs() {
		value, _ := c.mutation.Field(c.entity.columns[column].DBName)
		inputs = append(inputs, value)
	}
	return inputs
}

// draw fills the row's current field, or notes its preset.
func (c *creation) draw(row *mutationRow) error {
	f := row.field
	if err := f.Fill(c.Context, &row.statement, row.drawn[:]); err != nil {
		return err
	}
	if row.drawn[0].IsZero() {
		f.pending.notePreset(scalarOf(row.value), c)
		return nil
	}
	cell := c.newCell(f)
	if cell.value = row.drawn[0]; f.ReadsRow() {
		inputs := c.inputsOf(f)
		cell.inputs = &inputs
	}
	f.pending.add(cell)
	return nil
}

func (c *creation) newCell(f *taggedField) *cell {
	added := &c.firstCell
	if c.cells != nil {
		added = new(cell)
	}
	added.creation, added.field, added.next = c, f, c.cells
	c.cells = added
	return added
}

// correct writes to the saved entity what the driver has changed or learnt since ent built it.
func (c *creation) correct(node ent.Value) {
	for cell := c.cells; cell != nil; cell = cell.next {
		switch {
		case cell.stored == nil || !c.mutation.Saved():
		case cell.field.Key:
			cell.stored.store(c.mutation.Key())
		case reflect.TypeOf(node) == reflect.PointerTo(c.entity.node) && !reflect.ValueOf(node).IsNil():
			cell.stored.store(reflect.ValueOf(node).Elem().FieldByIndex(cell.field.inNode))
		}
	}
}

// release ends the create. If it failed, the drawn values go, or a retry would take them for the caller's.
func (c *creation) release() {
	for cell := c.cells; cell != nil; cell = cell.next {
		cell.field.pending.remove(cell)
		if !c.mutation.Saved() && (cell.stored != nil || cell.isHeld()) {
			_ = cell.field.setIn(c.mutation, tagged.Value{}) // it was written before
		}
	}
}

// mutationRow is a mutation as [adapter.Rows], for one tagged field at a time.
type mutationRow struct {
	entity    *entity
	mutation  entcode.Mutation
	statement adapter.Statement

	field *taggedField
	// value is the field's, if it has been read.
	value reflect.Value
	drawn [1]tagged.Value
}

var mutationRows = sync.Pool{New: func() any { return new(mutationRow) }}

func (r *mutationRow) recycle() {
	*r = mutationRow{}
	mutationRows.Put(r)
}

func (r *mutationRow) describe(ctx context.Context, d *Driver) error {
	err := d.statementFor(ctx, r.entity, r.mutation, &r.statement)
	r.statement.Rows, r.statement.Tentative = r, true // a later hook may set a tenant's search_path
	return err
}

func (r *mutationRow) Len() int { return 1 }

func (r *mutationRow) Get(_, column int) reflect.Value {
	if column == r.field.Index && r.value.IsValid() {
		return r.value
	}
	return fieldIn(r.mutation, r.entity.columns[column].DBName)
}

func (r *mutationRow) Set(_, _ int, v tagged.Value) error {
	if r.field.Key {
		v.Store(r.value)
		return nil
	}
	r.value = reflect.Value{}
	return r.field.setIn(r.mutation, v)
}
