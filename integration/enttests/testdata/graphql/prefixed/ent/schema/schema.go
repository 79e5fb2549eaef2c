// Package schema has string keys whose prefix tells their type.
package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/enthook/entschema"
)

type Order struct{ ent.Schema }

func (Order) Mixin() []ent.Mixin {
	return []ent.Mixin{enthook.Segment("order", enthook.Prefix("order_"), enthook.Width(19))}
}

func (Order) Fields() []ent.Field {
	return []ent.Field{
		field.String("note").Default(""),
		enthook.SnowflakeField("trace", enthook.String()),
	}
}

func (Order) Annotations() []schema.Annotation {
	return []schema.Annotation{entgql.QueryField(), entgql.RelayConnection(), entgql.Mutations(entgql.MutationCreate())}
}

type User struct{ ent.Schema }

func (User) Mixin() []ent.Mixin {
	return []ent.Mixin{enthook.Snowflake(enthook.Prefix("user_"), enthook.Width(19))}
}

type IDSegment struct{ entschema.Segment }

type IDKey struct{ entschema.Key }
