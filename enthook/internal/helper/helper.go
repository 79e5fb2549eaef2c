// Package helper has what the schema's helpers, the extension and the generated client all have to agree on.
package helper

import (
	"fmt"
	"strings"
)

// AdviseIndex says how a schema declares a unique index.
func AdviseIndex(_ string, columns []string) string {
	if len(columns) == 1 {
		return "make the field unique, with enthook.Unique() or ent's Unique(),"
	}
	return fmt.Sprintf(`add index.Fields("%s").Unique() to the schema's Indexes`, strings.Join(columns, `", "`))
}

// Guarded annotates a field whose one validator fails every create. The extension takes that validator away, so it
// remains only in a client that was generated without the extension.
type Guarded struct{}

// Name implements ent's schema.Annotation.
func (Guarded) Name() string { return "IDGenGuarded" }
