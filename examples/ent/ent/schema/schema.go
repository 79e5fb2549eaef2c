// Package schema holds the ent schemas of all the examples.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
)

// Order has an id that counts up, and a number to show to customers.
type Order struct{ ent.Schema }

// Mixin gives Order its id.
func (Order) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("example_order")} }

// Fields of Order.
func (Order) Fields() []ent.Field {
	return []ent.Field{
		enthook.SegmentField("number", "example_order_no", enthook.Prefix("ORD-"), enthook.Width(8), enthook.Unique()),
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
	return []ent.Mixin{enthook.Snowflake(enthook.GoType(core.ID(0)))}
}

// Fields of Item.
func (Item) Fields() []ent.Field { return []ent.Field{field.String("name")} }

// Annotations of Item.
func (Item) Annotations() []schema.Annotation {
	return []schema.Annotation{entsql.Table("example_items")}
}

// Invoice starts as a draft. When it is issued, it gets its tenant's next number, with no gaps.
type Invoice struct{ ent.Schema }

// Mixin gives Invoice its id.
func (Invoice) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Snowflake(enthook.GoType(core.ID(0)))} }

// Fields of Invoice.
func (Invoice) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("tenant_id"),
		enthook.GaplessField("number", "example_invoice", enthook.Deferred(), enthook.Per("tenant_id"),
			enthook.Prefix("INV-"), enthook.Width(6)),
	}
}

// Indexes of Invoice.
func (Invoice) Indexes() []ent.Index {
	return []ent.Index{index.Fields("tenant_id", "number").Unique()}
}

// Annotations of Invoice.
func (Invoice) Annotations() []schema.Annotation {
	return []schema.Annotation{entsql.Table("example_invoices")}
}
