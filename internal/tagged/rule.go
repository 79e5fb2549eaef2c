package tagged

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/idgen/idgen/core"
)

// Column describes one stored field of a model, in terms that both ORMs can supply.
type Column struct {
	// Name is "Model.Field", for messages.
	Name string
	// Aliases are the field's names in Go and in ent's schema. A tag may refer to it by one of these, or by DBName.
	Aliases []string
	// DBName is the column's name, and Quoted is the same as the ORM writes it in SQL.
	DBName, Quoted string
	Type           reflect.Type
	// Key is set for each column of the primary key.
	Key bool
	// Tag is the column's rule. It is zero for a column that idgen does not fill.
	Tag core.Tag
	// Parent is set for a foreign key to a tagged column.
	Parent *Column
}

// Rule is an idgen tag, and the struct field that carries it.
type Rule struct {
	// Name is "Model.Field", and Path the fields that lead to it from the model.
	Name string
	Path []string
	// Tag is zero for idgen:"-".
	Tag core.Tag
	// Embedded is set if the field is a struct whose own fields belong to the model.
	Embedded bool
}

// brokenTag finds an idgen key that reflect cannot read, such as `idgen: "x"` or `idgen:x`.
var brokenTag = regexp.MustCompile(`(?i)(^|[\s",;])idgen\s*[:=]`)

// ReadRules returns the idgen tags of struct type t, and reports all the bad ones.
// embeds, which may be nil, tells whether to look inside the field at a path. An
// embedded struct's rule comes after those of its fields, so that it can override them.
func ReadRules(model string, t reflect.Type, embeds func(path []string) bool) ([]Rule, error) {
	var rules []Rule
	var errs []error
	var walk func(t reflect.Type, parent []string)
	walk = func(t reflect.Type, parent []string) {
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		for i := range t.NumField() {
			field := t.Field(i)
			rule := Rule{Path: append(slices.Clip(parent), field.Name)}
			rule.Name = strings.TrimPrefix(model+"."+strings.Join(rule.Path, "."), ".")
			rule.Embedded = embeds != nil && embeds(rule.Path)
			if rule.Embedded {
				walk(field.Type, rule.Path)
			}
			switch given, err := rule.read(field.Tag); {
			case err != nil:
				errs = append(errs, fmt.Errorf("%s: %w", rule.Name, err))
			case given:
				rules = append(rules, rule)
			}
		}
	}
	walk(t, nil)
	return rules, errors.Join(errs...)
}

func (r *Rule) read(structTag reflect.StructTag) (given bool, err error) {
	text, given := structTag.Lookup("idgen")
	switch {
	case given:
		r.Tag, err = core.ParseTag(text)
	case brokenTag.MatchString(string(structTag)):
		err = fmt.Errorf("%w: Go cannot read it in `%s`; write idgen:\"…\", with only spaces between tags", core.ErrInvalidTag, structTag)
	}
	return given, err
}

// Invalid returns an error that says why the column does not suit its tag.
func (c *Column) Invalid(format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", c.Name, core.ErrInvalidTag, fmt.Sprintf(format, args...))
}

// CheckKey returns an error unless the field of the foreign key c can hold key, the
// value of its parent. It comes before the ORM's own assignment, which would truncate.
func (c *Column) CheckKey(table string, key reflect.Value) error {
	limit := IntegerLimit(ScalarType(c.Type))
	if v, isNumber := ValueOf(key); limit != 0 && isNumber && v.Number > limit {
		return c.Invalid("this foreign key, column %s of table %s, is a %s, which cannot hold %s of %s; make it a %s",
			c.DBName, table, c.Type, v, c.Parent.Name, c.Parent.Type)
	}
	return nil
}
