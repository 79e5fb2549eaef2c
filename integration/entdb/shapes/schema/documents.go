package schema

import (
	"context"
	"time"

	"entgo.io/ent"
	"entgo.io/ent/privacy"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
)

// Shop has no idgen tag. Its edge is the scope of its documents' numbers.
type Shop struct{ ent.Schema }

// Edges of Shop.
func (Shop) Edges() []ent.Edge { return []ent.Edge{edge.To("docs", Doc.Type)} }

// Doc has hand-written tags on fields that updates can write.
type Doc struct{ ent.Schema }

// Fields of Doc.
func (Doc) Fields() []ent.Field {
	return []ent.Field{
		field.String("slug").Unique(),
		field.String("note").Default(""),
		field.Int("shop_id").Optional(),
		field.String("number").Optional().StructTag(`idgen:"gapless,biz=doc,per=shop_id,prefix=INV-,width=4"`),
		field.Int64("serial").Optional().StructTag(`idgen:"segment,biz=doc_serial"`),
	}
}

// Edges of Doc.
func (Doc) Edges() []ent.Edge {
	return []ent.Edge{edge.From("shop", Shop.Type).Ref("docs").Field("shop_id").Unique()}
}

// Visit has numbers that start again each day, with no date in them.
type Visit struct{ ent.Schema }

// Mixin of Visit.
func (Visit) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("visit")} }

// Fields of Visit.
func (Visit) Fields() []ent.Field {
	return []ent.Field{
		field.String("slug").Unique(),
		field.String("note").Default(""),
		field.String("desk").Default("a"),
		field.Time("seen_at").Optional(),
		field.Int64("turn").Optional().StructTag(`idgen:"segment,biz=turn,per=desk,reset=day,at=seen_at"`),
	}
}

// Quote is a draft with an auto-increment id, a prefix of its own and a fiscal year.
type Quote struct{ ent.Schema }

// Fields of Quote.
func (Quote) Fields() []ent.Field {
	return []ent.Field{
		field.String("slug").Unique(),
		field.Int64("tenant").Optional(),
		field.String("prefix").Default("Q"),
		field.Time("issued_at").Optional().Nillable(),
		enthook.GaplessField("number", "quote", enthook.Deferred(), enthook.Per("tenant"), enthook.At("issued_at"),
			enthook.Reset(core.PeriodYear), enthook.Fiscal(time.April), enthook.Format("{prefix}-{yy}/{yy+1}-{n}")),
	}
}

// Permit has a privacy policy, which denies the tenant -1.
type Permit struct{ ent.Schema }

// Mixin of Permit.
func (Permit) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("permit")} }

// Fields of Permit.
func (Permit) Fields() []ent.Field {
	return []ent.Field{field.Int64("tenant"), enthook.GaplessField("number", "permit_no", enthook.Per("tenant"))}
}

// Policy of Permit.
func (Permit) Policy() ent.Policy {
	return privacy.Policy{Mutation: privacy.MutationPolicy{denyTenant{}}}
}

type denyTenant struct{}

func (denyTenant) EvalMutation(_ context.Context, m ent.Mutation) error {
	if tenant, _ := m.Field("tenant"); tenant == int64(-1) {
		return privacy.Deny
	}
	return privacy.Allow
}

// Receipt has a hook of its own, which publishes each saved entity.
type Receipt struct{ ent.Schema }

// Fields of Receipt.
func (Receipt) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("tenant"),
		field.Time("paid_at").Optional(),
		enthook.GaplessField("number", "receipt", enthook.Per("tenant"), enthook.Reset(core.PeriodYear),
			enthook.At("paid_at"), enthook.Format("{yyyy}/{n}")),
		enthook.SegmentField("line", "receipt_line", enthook.Per("tenant")),
	}
}

// PublishKey is the context key of the func(ent.Value) that Receipt's hook calls.
type PublishKey struct{}

// Hooks of Receipt.
func (Receipt) Hooks() []ent.Hook {
	return []ent.Hook{func(next ent.Mutator) ent.Mutator {
		return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
			saved, err := next.Mutate(ctx, m)
			if publish, ok := ctx.Value(PublishKey{}).(func(ent.Value)); ok && err == nil {
				publish(saved)
			}
			return saved, err
		})
	}}
}
