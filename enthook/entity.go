package enthook

import (
	"fmt"
	"maps"
	"reflect"
	"sync"
	"sync/atomic"

	"entgo.io/ent"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/enthook/internal/insertsql"
	"github.com/idgen/idgen/internal/adapter"
)

// entity is what a driver knows of an entity type that has idgen tags.
type entity struct {
	name string
	// broken is set if a tag or the generated code is unusable. Every create then fails with it.
	broken  error
	offsets entcode.MutationOffsets
	place   adapter.KeyColumn
	// key is nil if only other fields are tagged.
	key    *column
	others []column

	adopted atomic.Bool
	// adoptedIn is the last SQLite transaction to read the highest key, which need not read it again.
	adoptedIn lastDriver
	stored    corrections
}

// column is a tagged field under its unquoted name in SQL.
type column struct {
	*adapter.Sequence
	name string
	typ  reflect.Type
}

// value returns a drawn id as the column's Go type.
func (c *column) value(id int64) ent.Value {
	v := reflect.New(c.typ).Elem()
	c.Set(v, id)
	return v.Interface()
}

// catalog holds the entity types of every client that has used the hook.
type catalog struct {
	adding sync.Mutex
	index  atomic.Pointer[index] // replaced, never changed
}

type index struct {
	// byMutation has nil for an entity with no tag.
	byMutation map[reflect.Type]*entity
	// byTable is keyed by the bare name, with no quotes or schema.
	byTable map[string]*entity
}

func (c *catalog) current() index {
	if known := c.index.Load(); known != nil {
		return *known
	}
	return index{}
}

// entityOf returns nil if m's entity has no tag.
func (d *Driver) entityOf(m ent.Mutation) *entity {
	if e, known := d.entities.current().byMutation[reflect.TypeOf(m)]; known {
		return e
	}
	return d.learn(m)
}

// learn describes all the entities of m's client, since ent writes the rows of
// an edge schema with no mutation of their own.
func (d *Driver) learn(m ent.Mutation) *entity {
	d.entities.adding.Lock()
	defer d.entities.adding.Unlock()
	old, typ := d.entities.current(), reflect.TypeOf(m)
	if e, known := old.byMutation[typ]; known {
		return e
	}
	grown := index{
		byMutation: map[reflect.Type]*entity{typ: {broken: entcode.UnknownShape(fmt.Sprintf("%T leads to no client that creates it", m))}},
		byTable:    map[string]*entity{},
	}
	for _, model := range entcode.ModelsOf(m) {
		e, err := d.describe(model)
		if err != nil {
			e = &entity{broken: err}
		} else if e != nil {
			grown.byTable[insertsql.BareName(e.place.Table)] = e
		}
		grown.byMutation[model.Mutation] = e
	}
	maps.Copy(grown.byMutation, old.byMutation)
	maps.Copy(grown.byTable, old.byTable)
	d.entities.index.Store(&grown)
	return grown.byMutation[typ]
}

// describe returns nil for a model with no tag.
func (d *Driver) describe(m entcode.Model) (*entity, error) {
	e := &entity{name: m.Node.Name()}
	var keyType reflect.Type
	for i := range m.Node.NumField() {
		structField := m.Node.Field(i)
		name := e.name + "." + structField.Name
		tag, err := adapter.LookupTag(name, structField.Tag)
		if err != nil {
			return nil, err
		}
		if tag.Strategy == core.StrategyNone {
			continue
		}
		typ, columnName, ok := m.Setter(structField.Name)
		if !ok {
			return nil, fmt.Errorf("%s: %w: ent has no setter for it; declare it in the schema's Fields", name, core.ErrInvalidTag)
		}
		field, err := adapter.NewField(name, typ, tag, d.Generator().Config().Layout)
		if err != nil {
			return nil, err
		}
		if kind := typ.Kind(); structField.Name == entcode.KeyField && (kind == reflect.Pointer || kind == reflect.Struct) {
			return nil, fmt.Errorf("%s: %w: a key must be an integer or a string, not %s", name, core.ErrInvalidTag, typ)
		}
		if e.place.Table == "" {
			if e.place.Table, e.place.Column, err = m.Locate(d.inner); err != nil {
				return nil, fmt.Errorf("%s: %w", e.name, err)
			}
		}
		sequence := d.source.Sequence(field, insertsql.BareName(e.place.Table))
		if structField.Name == entcode.KeyField {
			e.key, keyType = &column{Sequence: sequence, name: insertsql.BareName(e.place.Column), typ: typ}, typ
		} else {
			e.others = append(e.others, column{Sequence: sequence, name: columnName, typ: typ})
		}
	}
	if e.place.Table == "" {
		return nil, nil
	}
	var err error
	e.offsets, err = m.Offsets(keyType)
	return e, err
}
