package enthook

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"entgo.io/ent"

	"github.com/idgen/idgen/enthook/internal/entcode"
)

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
		byMutation: map[reflect.Type]*entity{
			typ: {broken: entcode.UnknownShape(fmt.Sprintf("%T leads to no client that creates it", m))},
		},
		byTable: map[string]*entity{},
	}
	models, byNode := entcode.ModelsOf(m), map[reflect.Type]*entity{}
	for _, model := range models {
		e, err := d.describe(model)
		if err != nil {
			e = &entity{broken: err}
		} else if e != nil {
			grown.byTable[e.table], byNode[e.node] = e, e
		}
		grown.byMutation[model.Mutation] = e
	}
	d.findReferrers(models, byNode)
	findSharers(slices.Collect(maps.Values(byNode)))
	maps.Copy(grown.byMutation, old.byMutation)
	maps.Copy(grown.byTable, old.byTable)
	d.entities.index.Store(&grown)
	return grown.byMutation[typ]
}

func findSharers(entities []*entity) {
	for _, e := range entities {
		for _, other := range entities {
			if other != e && slices.ContainsFunc(e.fields, other.drawsBeside) {
				e.sharers = append(e.sharers, other)
			}
		}
	}
}

// drawsBeside tells whether e has a field with the same biz as f.
func (e *entity) drawsBeside(f *taggedField) bool {
	return f.Biz != "" && slices.ContainsFunc(e.fields, func(own *taggedField) bool { return own.Biz == f.Biz })
}
