// Package schema holds the ent schemas of all the examples.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/enthook/entschema"
)

// Order has an id that counts up, and a number to print on invoices.
type Order struct{ ent.Schema }

// Mixin gives Order its id.
func (Order) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("example_order")} }

// Fields of Order.
func (Order) Fields() []ent.Field {
	return []ent.Field{
		enthook.SegmentField("number", "example_order_no", enthook.Prefix("ORD-"), enthook.Width(8)),
		field.String("cart").Optional().Unique(),
	}
}

// Edges of Order.
func (Order) Edges() []ent.Edge { return []ent.Edge{edge.To("items", Item.Type)} }

// Annotations keep Order clear of any table that the database already has.
func (Order) Annotations() []schema.Annotation {
	return []schema.Annotation{entsql.Table("example_orders")}
}

// Item has a snowflake id, which JSON writes as a string.
type Item struct{ ent.Schema }

// Mixin gives Item its id.
func (Item) Mixin() []ent.Mixin {
	return []ent.Mixin{enthook.Snowflake(enthook.JSONString())}
}

// Fields of Item.
func (Item) Fields() []ent.Field { return []ent.Field{field.String("name")} }

// Annotations of Item.
func (Item) Annotations() []schema.Annotation {
	return []schema.Annotation{entsql.Table("example_items")}
}

// IDSegment keeps migrations from dropping idgen's counters.
type IDSegment struct{ entschema.Segment }

// IDWorker keeps migrations from dropping idgen's worker leases.
type IDWorker struct{ entschema.Worker }
