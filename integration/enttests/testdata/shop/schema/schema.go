// Package schema is that of an application which generates its client in a test.
package schema

import (
	"entgo.io/ent"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/enthook/entschema"
)

type Order struct{ ent.Schema }

func (Order) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("order", enthook.Start(70))} }

// Workers is one of idgen's tables that the application declares itself.
type Workers struct{ entschema.Worker }
