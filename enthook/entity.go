package enthook

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	entsql "entgo.io/ent/dialect/sql"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/entcode"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
)

// entity is what a driver knows of an entity type that has idgen tags.
type entity struct {
	name string
	// broken is set if a tag or the generated code is unusable. Every create then fails with it.
	broken  error
	node    reflect.Type
	offsets entcode.MutationOffsets
	hooks   entcode.Hooks
	// table has no schema; quoted is the same as ent writes it.
	table, quoted string

	// columns are all the stored fields, and model their rules.
	columns []tagged.Column
	model   *adapter.Model
	// inNode has each column's index in the entity's struct.
	inNode [][]int
	// fields are the tagged columns. Those that read their row come last, since they may read the others.
	fields []*taggedField
	// key is one of fields, or nil if only other fields are tagged.
	key *taggedField
	// readsRow is set if one of fields does, and numbersInTx if a create draws a number in its transaction.
	readsRow, numbersInTx bool
	// sharers are the other entities that take numbers from one of its counters.
	sharers []*entity
	// referrers are the columns of other tables that hold this entity's tagged key.
	referrers []referrer
}

// taggedField is a column that idgen fills.
type taggedField struct {
	*tagged.Field
	// position is the field's place in its entity's fields.
	position int
	pending  pending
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
	if e.model, err = d.source.NewModel(e.table, e.columns, adapter.Declarations{
		Indexes: func() []sqldialect.Index { return nil }, Advise: func(string, []string) string { return "add an index" },
	}); err != nil {
		return nil, err
	}
	for _, column := range e.columns {
		field, _ := m.Node.FieldByName(column.Aliases[0])
		e.inNode = append(e.inNode, field.Index)
	}
	for _, readsRow := range []bool{false, true} {
		for _, filler := range e.model.Fields {
			if filler.ReadsRow() == readsRow {
				e.addField(filler)
			}
		}
	}
	var keyType reflect.Type
	if e.key != nil {
		keyType = e.key.Type
	}
	if e.offsets, err = m.Offsets(keyType); err != nil {
		return nil, err
	}
	e.hooks, err = m.Hooks()
	return e, err
}

func (e *entity) addField(filler *tagged.Field) {
	f := &taggedField{Field: filler, position: len(e.fields)}
	f.pending.filled, f.pending.presets = map[int64]*filledValue{}, map[int64]int{}
	if e.fields = append(e.fields, f); f.Key {
		e.key = f
	}
	e.readsRow = e.readsRow || f.ReadsRow()
	e.numbersInTx = e.numbersInTx || f.InTransaction() && !f.Tag.Deferred
}

// fieldAt returns nil for a column that is not tagged.
func (e *entity) fieldAt(column int) *taggedField {
	for _, f := range e.fields {
		if f.Index == column {
			return f
		}
	}
	return nil
}

// columnNamed returns the index of a column, or -1.
func (e *entity) columnNamed(name string) int {
	return slices.IndexFunc(e.columns, func(c tagged.Column) bool { return strings.EqualFold(c.DBName, name) })
}

// isScope tells whether some tag's per names the column.
// scopedBy returns the fields whose per names the column, or nil.
func (e *entity) scopedBy(column int) (fields []*taggedField) {
	for _, f := range e.fields {
		if slices.Contains(f.ScopeColumns(), column) {
			fields = append(fields, f)
		}
	}
	return fields
}

// datedBy returns the fields whose at names the column, or nil.
func (e *entity) datedBy(column int) (fields []*taggedField) {
	for _, f := range e.fields {
		if at, named := f.TimeColumn(); named && at == column {
			fields = append(fields, f)
		}
	}
	return fields
}

// checkMixinInUse reports a schema that declares an id of its own over a mixin's.
// A mixin's id has a default and the type that its mark names; see [idMixin.Annotations].
func checkMixinInUse(m entcode.Model) error {
	key, _ := m.Node.FieldByName(entcode.KeyField)
	if kind, marked := key.Tag.Lookup(mixinMark); marked && (kind != key.Type.Kind().String() || !m.KeyHasDefault()) {
		return fmt.Errorf(
			"%s.%s: %w: Fields or a later mixin declares the id too, and ent has dropped the one of enthook's mixin; "+
				"remove one of them, and shape the id with the mixin's options", m.Node.Name(), key.Name, core.ErrInvalidTag)
	}
	return nil
}

