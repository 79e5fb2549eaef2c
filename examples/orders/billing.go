package main

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
)

// billing is the service as one request of one tenant sees it.
type billing struct {
	db     *gorm.DB
	ids    *gormplugin.Plugin
	tenant Tenant
}

// newDocument has the tenant's settings of today.
func (b billing) newDocument(cents int64) Document {
	return Document{Tenant: b.tenant.Name, Numbering: b.tenant.Numbering, Cents: cents}
}

// setNumbering changes the tenant's settings, if they are valid, and shows what its numbers will look like.
func (b billing) setNumbering(r *http.Request) (any, error) {
	var n Numbering
	if err := decode(r, &n); err != nil {
		return nil, err
	}
	sample, err := core.SampleNumber(core.Settings{Zone: n.Zone, Reset: n.Reset, Pattern: n.Pattern}, time.Now())
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return map[string]string{"sample": sample}, b.db.Save(&Tenant{b.tenant.Name, n}).Error
}

// draft stores an invoice with no number.
func (b billing) draft(r *http.Request) (any, error) {
	var wanted struct {
		Customer string
		Cents    int64
	}
	if err := decode(r, &wanted); err != nil {
		return nil, err
	}
	if wanted.Customer == "" || wanted.Cents < 1 {
		return nil, fmt.Errorf("%w: an invoice needs a customer, and cents of 1 or more", errBadRequest)
	}
	invoice := &Invoice{Document: b.newDocument(wanted.Cents), Customer: wanted.Customer}
	return invoice, b.db.Create(invoice).Error
}

// preview shows the number that the next document would get, and uses none.
func (b billing) preview(*http.Request) (any, error) {
	next, err := b.ids.Peek(b.db, &Invoice{Document: b.newDocument(0)}, "Seq")
	return map[string]string{"next": next}, err
}

// issue gives a draft its number and its date. A double click issues it once, and sends one event.
func (b billing) issue(r *http.Request) (any, error) {
	invoice, err := b.invoiceOf(r)
	if err != nil {
		return nil, err
	}
	err = b.transaction(func(tx *gorm.DB) error {
		// Only the call that finds the invoice with no number gets past this condition.
		if err := b.ids.Assign(tx.Where("seq IS NULL"), invoice, "Seq"); err != nil {
			return err
		}
		return tx.Create(&Event{Tenant: b.tenant.Name, Kind: "invoice", Number: *invoice.Number}).Error
	})
	if errors.Is(err, gorm.ErrRecordNotFound) {
		return b.invoiceOf(r)
	}
	return invoice, err
}

// credit cancels an issued invoice by a credit note, which takes the next number of the same series.
func (b billing) credit(r *http.Request) (any, error) {
	invoice, err := b.invoiceOf(r)
	if err != nil {
		return nil, err
	}
	if invoice.Number == nil {
		return nil, fmt.Errorf("%w: a draft needs no credit note", errBadRequest)
	}
	err = b.transaction(func(tx *gorm.DB) error {
		note := &CreditNote{Document: b.newDocument(-invoice.Cents), InvoiceID: invoice.ID}
		if created := tx.Clauses(clause.OnConflict{DoNothing: true}).Create(note); created.RowsAffected == 0 {
			return created.Error // with no error, the invoice has its credit note already
		}
		if err := b.ids.Assign(tx, note, "Seq"); err != nil {
			return err
		}
		return tx.Create(&Event{Tenant: b.tenant.Name, Kind: "credit note", Number: *note.Number}).Error
	})
	if err != nil {
		return nil, err
	}
	note := &CreditNote{}
	return note, b.db.Take(note, "invoice_id = ?", invoice.ID).Error
}

// transaction runs work a second time if its text was taken. That can happen once after a tenant has gone back to an
// earlier reset, whose counter then has to catch up.
func (b billing) transaction(work func(tx *gorm.DB) error) error {
	if err := b.db.Transaction(work); !errors.Is(err, core.ErrIDTaken) {
		return err
	}
	return b.db.Transaction(work)
}

func (b billing) invoiceOf(r *http.Request) (*Invoice, error) {
	id, err := core.ParseID(r.PathValue("id"))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	invoice := &Invoice{}
	return invoice, b.db.Take(invoice, "id = ? AND tenant = ?", id, b.tenant.Name).Error
}

// find looks an invoice up by its number. One in today's pattern may be typed loosely, as in "#nz 2027 1".
func (b billing) find(r *http.Request) (any, error) {
	typed := r.URL.Query().Get("number")
	numbers := []string{typed}
	if stored, err := (core.Tag{Pattern: b.tenant.Pattern}).Canonical(typed); err == nil {
		numbers = append(numbers, stored)
	}
	invoice := &Invoice{}
	return invoice, b.db.Take(invoice, "number IN ? AND tenant = ?", numbers, b.tenant.Name).Error
}

// outbox lists the tenant's events.
func (b billing) outbox(*http.Request) (any, error) {
	var events []Event
	err := b.db.Order("id").Find(&events, "tenant = ?", b.tenant.Name).Error
	return events, err
}

// audit shows whether any of the tenant's numbers is missing or repeated. The credit notes count too.
func (b billing) audit(*http.Request) (any, error) {
	audit, err := b.ids.Audit(b.db.Where("tenant = ?", b.tenant.Name), &Invoice{}, "Seq")
	return map[string]any{"ok": audit.OK(), "report": audit.String()}, err
}
