package tagged

import (
	"fmt"
	"reflect"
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
	// SQLType is the column's type as the model declares it, or "". It counts only while the table is not known.
	SQLType string
	// Key is set for each column of the primary key.
	Key bool
	// Optional is set if the field can be NULL although Type cannot.
	Optional bool
	// Tag is the column's rule. It is zero for a column that idgen does not fill.
	Tag core.Tag
	// Parent is set for a foreign key to a tagged column.
	Parent *Column
}

// Invalid returns an error that says why the column does not suit its tag.
func (c *Column) Invalid(format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", c.Name, core.ErrInvalidTag, fmt.Sprintf(format, args...))
}

// Keys returns the columns of the primary key.
func Keys(columns []Column) (keys []int) {
	for i, c := range columns {
		if c.Key {
			keys = append(keys, i)
		}
	}
	return keys
}

// Find returns the index of the column that name means, or -1. It prefers the exact spelling.
// After that TenantID, tenantId and tenant_id are the same name.
func Find(columns []Column, name string) int {
	exactly := func(other string) bool { return other == name }
	loosely := func(other string) bool {
		return strings.EqualFold(strings.ReplaceAll(other, "_", ""), strings.ReplaceAll(name, "_", ""))
	}
	for _, same := range []func(string) bool{exactly, loosely} {
		for i, c := range columns {
			if same(c.DBName) || slices.ContainsFunc(c.Aliases, same) {
				return i
			}
		}
	}
	return noColumn
}
