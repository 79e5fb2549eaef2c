package schema

import (
	"context"

	"entgo.io/ent"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
)

// Bill has an auto-increment id, and numbers that depend on an edge field, a default and a time.
type Bill struct{ ent.Schema }

// Fields of Bill.
func (Bill) Fields() []ent.Field {
	return []ent.Field{
		field.String("slug").Unique(),
		field.Int("shop_id").Optional(),
		field.String("region").Default("eu"),
		field.Time("issued_at").Optional(),
		enthook.GaplessField(
			"number",
			"bill",
			enthook.Per("shop_id"),
			enthook.Reset(core.PeriodYear),
			enthook.At("issued_at"),
			enthook.Zone("Asia/Shanghai"),
			enthook.Format("INV-{yyyy}-{n}"),
			enthook.Width(4),
		),
		field.Int32("line").Positive().Optional().Nillable().StructTag(`idgen:"segment,biz=line,per=Region"`),
	}
}

// Edges of Bill.
func (Bill) Edges() []ent.Edge {
	return []ent.Edge{edge.To("shop", Tag.Type).Field("shop_id").Unique(), edge.To("pins", Tag.Type)}
}

// Indexes of Bill.
func (Bill) Indexes() []ent.Index {
	return []ent.Index{index.Fields("shop_id", "number").Unique(), index.Fields("region", "line").Unique()}
}

// Parcel has a sharded id, and numbers for the outside world.
type Parcel struct{ ent.Schema }

// Mixin of Parcel.
func (Parcel) Mixin() []ent.Mixin {
	return []ent.Mixin{
		enthook.Snowflake(enthook.Shard("user_id", 16), enthook.GoType(core.ID(0)), enthook.StructTag(`yaml:"key"`)),
		owner{},
	}
}

// Fields of Parcel.
func (Parcel) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("user_id").Default(0),
		enthook.SegmentField("public", "public", enthook.Scramble(10), enthook.Unique()),
		enthook.SegmentField("short", "short", enthook.Base(32), enthook.Start(1234), enthook.Optional(),
			enthook.Unindexed()),
		enthook.SegmentField("checked", "checked", enthook.Format("{n}{check}"), enthook.Start(7992739871),
			enthook.Unique()),
	}
}

// Edges of Parcel.
func (Parcel) Edges() []ent.Edge { return ownerEdges() }

// UserKey is the context key of the int64 that Parcel's hook takes as the user.
type UserKey struct{}

// Hooks of Parcel set the user from the context, as a tenant's mixin would.
func (Parcel) Hooks() []ent.Hook {
	return []ent.Hook{func(next ent.Mutator) ent.Mutator {
		return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
			if user := ctx.Value(UserKey{}); user != nil {
				if err := m.SetField("user_id", user); err != nil {
					return nil, err
				}
			}
			return next.Mutate(ctx, m)
		})
	}}
}
