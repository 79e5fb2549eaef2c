package entcgen

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"entgo.io/ent/entc/gen"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook/internal/helper"
	"github.com/idgen/idgen/internal/model/adapter"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

// entity is a type whose builders go through idgen. The template finds it in the type's annotation IDGen.
type entity struct {
	*gen.Type
	Columns []column
	// Unique has the columns of each unique index.
	Unique [][]string
	// References has the table and the column of each foreign key to a tagged id.
	References [][2]string

	fields []*tagged.Field
}

// column is a stored field.
type column struct {
	*gen.Field
	Key bool
	Tag core.Tag
	// TagText is "" if the field has no idgen tag.
	TagText string
}

// describe returns the types that have a tag, and those whose edges write to them. It reports all bad tags at once.
func describe(g *gen.Graph) (entities []*entity, err error) {
	if g.Storage.Name != "sql" {
		return nil, fmt.Errorf("%w: the storage is %s, and must be sql", core.ErrUnsupported, g.Storage.Name)
	}
	// The client's layout is not known yet, so this takes the smallest that there is. The client checks its own.
	source, err := adapter.Open(adapter.Config{
		Store: core.NewMemoryStore(), Core: core.Config{Layout: core.JavaScriptLayout()},
	}, "", nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	var all []*entity
	byTable := map[string]*entity{}
	for _, t := range g.MutableNodes() {
		e := &entity{Type: t}
		err = errors.Join(err, e.read(source), checkOneID(g, t))
		all, byTable[t.Table()] = append(all, e), e
	}
	if err != nil {
		return nil, err
	}
	for _, e := range all {
		if len(e.fields) == 0 && !slices.ContainsFunc(e.Edges, func(edge *gen.Edge) bool {
			return byTable[edge.Rel.Table].isWrittenBy(edge)
		}) {
			continue
		}
		e.findReferences(g)
		e.removeGuards()
		// The loaded schema shares the map, and the feature schema/snapshot writes that out.
		annotations := gen.Annotations{"IDGen": e}
		maps.Copy(annotations, e.Annotations)
		e.Annotations, entities = annotations, append(entities, e)
	}
	return entities, nil
}

func (e *entity) read(source *adapter.Source) (err error) {
	var columns []tagged.Column
	for _, f := range e.storedFields() {
		c := column{Field: f, Key: f == e.ID || slices.Contains(e.EdgeSchema.ID, f)}
		name := e.Name + "." + f.StructField()
		var tagErr error
		if c.Tag, tagErr = e.tagOf(f); tagErr != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", name, tagErr))
		} else if c.Tag.Strategy != core.StrategyNone {
			c.TagText = c.Tag.String()
		}
		e.Columns, err = append(e.Columns, c), errors.Join(err, tagged.CheckJSON(name, typeLike(f), e.structTagOf(f)))
		columns = append(columns, tagged.Column{
			Name: name, Aliases: []string{f.StructField(), f.Name}, DBName: f.StorageKey(), Quoted: f.StorageKey(),
			Type: typeLike(f), Key: c.Key, Optional: f.Optional, Tag: c.Tag,
		})
	}
	if err != nil {
		return err
	}
	e.findUnique()
	model, err := source.NewModel(e.Table(), columns, adapter.Declarations{})
	if err != nil {
		return err
	}
	e.fields = model.Fields
	for _, f := range e.fields {
		err = errors.Join(err, e.check(f), e.checkZone(f), e.checkUnique(f))
	}
	return err
}

func (e *entity) storedFields() []*gen.Field {
	if e.HasOneFieldID() {
		return append([]*gen.Field{e.ID}, e.Fields...)
	}
	return e.Fields
}

// structTagOf returns the tag that a field has in the entity's struct, where a field.Annotation replaces its own.
func (e *entity) structTagOf(f *gen.Field) reflect.StructTag {
	fields, _ := e.Annotations[field.Annotation{}.Name()].(map[string]any)
	tags, _ := fields["StructTag"].(map[string]any)
	annotated, _ := tags[f.Name].(string)
	return reflect.StructTag(cmp.Or(annotated, f.StructTag))
}

