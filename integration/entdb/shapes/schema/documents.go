package schema

import (
	"context"
	"time"

	"entgo.io/ent"
	"entgo.io/ent/dialect"
	"entgo.io/ent/privacy"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/google/uuid"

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
		field.Int64("serial").Optional().Unique().StructTag(`idgen:"segment,biz=doc_serial"`),
	}
}

// Indexes of Doc.
func (Doc) Indexes() []ent.Index { return []ent.Index{index.Fields("shop_id", "number").Unique()} }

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
		field.Int64("turn").Optional().StructTag(`idgen:"segment,biz=turn,per=desk,reset=day,at=seen_at,zone=UTC"`),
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
			enthook.Zone("UTC"), enthook.Reset(core.PeriodYear), enthook.Fiscal(time.April),
			enthook.Format("{prefix}-{yy}/{yy+1}-{n}")),
	}
}

// Indexes of Quote.
func (Quote) Indexes() []ent.Index { return []ent.Index{index.Fields("tenant", "number").Unique()} }

// Permit has a privacy policy, which denies the tenant -1.
type Permit struct{ ent.Schema }

// Mixin of Permit.
func (Permit) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("permit")} }

// Fields of Permit.
func (Permit) Fields() []ent.Field {
	return []ent.Field{field.Int64("tenant"), enthook.GaplessField("number", "permit_no", enthook.Per("tenant"))}
}

// Indexes of Permit.
func (Permit) Indexes() []ent.Index { return []ent.Index{index.Fields("tenant", "number").Unique()} }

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
			enthook.At("paid_at"), enthook.Zone("Europe/Warsaw"), enthook.Format("{yyyy}/{n}")),
		enthook.SegmentField("line", "receipt_line", enthook.Per("tenant")),
	}
}

// Indexes of Receipt.
func (Receipt) Indexes() []ent.Index {
	return []ent.Index{index.Fields("tenant", "number").Unique(), index.Fields("tenant", "line").Unique()}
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

// Entry has a UUID, and times in columns that keep no zone. Its required fields are filled only at the INSERT.
type Entry struct{ ent.Schema }

// Fields of Entry.
func (Entry) Fields() []ent.Field {
	date := map[string]string{dialect.MySQL: "date", dialect.Postgres: "date", dialect.SQLite: "date"}
	return []ent.Field{
		field.UUID("id", uuid.UUID{}).Default(uuid.New),
		field.Time("booked_on").SchemaType(date),
		field.Time("posted_at").SchemaType(map[string]string{dialect.Postgres: "timestamp"}).Optional(),
		field.String("folio").NotEmpty().Unique().
			StructTag(`idgen:"gapless,biz=folio,reset=year,at=booked_on,zone=America/New_York,format={yyyy}-{n}"`),
		enthook.SegmentField("batch", "batch", enthook.Deferred(), enthook.Unique(), enthook.Reset(core.PeriodDay),
			enthook.At("posted_at"), enthook.Zone("Europe/Berlin"), enthook.Format("{yyyyMMdd}-{n}")),
	}
}

// Tab has a zone, a period and a pattern of its tenant's choosing.
type Tab struct{ ent.Schema }

// Fields of Tab.
func (Tab) Fields() []ent.Field {
	return []ent.Field{
		field.String("slug").Unique(),
		field.Int64("tenant"),
		field.String("zone"),
		field.String("period"),
		field.Int("fiscal").Default(0),
		field.String("pattern"),
		field.Time("issued_at").Optional().Nillable(),
		enthook.GaplessField("seq", "tab", enthook.Deferred(), enthook.Per("tenant"), enthook.At("issued_at"),
			enthook.ZoneFrom("zone"), enthook.ResetFrom("period"), enthook.FiscalFrom("fiscal")),
		enthook.TextField("number", "seq", enthook.Deferred(), enthook.FormatFrom("pattern")),
	}
}

// Indexes of Tab.
func (Tab) Indexes() []ent.Index { return []ent.Index{index.Fields("tenant", "number").Unique()} }
