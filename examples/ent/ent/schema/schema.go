// Package schema holds the example's ent schemas.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/enthook/entschema"
)

// Order has an id that counts up, and a number to print on invoices.
type Order struct{ ent.Schema }

// Mixin gives Order its id.
func (Order) Mixin() []ent.Mixin {
	return []ent.Mixin{enthook.Segment("order", enthook.Start(1000))}
}

// Fields of Order.
func (Order) Fields() []ent.Field {
	return []ent.Field{
		enthook.SegmentField("number", "order_no", enthook.Prefix("ORD-"), enthook.Width(8)),
		field.String("cart").Unique(),
	}
}

// Edges of Order.
func (Order) Edges() []ent.Edge { return []ent.Edge{edge.To("items", Item.Type)} }

// Item has a snowflake id, which JSON writes as a string.
type Item struct{ ent.Schema }

// Mixin gives Item its id.
func (Item) Mixin() []ent.Mixin {
	return []ent.Mixin{enthook.Snowflake(enthook.JSONString())}
}

// Fields of Item.
func (Item) Fields() []ent.Field { return []ent.Field{field.String("name")} }

// IDSegment keeps migrations from dropping idgen's counters.
type IDSegment struct{ entschema.Segment }

// IDWorker keeps migrations from dropping idgen's worker leases.
type IDWorker struct{ entschema.Worker }
