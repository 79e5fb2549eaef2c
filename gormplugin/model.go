package gormplugin

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"gorm.io/gorm"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/adapter"
)

// model is what the tags of one schema mean.
type model struct {
	schema  *schema.Schema
	columns []*column
	err     error // every bad tag
	keys    func() []uniqueKey

	mu     sync.RWMutex
	tables map[tableName]*table
}

// column is a tagged field.
type column struct {
	*adapter.Sequence
	field field
	// scope are the fields whose values choose the column's counter.
	scope []field
}

func (c *column) isScoped() bool { return len(c.scope) > 0 }

// tagged returns the model of a healthy statement, if it has tags; bad tags fail the statement.
func (p *Plugin) tagged(db *gorm.DB) *model {
	if db.Error != nil || db.Statement.Schema == nil {
		return nil
	}
	m := p.modelOf(db.Statement.Schema)
	if m.err != nil {
		_ = db.AddError(m.err)
		return nil
	}
	if len(m.columns) == 0 {
		return nil
	}
	return m
}

func (p *Plugin) modelOf(s *schema.Schema) *model {
	found, ok := p.models.Load(s)
	if !ok {
		found, _ = p.models.LoadOrStore(s, p.newModel(s))
	}
	m, _ := found.(*model)
	return m
}

func (p *Plugin) newModel(s *schema.Schema) *model {
	m := &model{schema: s, tables: map[tableName]*table{}}
	// GORM makes the struct of an implicit join table itself, and copies the keys' tags into it.
	if s.ModelType.Name() == "" && s.Name != "" {
		return m
	}
	r := tagReader{schema: s, tags: map[*schema.Field]core.Tag{}}
	r.read(s.ModelType, nil)
	for _, f := range s.Fields {
		tag := r.tags[f]
		if tag.Strategy == core.StrategyNone {
			continue
		}
		field, err := adapter.NewField(r.name(f.BindNames), f.FieldType, tag, p.source.Generator.Config().Layout)
		if err == nil && (f.DBName == "" || !f.Creatable) {
			err = fmt.Errorf("%s: %w: GORM never inserts this field; remove the tag or let the field be created", field.Name, core.ErrInvalidTag)
		}
		if err != nil {
			r.errs = append(r.errs, err)
			continue
		}
		m.columns = append(m.columns, &column{p.source.Sequence(field, s.Table), fieldOf(f), nil})
	}
	m.err = errors.Join(r.errs...)
	m.keys = sync.OnceValue(func() []uniqueKey { return declaredKeys(s, p.db.NamingStrategy) })
	return m
}

// tagReader walks the struct rather than the schema, which has no field for an embedded struct's tag.
type tagReader struct {
	schema *schema.Schema
	tags   map[*schema.Field]core.Tag
	errs   []error
}

func (r *tagReader) name(path []string) string {
	return strings.TrimPrefix(r.schema.Name+"."+strings.Join(path, "."), ".")
}

func (r *tagReader) read(t reflect.Type, parent []string) {
	for i := range t.NumField() {
		sf := t.Field(i)
		path := append(slices.Clip(parent), sf.Name)
		fields := r.under(path)
		embedded := len(fields) > 0 && len(fields[0].BindNames) > len(path)
		if embedded {
			inner := sf.Type
			for inner.Kind() == reflect.Pointer {
				inner = inner.Elem()
			}
			r.read(inner, path)
		}
		tag, err := adapter.LookupTag(r.name(path), sf.Tag)
		if _, given := sf.Tag.Lookup("idgen"); err == nil && given {
			err = r.assign(path, tag, fields, embedded)
		}
		if err != nil {
			r.errs = append(r.errs, err)
		}
	}
}

// under returns the schema's fields at or below path.
func (r *tagReader) under(path []string) []*schema.Field {
	var fields []*schema.Field
	for _, f := range r.schema.Fields {
		if len(f.BindNames) >= len(path) && slices.Equal(f.BindNames[:len(path)], path) {
			fields = append(fields, f)
		}
	}
	return fields
}

// assign gives tag to the field at path. An embedded struct's tag goes to its
// primary key, and overrides the key's own.
func (r *tagReader) assign(path []string, tag core.Tag, fields []*schema.Field, embedded bool) error {
	known := len(fields) > 0
	fields = slices.DeleteFunc(fields, func(f *schema.Field) bool {
		shadowed := f.DBName != "" && r.schema.FieldsByDBName[f.DBName] != f
		return shadowed || embedded && !f.PrimaryKey
	})
	switch {
	case tag.Strategy == core.StrategyNone:
	case !known:
		return fmt.Errorf("%s: %w: GORM ignores this field; export it", r.name(path), core.ErrInvalidTag)
	case embedded && len(fields) != 1:
		return fmt.Errorf("%s: %w: a tag on an embedded struct is for its one primary key, but it has %d; tag the field itself",
			r.name(path), core.ErrInvalidTag, len(fields))
	}
	for _, f := range fields {
		r.tags[f] = tag
	}
	return nil
}