// tagOf does not let an annotation that has no idgen tag erase the field's own.
func (e *entity) tagOf(f *gen.Field) (core.Tag, error) {
	tag, given, err := tagged.ReadTag(e.structTagOf(f))
	if !given && err == nil {
		tag, _, err = tagged.ReadTag(reflect.StructTag(f.StructTag))
	}
	return tag, err
}

// checkZone passes a time whose column keeps no zone in some dialect. The client checks the dialect that it meets.
func (e *entity) checkZone(f *tagged.Field) error {
	var column sqldialect.TimeColumn
	if at, named := f.TimeColumn(); named {
		for name, declared := range e.Columns[at].Column().SchemaType {
			dialect, _ := schema.ParseDialect(name)
			if c := sqldialect.For(dialect).TimeColumnOf(declared); c.Kind != sqldialect.Instant {
				column = c
			}
		}
	}
	return f.CheckZone(column)
}

func (e *entity) checkUnique(f *tagged.Field) error {
	var indexes []sqldialect.Index
	for _, columns := range e.Unique {
		indexes = append(indexes, sqldialect.Index{Unique: true, Columns: columns})
	}
	return f.CheckUnique(e.Table(), indexes, helper.AdviseIndex)
}

// check refuses what the shared rules allow but ent cannot do.
func (e *entity) check(f *tagged.Field) error {
	switch c := e.Columns[f.Index]; {
	case !c.UserDefined:
		return f.Invalid("ent has no setter for it; declare it in the schema's Fields")
	case c.IsEdgeField():
		return f.Invalid("it is an edge's field, which holds another row's id; tag that id instead")
	case c.HasValueScanner():
		return f.Invalid("a ValueScanner would store another value than idgen has drawn; use GoType instead")
	case c.Key && c.Type.RType != nil && (c.Type.RType.IsPtr() || c.Type.RType.Kind == reflect.Struct):
		return f.Invalid("a key must be an integer or a string, not %s", c.Type)
	}
	return nil
}

// checkOneID reports a second declaration of a tagged id, for whose sake ent would drop the first with no word.
func checkOneID(g *gen.Graph, t *gen.Type) error {
	for _, loaded := range g.Schemas {
		isTagged := false
		for i := 0; loaded.Name == t.Name && i < len(loaded.Fields); i++ {
			switch f := loaded.Fields[i]; {
			case f.Name != "id":
			case isTagged:
				return fmt.Errorf("%s.ID: %w: Fields or a later mixin declares the id too, and ent drops the one that has the "+
					"tag; remove one of them, and shape the id with the mixin's options", t.Name, core.ErrInvalidTag)
			default:
				_, isTagged = reflect.StructTag(f.Tag).Lookup("idgen")
			}
		}
	}
	return nil
}

// typeLike returns a type that suits a tag if the field's own does. That one is not linked into this program.
func typeLike(f *gen.Field) reflect.Type {
	if id := reflect.TypeFor[core.ID](); f.Type.PkgPath == id.PkgPath() && f.Type.Ident == id.String() {
		return id
	}
	if like, isPlain := plainTypes[f.Type.Type]; isPlain {
		return reflect.TypeOf(like)
	}
	if f.Type.Valuer() || f.HasValueScanner() {
		return reflect.TypeFor[valuer]()
	}
	return reflect.TypeFor[[]byte]()
}

// valuer stands for a UUID, or any other type that converts itself for the database.
type valuer struct {
	sql.NullString
	_ byte
}

