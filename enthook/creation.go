package enthook

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"entgo.io/ent"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// creation is the hook's state for one row. ent applies a hook anew for each row, so one allocation
// serves as the mutator and as the context that marks the row's statements for the driver.
type creation struct {
	driver *Driver
	next   ent.Mutator

	// The rest belongs to whoever sets used.
	used atomic.Bool
	context.Context
	// outer is the create in whose hooks this one runs, or nil.
	outer    *creation
	entity   *entity
	mutation entcode.Mutation
	// order is read only if the entity has a field that reads its row.
	order hookOrder
	// filled lists the values that the hook has written. Most rows have one, for which first is the room.
	filled *filledValue
	first  filledValue
	// presets are the values that the caller gave.
	presets []preset
	// setTimes are the columns that the hook has set to the present.
	setTimes []int
	early    *earlyDraw
}

type preset struct {
	field *taggedField
	value scalar
}

type creationKey struct{}

func (c *creation) Value(key any) any {
	if key == (creationKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// creationOf returns the innermost create of a tagged entity that ctx belongs to, or nil.
func (d *Driver) creationOf(ctx context.Context) *creation {
	c, _ := ctx.Value(creationKey{}).(*creation)
	if c != nil && c.driver != d {
		return d.creationOf(c.Context)
	}
	return c
}

func (c *creation) begin(ctx context.Context, e *entity, m ent.Mutation) {
	c.Context, c.entity, c.mutation = ctx, e, e.offsets.Of(m)
	c.mutation.ClearSaved()
	if e.readsRow {
		c.order = e.hookOrder(m)
	}
}

// end leaves a mutation that was not saved as the caller gave it, or a retry would take idgen's values for presets.
func (c *creation) end(err *error) {
	saved := c.mutation.Saved()
	if c.early != nil {
		*err = cmp.Or(*err, c.early.end())
	}
	for _, p := range c.presets {
		p.field.pending.removePreset(p.value)
	}
	for filled := c.filled; filled != nil; filled = filled.next {
		filled.field.pending.remove(filled)
		if !saved && (filled.stored != nil || filled.isHeld()) {
			filled.field.restoreIn(c.mutation, filled.given)
		}
	}
	for i := 0; !saved && i < len(c.setTimes); i++ {
		_ = c.mutation.ResetField(c.entity.columns[c.setTimes[i]].DBName) // it was set before
	}
}

func (c *creation) runsInside(other *creation) bool {
	for c = c.outer; c != nil && c != other; {
		c = c.outer
	}
	return c != nil
}

// filledIn returns what the hook has written into f, or nil.
func (c *creation) filledIn(f *taggedField) *filledValue {
	filled := c.filled
	for filled != nil && filled.field.Name != f.Name {
		filled = filled.next
	}
	return filled
}

// setEmptyTime sets the field that f's tag names with at to the present, so that the row and its number agree.
func (c *creation) setEmptyTime(row *mutationRow, f *taggedField) error {
	index, named := f.TimeColumn()
	if !named || f.Tag.Deferred || !tagged.IsEmpty(row.Get(0, index)) {
		return nil
	}
	column := c.entity.columns[index]
	value := reflect.New(column.Type).Elem()
	err := storeTime(value, f.ToSend(f.Now()))
	if err == nil {
		_ = c.mutation.ResetField(column.DBName) // in case it was cleared
		err = c.mutation.SetField(column.DBName, value.Interface())
	}
	if err != nil {
		return fmt.Errorf("%s: %w: its number needs %s, so set that: %w", f.Name, core.ErrUnsupported, column.Name, err)
	}
	c.setTimes = append(c.setTimes, index)
	return nil
}

// storeTime writes to a settable field of any type that a tag's at may name.
func storeTime(field reflect.Value, at time.Time) error {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	if value := reflect.ValueOf(at); value.CanConvert(field.Type()) {
		field.Set(value.Convert(field.Type()))
		return nil
	}
	if scanner, ok := reflect.TypeAssert[sql.Scanner](field.Addr()); ok {
		return scanner.Scan(at)
	}
	return fmt.Errorf("%w: cannot write a time to a %s", core.ErrUnsupported, field.Type())
}

// mutationRow is a mutation as [adapter.Rows].
type mutationRow struct {
	entity    *entity
	mutation  entcode.Mutation
	statement adapter.Statement
	// key is the mutation's, once it has been looked up.
	key reflect.Value
	// drawn is room for one draw.
	drawn [1]tagged.Value
}

var mutationRows = sync.Pool{New: func() any { return new(mutationRow) }}

func (r *mutationRow) recycle() {
	*r = mutationRow{}
	mutationRows.Put(r)
}

func (r *mutationRow) describe(ctx context.Context, c *creation) error {
	r.entity, r.mutation = c.entity, c.mutation
	err := c.driver.statementFor(ctx, r.entity, r.mutation, &r.statement)
	r.statement.Rows, r.statement.Tentative = r, true // a later hook may set a tenant's search_path
	return err
}

func (r *mutationRow) Len() int { return 1 }

func (r *mutationRow) Get(_, column int) reflect.Value {
	if key := r.entity.key; key == nil || column != key.Index {
		return r.mutation.Value(r.entity.columns[column].DBName)
	}
	if !r.key.IsValid() {
		r.key = r.mutation.Key()
	}
	return r.key
}

func (r *mutationRow) Set(_, column int, v tagged.Value) error {
	f := r.entity.fieldAt(column)
	if f.Key {
		v.Store(r.Get(0, column))
		return nil
	}
	return f.setIn(r.mutation, v)
}

// canDrawKey tells whether f is a key whose inputs are all set.
func (r *mutationRow) canDrawKey(f *taggedField) bool {
	return f.Key && !f.InTransaction() && !slices.ContainsFunc(f.Inputs(), func(column int) bool {
		return tagged.IsEmpty(r.Get(0, column))
	})
}

func (*mutationRow) SetTime(int, int, time.Time) {}
