package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
)

// SalesInvoice has two deferred numbers in one scope. In package modeltest it shares its table with a GORM model.
type SalesInvoice struct{ ent.Schema }

// Mixin of SalesInvoice.
func (SalesInvoice) Mixin() []ent.Mixin { return []ent.Mixin{enthook.Segment("invoice_key")} }

// Fields of SalesInvoice.
func (SalesInvoice) Fields() []ent.Field {
	return []ent.Field{
		field.Int64("tenant_id"),
		field.String("kind"),
		field.String("note").Default(""),
		field.Time("issued_at").Optional().Nillable(),
		enthook.GaplessField("number", "document", enthook.Deferred(), enthook.Per("tenant_id"), enthook.At("issued_at"),
			enthook.Zone("UTC"), enthook.Reset(core.PeriodYear), enthook.Format("{kind}/{yyyy}/{n}")),
		enthook.GaplessField("label", "label", enthook.Deferred(), enthook.Per("tenant_id")),
	}
}

// Indexes of SalesInvoice.
func (SalesInvoice) Indexes() []ent.Index {
	return []ent.Index{index.Fields("tenant_id", "number").Unique(), index.Fields("tenant_id", "label").Unique()}
}
