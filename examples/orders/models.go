package main

import (
	"time"

	"github.com/idgen/idgen/core"
)

// Tenant is a customer of the service, who chooses how its documents are numbered.
type Tenant struct {
	Name string `gorm:"primaryKey"`
	Numbering
}

// Numbering is a tenant's choice. Each document has a copy, so a later change leaves older documents as they were.
type Numbering struct {
	Zone    string      `json:"zone"`
	Reset   core.Period `json:"reset"`
	Pattern string      `json:"pattern"`
}

// firstTenants are those of a new database.
func firstTenants() []Tenant {
	return []Tenant{
		{"ACME", Numbering{Zone: "Pacific/Auckland", Reset: core.PeriodYear, Pattern: "NZ-{yyyy}-{n:4}"}},
		{"BOLT", Numbering{Zone: "America/New_York", Reset: core.PeriodMonth, Pattern: "{yy}{MM}/{n:3}"}},
	}
}

// Document is what invoices and credit notes have in common. Its tag names a biz, so both draw from one series, in
// which no number is missing. Its id is a snowflake, which core.ID writes to JSON as a string.
type Document struct {
	ID        core.ID `json:"id" idgen:"snowflake"`
	Tenant    string  `json:"tenant" gorm:"uniqueIndex:,composite:number"`
	Numbering `json:"-"`
	Cents     int64      `json:"cents"`
	Date      *time.Time `json:"date"`
	Seq       *int64     `json:"-" idgen:"gapless,deferred,biz=document,per=Tenant,at=Date,zone=@Zone,reset=@Reset"`
	Number    *string    `json:"number" idgen:"text,of=Seq,format=@Pattern" gorm:"uniqueIndex:,composite:number"`
}

// Invoice starts as a draft, which has no date and no number.
type Invoice struct {
	Document
	Customer string `json:"customer"`
}

// CreditNote cancels an invoice. An invoice can have only one.
type CreditNote struct {
	Document
	InvoiceID core.ID `json:"invoice" gorm:"uniqueIndex"`
}

// Event is a row of the outbox. It is committed with its document, and another process would send it on.
type Event struct {
	ID     int64  `json:"id" idgen:"segment"`
	Tenant string `json:"-"`
	Kind   string `json:"kind"`
	Number string `json:"number"`
}