// columnsOf lists the key and the fields that a create can set. The first alias of each is its name in Go.
func (d *Driver) columnsOf(m entcode.Model, keyColumn string) (columns []tagged.Column) {
	for i := range m.Node.NumField() {
		field := m.Node.Field(i)
		typ, name, settable := m.Setter(field.Name)
		isKey := field.Name == entcode.KeyField
		if isKey {
			typ, name = field.Type, keyColumn
		}
		if settable || isKey {
			columns = append(columns, tagged.Column{
				Name: m.Node.Name() + "." + field.Name, Aliases: []string{field.Name},
				DBName: name, Quoted: d.quote(name), Type: typ, Key: isKey, Optional: m.IsOptional(field.Name),
			})
		}
	}
	return columns
}

func (e *entity) addRule(rule tagged.Rule) error {
	i := slices.IndexFunc(e.columns, func(c tagged.Column) bool { return c.Name == rule.Name })
	if i < 0 {
		return fmt.Errorf("%s: %w: ent has no setter for it; declare it in the schema's Fields", rule.Name,
			core.ErrInvalidTag)
	}
	column := &e.columns[i]
	if kind := column.Type.Kind(); column.Key && (kind == reflect.Pointer || kind == reflect.Struct) {
		return fmt.Errorf("%s: %w: a key must be an integer or a string, not %s", rule.Name, core.ErrInvalidTag, column.Type)
	}
	column.Tag = rule.Tag
	return nil
}

// quote writes a name as ent does, which is not always as the database prefers.
func (d *Driver) quote(name string) string {
	builder := new(entsql.Builder)
	builder.SetDialect(d.Dialect())
	return builder.Quote(name)
}

// tableOf returns e's table as ent names it. schema may be empty.
func (d *Driver) tableOf(e *entity, schema string) string {
	if schema != "" && !d.dialect.SingleWriter { // ent leaves it out for a database in a file
		return d.quote(schema) + "." + e.quoted
	}
	return e.quoted
}

// valueIn returns the field's value in a mutation. It is invalid if it is not set.
func (f *taggedField) valueIn(m entcode.Mutation) reflect.Value {
	if f.Key {
		return m.Key()
	}
	return m.Value(f.DBName)
}

// setIn writes v to a mutation. The zero Value empties the field.
func (f *taggedField) setIn(m entcode.Mutation, v tagged.Value) (err error) {
	switch {
	case f.Key:
		v.Store(m.Key())
	case v.IsZero():
		err = m.ResetField(f.DBName)
	default:
		err = m.SetField(f.DBName, v.As(f.Type).Interface())
	}
	if err != nil {
		return fmt.Errorf("%s: %w: %w", f.Name, core.ErrInvalidTag, err)
	}
	return nil
}

// restoreIn puts back what the caller had given, which may be invalid. It cannot fail, since f was written before.
func (f *taggedField) restoreIn(m entcode.Mutation, given reflect.Value) {
	if _ = f.setIn(m, tagged.Value{}); given.IsValid() {
		_ = m.SetField(f.DBName, given.Interface())
	}
}

// inputsIn describes the fields of a row that f's number depends on. It is "" if there are none.
func (f *taggedField) inputsIn(rows adapter.Rows, row int) (inputs string) {
	if f.ReadsRow() {
		for _, column := range f.Inputs() {
			inputs += describeValue(rows.Get(row, column))
		}
	}
	return inputs
}

// describeValue returns a text that is equal for equal values, whatever pointers lead to them.
func describeValue(v reflect.Value) string {
	if v = tagged.Scalar(v); !v.IsValid() {
		return "NULL"
	}
	return strconv.Quote(fmt.Sprint(v.Interface()))
}
