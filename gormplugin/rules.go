package gormplugin

import (
	"errors"
	"fmt"
	"slices"

	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

// rules say which tag each column of a model has.
type rules struct {
	// tags is keyed by column. It has the zero Tag for one that is exempted by idgen:"-".
	tags map[string]core.Tag
	// defaulted is the key that has Config.Default, or nil.
	defaulted *schema.Field
}

// rulesOf finds the tags of s. For each column, the first of these counts: Register,
// the struct's own tag, that of owner (the model of the table, or nil), and Config.Default.
func (p *Plugin) rulesOf(s, owner *schema.Schema) (rules, error) {
	r := rules{tags: map[string]core.Tag{}}
	if isImplicitJoinTable(s) {
		return r, nil
	}
	err := r.readTags(s)
	p.registry.addTags(s.ModelType, r.tags)
	if owner != nil {
		inherited, ownerErr := p.rulesOf(owner, nil)
		err = errors.Join(err, ownerErr)
		for column, tag := range inherited.tags {
			if _, own := r.tags[column]; !own {
				r.tags[column] = tagged.WithDefaultBiz(tag, owner.Table)
			}
		}
	}
	if key := autoIncrementKey(s); key != nil && p.defaultTag.Strategy != core.StrategyNone {
		if _, own := r.tags[key.DBName]; !own {
			r.tags[key.DBName], r.defaulted = p.defaultTag, key
		}
	}
	return r, err
}

// isImplicitJoinTable tells whether GORM made the struct of s itself. It copies the keys' tags into such a struct.
func isImplicitJoinTable(s *schema.Schema) bool { return s.ModelType.Name() == "" && s.Name != "" }

// autoIncrementKey returns the key that GORM would leave to auto-increment, or nil.
// It does not go by Field.AutoIncrement, which Prepare clears.
func autoIncrementKey(s *schema.Schema) *schema.Field {
	key := s.PrioritizedPrimaryField
	if key == nil || !key.Creatable || !key.HasDefaultValue || key.DefaultValue != "" ||
		key.GORMDataType != schema.Int && key.GORMDataType != schema.Uint {
		return nil
	}
	return key
}

// readTags walks the struct rather than the schema, which has no field for an embedded struct's tag.
func (r *rules) readTags(s *schema.Schema) error {
	found, err := tagged.ReadRules(s.Name, s.ModelType, func(path []string) bool {
		fields := fieldsUnder(s, path)
		return len(fields) > 0 && len(fields[0].BindNames) > len(path)
	})
	errs := []error{err}
	for _, rule := range found {
		if err := r.assign(s, rule); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w: %w", rule.Name, core.ErrInvalidTag, err))
		}
	}
	return errors.Join(errs...)
}

var errNeverInserted = errors.New("GORM never inserts this field; remove the tag or let the field be created")

// assign gives a rule's tag to its field.
// An embedded struct's tag goes to its primary key, and overrides the key's own.
func (r *rules) assign(s *schema.Schema, rule tagged.Rule) error {
	fields := fieldsUnder(s, rule.Path)
	known := len(fields) > 0
	fields = slices.DeleteFunc(fields, func(f *schema.Field) bool {
		shadowed := f.DBName != "" && s.FieldsByDBName[f.DBName] != f
		return shadowed || rule.Embedded && !f.PrimaryKey
	})
	switch {
	case rule.Tag.Strategy == core.StrategyNone:
	case !known:
		return errors.New("GORM ignores this field; export it")
	case rule.Embedded && len(fields) != 1:
		return fmt.Errorf(
			"a tag on an embedded struct is for its one primary key, but it has %d; tag the field itself",
			len(fields),
		)
	case slices.ContainsFunc(fields, neverInserted):
		return errNeverInserted
	}
	for _, f := range fields {
		r.tags[f.DBName] = rule.Tag
	}
	return nil
}

func neverInserted(f *schema.Field) bool { return f.DBName == "" || !f.Creatable }

// fieldsUnder returns the fields of s at or below path.
func fieldsUnder(s *schema.Schema, path []string) (fields []*schema.Field) {
	for _, f := range s.Fields {
		if len(f.BindNames) >= len(path) && slices.Equal(f.BindNames[:len(path)], path) {
			fields = append(fields, f)
		}
	}
	return fields
}
