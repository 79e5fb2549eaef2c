// Package schema has an entity for each shape of id, and entities that get in the hook's way.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/mixin"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
)

// owner gives an entity a unique slug to conflict on, an M2M edge and an O2M edge.
type owner struct{ mixin.Schema }

func (owner) Fields() []ent.Field {
	// The optional field sorts before "id", so that a bulk has NULLs ahead of the key.
	return []ent.Field{field.String("slug").Unique(), field.String("body").Optional()}
}

func ownerEdges() []ent.Edge {
	return []ent.Edge{edge.To("tags", Tag.Type), edge.To("pins", Tag.Type)}
}

// Post has an int64 id on a plain column, and two more generated fields.
type Post struct{ ent.Schema }

// Mixin of Post.
func (Post) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment(""), owner{}} }

// Fields of Post.
func (Post) Fields() []ent.Field {
	return []ent.Field{
		enthook.SegmentField("number", "post_no", enthook.Prefix("P-"), enthook.Width(6), enthook.StorageKey("post_no"),
			enthook.Unique()),
		enthook.SnowflakeField("trace"),
	}
}

// Edges of Post.
func (Post) Edges() []ent.Edge {
	return append(ownerEdges(), edge.To("voters", Tag.Type).Through("votes", Vote.Type))
}

// Legacy has hand-written tags, and its id is on an auto-increment column.
type Legacy struct{ ent.Schema }

// Mixin of Legacy.
func (Legacy) Mixin() []ent.Mixin { return []ent.Mixin{owner{}} }

// Fields of Legacy.
func (Legacy) Fields() []ent.Field {
	return []ent.Field{
		field.Int("id").StructTag(`idgen:"segment,biz=legacy,start=500"`),
		field.Int32("serial").Optional().Nillable().Unique().StructTag(`json:"n" idgen:"segment;biz:serial"`),
	}
}

// Edges of Legacy.
func (Legacy) Edges() []ent.Edge { return ownerEdges() }

// Ticket has a string id.
type Ticket struct{ ent.Schema }

// Mixin of Ticket.
func (Ticket) Mixin() []ent.Mixin {
	return []ent.Mixin{
		enthook.Segment("ticket", enthook.Prefix("T`\"-"), enthook.Width(8), enthook.Step(50), enthook.Start(7000)),
		owner{},
	}
}

// Edges of Ticket.
func (Ticket) Edges() []ent.Edge { return ownerEdges() }

// Ledger has a reversed uint64 id, in a column of another name.
type Ledger struct{ ent.Schema }

// Mixin of Ledger.
func (Ledger) Mixin() []ent.Mixin {
	return []ent.Mixin{
		enthook.Snowflake(enthook.Uint64(), enthook.Reverse(), enthook.JSONString(), enthook.StorageKey("ledger_key")),
		owner{},
	}
}

// Edges of Ledger.
func (Ledger) Edges() []ent.Edge { return ownerEdges() }

// Coin has an id of a Go type that scans itself.
type Coin struct{ ent.Schema }

// Mixin of Coin.
func (Coin) Mixin() []ent.Mixin { return []ent.Mixin{owner{}} }

// Fields of Coin.
func (Coin) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("id").
			GoType(core.ID(0)).
			StructTag(`idgen:"snowflake"`).
			Annotations(entsql.Annotation{Incremental: new(bool)}),
	}
}

// Edges of Coin.
func (Coin) Edges() []ent.Edge { return ownerEdges() }

// Tag has no idgen tag. It is the far end of every edge.
type Tag struct{ ent.Schema }

// Fields of Tag.
func (Tag) Fields() []ent.Field { return []ent.Field{field.String("name").Unique()} }

// Edges of Tag.
func (Tag) Edges() []ent.Edge {
	return []ent.Edge{
		edge.From("posts", Post.Type).Ref("tags"),
		edge.From("legacies", Legacy.Type).Ref("tags"),
		edge.From("tickets", Ticket.Type).Ref("tags"),
		edge.From("ledgers", Ledger.Type).Ref("tags"),
		edge.From("coins", Coin.Type).Ref("tags"),
		edge.From("parcels", Parcel.Type).Ref("tags"),
		edge.From("voted", Post.Type).Ref("voters").Through("votes", Vote.Type),
	}
}
