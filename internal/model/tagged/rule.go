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
			tag, given, err := ReadTag(field.Tag)
			switch rule.Tag = tag; {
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

// ReadTag returns the idgen tag in a struct tag. It fails for one that Go itself would pass over.
func ReadTag(structTag reflect.StructTag) (tag core.Tag, given bool, err error) {
	text, given := structTag.Lookup("idgen")
	switch {
	case given:
		tag, err = core.ParseTag(text)
	case brokenTag.MatchString(string(structTag)):
		err = fmt.Errorf(
			"%w: Go cannot read it in `%s`; write idgen:\"…\", with only spaces between tags",
			core.ErrInvalidTag,
			structTag,
		)
	}
	return tag, given, err
}

// CheckJSON refuses a [core.ID] whose json tag has the option string. encoding/json then strips the quotes before the
// id sees them, so the struct cannot read the JSON that it has written. name is "Model.Field".
func CheckJSON(name string, t reflect.Type, structTag reflect.StructTag) error {
	options := strings.Split(structTag.Get("json"), ",")[1:]
	if ScalarType(t) != reflect.TypeFor[core.ID]() || !slices.Contains(options, "string") {
		return nil
	}
	return fmt.Errorf(`%s: %w: a core.ID is a string in JSON already, and with the option ",string" it cannot be read `+
		"back; take that out of the json tag", name, core.ErrInvalidTag)
}
