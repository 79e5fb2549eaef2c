// Package schema holds the quickstart's ent schemas.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/enthook"
)

// Order has ids that count up from 1.
type Order struct{ ent.Schema }

// Mixin gives Order its id.
func (Order) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("quickstart")} }

// Fields of Order.
func (Order) Fields() []ent.Field { return []ent.Field{field.String("item")} }

// Annotations keep Order clear of any table that the database already has.
func (Order) Annotations() []schema.Annotation {
	return []schema.Annotation{entsql.Table("quickstart_orders")}
}

// Event has ids that sort by time.
type Event struct{ ent.Schema }

// Mixin gives Event its id.
func (Event) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Snowflake()} }

// Fields of Event.
func (Event) Fields() []ent.Field { return []ent.Field{field.String("kind")} }

// Annotations of Event.
func (Event) Annotations() []schema.Annotation {
	return []schema.Annotation{entsql.Table("quickstart_events")}
}
