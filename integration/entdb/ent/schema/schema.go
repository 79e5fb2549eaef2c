// Package schema has an everyday set of entities, and twins of them with auto-increment ids.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/idgen/idgen/enthook"
)

func note() ent.Field { return field.String("note").Default("") }

// Order has a segment id, and items.
type Order struct{ ent.Schema }

// Mixin of Order.
func (Order) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("order")} }

// Fields of Order.
func (Order) Fields() []ent.Field { return []ent.Field{note()} }

// Edges of Order.
func (Order) Edges() []ent.Edge { return []ent.Edge{edge.To("items", Item.Type)} }

// Item has a snowflake id, and may belong to an order.
type Item struct{ ent.Schema }

// Mixin of Item.
func (Item) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Snowflake()} }

// Fields of Item.
func (Item) Fields() []ent.Field { return []ent.Field{note(), field.Int64("order_id").Optional()} }

// Edges of Item.
func (Item) Edges() []ent.Edge {
	return []ent.Edge{edge.From("order", Order.Type).Ref("items").Field("order_id").Unique()}
}

// Event has a snowflake id and no edges.
type Event struct{ ent.Schema }

// Mixin of Event.
func (Event) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Snowflake()} }

// Fields of Event.
func (Event) Fields() []ent.Field { return []ent.Field{note()} }

// Invoice has a snowflake id, and a gapless number for each tenant.
type Invoice struct{ ent.Schema }

// Mixin of Invoice.
func (Invoice) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Snowflake()} }

// Fields of Invoice.
func (Invoice) Fields() []ent.Field {
	return []ent.Field{field.Int64("tenant"), enthook.GaplessField("number", "invoice", enthook.Per("tenant")), note()}
}

// Indexes of Invoice.
func (Invoice) Indexes() []ent.Index { return []ent.Index{index.Fields("tenant", "number").Unique()} }

// PlainOrder is Order with an auto-increment id.
type PlainOrder struct{ ent.Schema }

// Fields of PlainOrder.
func (PlainOrder) Fields() []ent.Field { return []ent.Field{field.Int64("id"), note()} }

// Edges of PlainOrder.
func (PlainOrder) Edges() []ent.Edge { return []ent.Edge{edge.To("items", PlainItem.Type)} }

// PlainItem is Item with an auto-increment id.
type PlainItem struct{ ent.Schema }

// Fields of PlainItem.
func (PlainItem) Fields() []ent.Field {
	return []ent.Field{field.Int64("id"), note(), field.Int64("order_id").Optional()}
}

// Edges of PlainItem.
func (PlainItem) Edges() []ent.Edge {
	return []ent.Edge{edge.From("order", PlainOrder.Type).Ref("items").Field("order_id").Unique()}
}

// Draft is an invoice that gets its number when it is issued.
type Draft struct{ ent.Schema }

// Mixin of Draft.
func (Draft) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Snowflake()} }

// Fields of Draft.
func (Draft) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("tenant"),
		field.Time("issued_at").Optional().Nillable(),
		enthook.GaplessField("number", "draft", enthook.Deferred(), enthook.Per("tenant")),
		note(),
	}
}

// Indexes of Draft.
func (Draft) Indexes() []ent.Index { return []ent.Index{index.Fields("tenant", "number").Unique()} }
