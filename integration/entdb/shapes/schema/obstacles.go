package schema

import (
	"context"

	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/privacy"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/enthook"
)

// Vote is an edge schema with an id and a generated field of its own.
type Vote struct{ ent.Schema }

// Mixin of Vote.
func (Vote) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("vote", enthook.Int())} }

// Fields of Vote.
func (Vote) Fields() []ent.Field {
	return []ent.Field{field.Int64("post_id"), field.Int("tag_id"), enthook.SnowflakeField("receipt", enthook.String())}
}

// Edges of Vote.
func (Vote) Edges() []ent.Edge {
	return []ent.Edge{
		edge.To("post", Post.Type).Field("post_id").Unique().Required(),
		edge.To("tag", Tag.Type).Field("tag_id").Unique().Required(),
	}
}

// Secret has a table and key that need quoting, and lets nobody query it.
type Secret struct{ ent.Schema }

// Mixin of Secret.
func (Secret) Mixin() []ent.Mixin {
	return []ent.Mixin{enthook.Segment("", enthook.StorageKey("key"))}
}

// Fields of Secret.
func (Secret) Fields() []ent.Field { return []ent.Field{field.Bool("deleted").Default(false)} }

// Annotations of Secret.
func (Secret) Annotations() []schema.Annotation { return []schema.Annotation{entsql.Table("select")} }

// Policy of Secret.
func (Secret) Policy() ent.Policy { return secrecy{} }

type secrecy struct{}

func (secrecy) EvalQuery(context.Context, ent.Query) error { return privacy.Deny }

func (secrecy) EvalMutation(_ context.Context, m ent.Mutation) error {
	if m, ok := m.(interface{ ID() (int64, bool) }); ok {
		if id, _ := m.ID(); id != 0 {
			return privacy.Allow
		}
	}
	return privacy.Denyf("the rule sees no id")
}
