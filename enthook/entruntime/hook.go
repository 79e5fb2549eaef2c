package entruntime

import (
	"context"
	"reflect"
	"sync"
	"time"

	"entgo.io/ent"

	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
)

// State is what idgen keeps in a mutation.
type State struct {
	// drawn is nil unless a create is between the hook and its end.
	drawn *drawnRow
	verbs []verb
}

// Key reads and writes the id of a mutation, which [ent.Mutation] has no methods for.
type Key struct {
	get func(ent.Mutation) reflect.Value
	set func(ent.Mutation, tagged.Value)
}

// KeyOf takes the methods ID and SetID of a mutation's type.
func KeyOf[M ent.Mutation, ID any](get func(M) (ID, bool), set func(M, ID)) Key {
	return Key{
		get: func(m ent.Mutation) reflect.Value {
			typed, _ := m.(M)
			id, _ := get(typed)
			return reflect.ValueOf(id)
		},
		set: func(m ent.Mutation, v tagged.Value) {
			typed, _ := m.(M)
			if setInt64, isInt64 := any(set).(func(M, int64)); isInt64 { // which spares most ids an allocation
				setInt64(typed, v.Number)
				return
			}
			var id ID
			v.Store(reflect.ValueOf(&id).Elem())
			set(typed, id)
		},
	}
}

// Hook returns the first hook of a table's entity. It draws the values that do not depend on their row, so that the
// other hooks and the privacy rules see them. key is needed only if the id has a tag.
func Hook[M ent.Mutation](r *Runtime, table string, open func(M) (Client, *State), key Key) ent.Hook {
	h := &hook{runtime: r, entity: r.byTable[table], key: key, open: func(m ent.Mutation) (Client, *State) {
		if typed, ok := m.(M); ok && m.Op().Is(ent.OpCreate) && r.err == nil {
			return open(typed)
		}
		return nil, nil
	}}
	return func(next ent.Mutator) ent.Mutator { return &drawnRow{hook: h, next: next} }
}

// hook is what the rows of an entity share.
type hook struct {
	runtime *Runtime
	entity  *entity
	key     Key
	// open returns nil for a mutation that is no create.
	open func(ent.Mutation) (Client, *State)
}

// drawnRow is the hook of one row, since ent applies a hook anew for each. It shows its mutation as [adapter.Rows].
type drawnRow struct {
	*hook
	next     ent.Mutator
	mutation ent.Mutation
	// values has an element for each of the entity's fields that the hook fills. room spares most an allocation.
	values []tagged.Value
	room   [1]tagged.Value
	// presets are the values that the caller gave in their place.
	presets []preset
	// tenant is that of the table which the values were drawn for.
	tenant string
	saved  bool
}

// Mutate stays on the stack while the later rows of a bulk are saved, so it keeps its own frame small.
func (d *drawnRow) Mutate(ctx context.Context, m ent.Mutation) (ent.Value, error) {
	client, state := d.open(m)
	if state == nil {
		return d.next.Mutate(ctx, m)
	}
	d.mutation, d.values, d.presets, d.saved, state.drawn = m, d.room[:0], nil, false, d
	defer d.end(state)
	if err := d.draw(ctx, client); err != nil {
		return nil, err
	}
	return d.next.Mutate(ctx, m)
}

var statements = sync.Pool{New: func() any { return new(adapter.Statement) }}

func (d *drawnRow) draw(ctx context.Context, client Client) error {
	c, e := d.runtime.connOf(client), d.entity
	if err := c.introduceSharers(ctx, e); err != nil {
		return err
	}
	st, _ := statements.Get().(*adapter.Statement)
	defer func() {
		*st = adapter.Statement{}
		statements.Put(st)
	}()
	*st = c.statement(ctx, e.Table, d)
	st.Tentative, d.tenant = true, st.Tenant // a later hook may pick a tenant's table
	for position, f := range e.fields {
		if f.ReadsRow() {
			break
		}
		d.values = append(d.values, tagged.Value{})
		if given := d.Get(0, f.Index); !tagged.IsEmpty(given) {
			// Its counter moves only at the INSERT, so that a create which a privacy rule refuses leaves no trace.
			d.presets = append(d.presets, e.presets.add(f, given))
		} else if err := d.drawField(ctx, st, f, d.values[position:]); err != nil {
			return err
		}
	}
	return nil
}

// drawField passes over the presets of the creates that are under way, such as the earlier rows of a bulk.
func (d *drawnRow) drawField(ctx context.Context, st *adapter.Statement, f *tagged.Field, drawn []tagged.Value) error {
	for {
		if err := d.entity.model.Fill(ctx, st, f, drawn); err != nil || !d.entity.presets.has(f, drawn[0]) {
			return err
		}
		if err := d.Set(0, f.Index, tagged.Value{}); err != nil {
			return err
		}
	}
}

// end leaves a mutation that was not saved as the caller gave it, or a retry would take idgen's values for presets.
func (d *drawnRow) end(state *State) {
	state.drawn = nil
	d.entity.presets.remove(d.presets)
	for position := 0; !d.saved && position < len(d.values); position++ {
		d.entity.fields[position].TakeBack(d, d.values[position:position+1])
	}
}

func (*drawnRow) Len() int { return 1 }

func (d *drawnRow) Get(_, column int) reflect.Value {
	if key := d.entity.key; key != nil && key.Index == column {
		return d.key.get(d.mutation)
	}
	value, _ := d.mutation.Field(d.entity.Columns[column].Name)
	return reflect.ValueOf(value)
}

func (d *drawnRow) Set(_, column int, v tagged.Value) error {
	c := &d.entity.columns[column]
	switch {
	case c.Key:
		d.key.set(d.mutation, v)
		return nil
	case v.IsZero():
		return d.mutation.ResetField(c.DBName)
	}
	return d.mutation.SetField(c.DBName, v.As(c.Type).Interface())
}

// SetTime is never called, since a field whose tag has at depends on its row.
func (*drawnRow) SetTime(int, int, time.Time) {}

// presets counts the values that the creates under way have come with.
type presets struct {
	mu     sync.Mutex
	counts map[preset]int
}

type preset struct {
	field *tagged.Field
	value tagged.Value
}

func (p *presets) add(f *tagged.Field, given reflect.Value) preset {
	added := preset{field: f}
	added.value, _ = tagged.ValueOf(given)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.counts == nil {
		p.counts = map[preset]int{}
	}
	p.counts[added]++
	return added
}

func (p *presets) remove(added []preset) {
	for _, one := range added {
		p.mu.Lock()
		if p.counts[one]--; p.counts[one] == 0 {
			delete(p.counts, one)
		}
		p.mu.Unlock()
	}
}

func (p *presets) has(f *tagged.Field, drawn tagged.Value) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if drawn.Text != "" {
		drawn.Number = 0
	}
	return p.counts[preset{f, drawn}] > 0
}
