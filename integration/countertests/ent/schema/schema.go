// Package schema has an entity for each kind of counter. The tags are written by hand, so that the numbers can be
// updated, and so that the generated structs can be GORM's models too.
package schema

import (
	"entgo.io/ent"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
)

// document returns the fields that every entity has.
func document(keyTag, numberTag, refTags string) []ent.Field {
	return []ent.Field{
		field.Int64("id").StructTag(`idgen:"` + keyTag + `"`),
		field.String("ref").StructTag(refTags),
		field.String("tenant"),
		field.String("note"),
		field.String("number").StructTag(`idgen:"` + numberTag + `"`),
	}
}

const (
	orderNumber       = "segment,biz=order_no,prefix=ORD-,width=8"
	uniqueRef         = `gorm:"uniqueIndex"`
	uniqueWhileUnpaid = `gorm:"uniqueIndex:,where:note <> 'paid'"`
)

// Order is the README's model.
type Order struct{ ent.Schema }

// Fields of Order.
func (Order) Fields() []ent.Field { return document("segment", orderNumber, uniqueRef) }

// Indexes of Order.
func (Order) Indexes() []ent.Index { return []ent.Index{index.Fields("number").Unique()} }

// Refund shares the counter of Order's number.
type Refund struct{ ent.Schema }

// Fields of Refund.
func (Refund) Fields() []ent.Field { return document("segment", orderNumber, "") }

// Indexes of Refund.
func (Refund) Indexes() []ent.Index { return []ent.Index{index.Fields("number").Unique()} }

// Voucher says where its counters start.
type Voucher struct{ ent.Schema }

// Fields of Voucher.
func (Voucher) Fields() []ent.Field {
	return document("segment,start=1000", "segment,biz=voucher_no,prefix=V-,start=1000", "")
}

// Indexes of Voucher.
func (Voucher) Indexes() []ent.Index { return []ent.Index{index.Fields("number").Unique()} }

// Docket has a number that follows the digits of its year with no sign between them.
type Docket struct{ ent.Schema }

// Fields of Docket.
func (Docket) Fields() []ent.Field {
	const number = "segment,biz=docket_no,reset=year,at=IssuedAt,zone=UTC,format={yy}{n},width=4"
	return append(document("segment", number, ""), field.Time("issued_at").Optional().Nillable())
}

// Indexes of Docket.
func (Docket) Indexes() []ent.Index { return []ent.Index{index.Fields("number").Unique()} }

// Delivery has a segment counter for each tenant.
type Delivery struct{ ent.Schema }

// Fields of Delivery.
func (Delivery) Fields() []ent.Field {
	return document("segment", "segment,biz=delivery_no,per=Tenant,prefix=D-", "")
}

// Indexes of Delivery.
func (Delivery) Indexes() []ent.Index { return []ent.Index{index.Fields("tenant", "number").Unique()} }

// Coupon has a scrambled number.
type Coupon struct{ ent.Schema }

// Fields of Coupon.
func (Coupon) Fields() []ent.Field {
	return document("segment", "segment,biz=coupon_no,scramble=7", "")
}

// Indexes of Coupon.
func (Coupon) Indexes() []ent.Index { return []ent.Index{index.Fields("number").Unique()} }

// Receipt has one gapless counter.
type Receipt struct{ ent.Schema }

// Fields of Receipt.
func (Receipt) Fields() []ent.Field {
	return document("segment", "gapless,biz=receipt_no,prefix=R-", "")
}

// Indexes of Receipt.
func (Receipt) Indexes() []ent.Index { return []ent.Index{index.Fields("number").Unique()} }

// Invoice has a gapless counter for each tenant.
type Invoice struct{ ent.Schema }

// Fields of Invoice.
func (Invoice) Fields() []ent.Field {
	return document("segment", "gapless,biz=invoice_no,per=Tenant,prefix=INV-,width=4", uniqueWhileUnpaid)
}

// Indexes of Invoice.
func (Invoice) Indexes() []ent.Index { return []ent.Index{index.Fields("tenant", "number").Unique()} }

// Draft gets its gapless number, and its time, when it is issued.
type Draft struct{ ent.Schema }

// Fields of Draft.
func (Draft) Fields() []ent.Field {
	const number = "gapless,deferred,biz=draft_no,per=Tenant,at=IssuedAt,zone=UTC,format=DR-{n}-{yyyy},width=4"
	fields := document("segment", number, uniqueRef)
	fields[len(fields)-1] = field.String("number").Optional().Nillable().StructTag(`idgen:"` + number + `"`)
	return append(fields, field.Time("issued_at").Optional().Nillable())
}

// Indexes of Draft.
func (Draft) Indexes() []ent.Index { return []ent.Index{index.Fields("tenant", "number").Unique()} }