var plainTypes = map[field.Type]any{
	field.TypeBool: false, field.TypeString: "", field.TypeEnum: "", field.TypeTime: time.Time{},
	field.TypeInt: 0, field.TypeInt8: int8(0), field.TypeInt16: int16(0), field.TypeInt32: int32(0),
	field.TypeInt64: int64(0), field.TypeUint: uint(0), field.TypeUint8: uint8(0), field.TypeUint16: uint16(0),
	field.TypeUint32: uint32(0), field.TypeUint64: uint64(0), field.TypeFloat32: float32(0), field.TypeFloat64: 0.0,
}

func (e *entity) findUnique() {
	var key []string
	for _, c := range e.Columns {
		if c.Key {
			key = append(key, c.StorageKey())
		} else if c.Unique {
			e.Unique = append(e.Unique, []string{c.StorageKey()})
		}
	}
	e.Unique = append(e.Unique, key)
	for _, index := range e.Indexes {
		if index.Unique {
			e.Unique = append(e.Unique, index.Columns)
		}
	}
}

// isWrittenBy tells whether another type's edge inserts rows that need filling, or writes the scope of their numbers.
// e is nil for a plain join table.
func (e *entity) isWrittenBy(edge *gen.Edge) bool {
	return e != nil && slices.ContainsFunc(e.fields, func(f *tagged.Field) bool {
		return edge.M2M() || slices.ContainsFunc(f.Watched(), func(column int) bool {
			return f.Columns[column].DBName == edge.Rel.Column()
		})
	})
}

// findReferences lists the foreign keys to a tagged id. ent gives their fields its type, but the database may have
// narrower columns from before idgen.
func (e *entity) findReferences(g *gen.Graph) {
	if !e.HasTaggedID() {
		return
	}
	add := func(edge *gen.Edge, owner *gen.Type, column string) {
		reference := [2]string{edge.Rel.Table, column}
		if owner == e.Type && !slices.Contains(e.References, reference) {
			e.References = append(e.References, reference)
		}
	}
	for _, t := range g.MutableNodes() {
		for _, edge := range t.Edges {
			switch {
			case edge.IsInverse():
			case edge.M2M():
				add(edge, t, edge.Rel.Columns[0])
				add(edge, edge.Type, edge.Rel.Columns[1])
			case edge.OwnFK():
				add(edge, edge.Type, edge.Rel.Column())
			default:
				add(edge, t, edge.Rel.Column())
			}
		}
	}
}

// removeGuards takes away the validators that stop the creates of a client with no extension.
func (e *entity) removeGuards() {
	for _, c := range e.Columns {
		if _, guarded := c.Annotations[helper.Guarded{}.Name()]; guarded {
			c.Validators = 0
		}
	}
}

// filledLate returns the fields that a create may leave unset, since they get their values at the INSERT.
func (e *entity) filledLate() (late []*gen.Field) {
	for i, c := range e.Columns {
		if slices.ContainsFunc(e.fields, func(f *tagged.Field) bool {
			at, named := f.TimeColumn()
			return f.ReadsRow() && !f.Tag.Deferred && (i == f.Index || named && i == at)
		}) {
			late = append(late, c.Field)
		}
	}
	return late
}

// HasTaggedID is for the template, as are the next two.
func (e *entity) HasTaggedID() bool { return e.HasOneFieldID() && e.Columns[0].TagText != "" }

// HasTags tells whether the type has a tagged field of its own, and not only edges to one that has.
func (e *entity) HasTags() bool { return len(e.fields) > 0 }

// NeedsHook tells whether some value does not depend on its row.
func (e *entity) NeedsHook() bool {
	return slices.ContainsFunc(e.fields, func(f *tagged.Field) bool { return !f.ReadsRow() })
}

// Numbers returns the segment and gapless fields beside the key, which have verbs.
func (e *entity) Numbers() []column {
	return slices.DeleteFunc(slices.Clone(e.Columns), func(c column) bool {
		return c.Key || !e.HasOneFieldID() || c.Tag.Strategy != core.StrategySegment && !c.IsGapless()
	})
}

// IsGapless is for the template.
func (c column) IsGapless() bool { return c.Tag.Strategy == core.StrategyGapless }
