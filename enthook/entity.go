package enthook

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"entgo.io/ent"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/internal/adapter"
	"github.com/idgen/idgen/internal/tagged"
)

// entity is what a driver knows of an entity type that has idgen tags.
type entity struct {
	name string
	// broken is set if a tag or the generated code is unusable. Every create then fails with it.
	broken  error
	node    reflect.Type
	offsets entcode.MutationOffsets
	// table has no schema; quoted is the same as ent writes it.
	table, quoted string

	// columns are all the stored fields, and model their rules.
	columns []tagged.Column
	model   *adapter.Model
	// fields are the tagged columns. Those that read their row come last, since they may read the others.
	fields []*taggedField
	// key is one of fields, or nil if only other fields are tagged.
	key *taggedField
	// referrers are the columns of other tables that hold this entity's tagged key.
	referrers []referrer
}

// taggedField is a column that idgen fills.
type taggedField struct {
	*adapter.FieldFiller
	// inNode is the field's index in the entity's struct.
	inNode  []int
	pending pending
}

// describe returns nil for a model with no tag.
func (d *Driver) describe(m entcode.Model) (*entity, error) {
	e := &entity{name: m.Node.Name(), node: m.Node}
	rules, err := tagged.ReadRules(e.name, m.Node, nil)
	rules = slices.DeleteFunc(rules, func(r tagged.Rule) bool { return r.Tag.Strategy == core.StrategyNone })
	if err != nil || len(rules) == 0 {
		return nil, err
	}
	if err := checkMixinInUse(m); err != nil {
		return nil, err
	}
	var keyColumn string
	if e.table, keyColumn, err = m.Locate(d.inner); err != nil {
		return nil, fmt.Errorf("%s: %w", e.name, err)
	}
	e.quoted, e.columns = d.quote(e.table), d.columnsOf(m, keyColumn)
	for _, rule := range rules {
		if err := e.addRule(rule); err != nil {
			return nil, err
		}
	}
	if e.model, err = d.source.NewModel(e.table, e.columns); err != nil {
		return nil, err
	}
	var keyType reflect.Type
	for _, readsRow := range []bool{false, true} {
		for _, filler := range e.model.Fillers {
			if filler.ReadsRow() != readsRow {
				continue
			}
			inNode, _ := m.Node.FieldByName(filler.Aliases[0])
			f := &taggedField{FieldFiller: filler, inNode: inNode.Index}
			if e.fields = append(e.fields, f); f.Key {
				e.key, keyType = f, f.Type
			}
		}
	}
	e.offsets, err = m.Offsets(keyType)
	return e, err
}

// checkMixinInUse reports a schema that declares an id of its own over a mixin's.
// A mixin's id has a default and the type that its mark names; see [idMixin.Annotations].
func checkMixinInUse(m entcode.Model) error {
	key, _ := m.Node.FieldByName(entcode.KeyField)
	if kind, marked := key.Tag.Lookup(mixinMark); marked && (kind != key.Type.Kind().String() || !m.KeyHasDefault()) {
		return fmt.Errorf("%s.%s: %w: Fields or a later mixin declares the id too, and ent has dropped the one of enthook's mixin; "+
			"remove one of them, and shape the id with the mixin's options", m.Node.Name(), key.Name, core.ErrInvalidTag)
	}
	return nil
}

// columnsOf lists the fields that a create can set. The first alias of each is its name in Go.
func (d *Driver) columnsOf(m entcode.Model, keyColumn string) (columns []tagged.Column) {
	for i := range m.Node.NumField() {
		field := m.Node.Field(i)
		typ, name, settable := m.Setter(field.Name)
		isKey := field.Name == entcode.KeyField
		if isKey && settable {
			name = keyColumn
		}
		if settable {
			columns = append(columns, tagged.Column{
				Name: m.Node.Name() + "." + field.Name, Aliases: []string{field.Name},
				DBName: name, Quoted: d.quote(name), Type: typ, Key: isKey,
			})
		}
	}
	return columns
}

func (e *entity) addRule(rule tagged.Rule) error {
	i := slices.IndexFunc(e.columns, func(c tagged.Column) bool { return c.Name == rule.Name })
	if i < 0 {
		return fmt.Errorf("%s: %w: ent has no setter for it; declare it in the schema's Fields", rule.Name, core.ErrInvalidTag)
	}
	column := &e.columns[i]
	if kind := column.Type.Kind(); column.Key && (kind == reflect.Pointer || kind == reflect.Struct) {
		return fmt.Errorf("%s: %w: a key must be an integer or a string, not %s", rule.Name, core.ErrInvalidTag, column.Type)
	}
	column.Tag = rule.Tag
	return nil
}

// quote writes a name as ent does.
func (d *Driver) quote(name string) string {
	if d.postgres {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

// tableOf returns the table that m will write, as its INSERT will name it.
func (d *Driver) tableOf(e *entity, m entcode.Mutation) string {
	if schema := m.Schema(); schema != "" && (d.mysql || d.postgres) {
		return d.quote(schema) + "." + e.quoted
	}
	return e.quoted
}

// valueIn returns the field's value in a mutation. It is invalid if it is not set.
func (f *taggedField) valueIn(m entcode.Mutation) reflect.Value {
	if f.Key {
		return m.Key()
	}
	return fieldIn(m, f.DBName)
}

func fieldIn(m ent.Mutation, column string) reflect.Value {
	value, _ := m.Field(column)
	return reflect.ValueOf(value)
}

// setIn writes v to a mutation. The zero Value empties the field.
func (f *taggedField) setIn(m entcode.Mutation, v tagged.Value) error {
	if f.Key {
		v.Store(m.Key())
		return nil
	}
	if err := m.SetField(f.DBName, v.As(f.Type).Interface()); err != nil {
		return fmt.Errorf("%s: %w: %w", f.Name, core.ErrInvalidTag, err)
	}
	return nil
}
