package modeltest

import (
	"cmp"
	"errors"
	"slices"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/schema"
)

func (w *billingWorld) actions() map[string]func(clerk) {
	return map[string]func(clerk){
		"draft":             w.createDraft,
		"refund":            w.createRefund,
		"issue":             w.issue,
		"save":              w.save,
		"reassign":          w.reassign,
		"reassign a refund": w.reassignRefund,
		"run again":         w.runAgain,
		"race":              w.moveWhileIssuing,
	}
}

func (w *billingWorld) createDraft(c clerk) {
	invoice := Invoice{TenantID: w.tenant(), Kind: "I"}
	require.NoError(w, c.Create(&invoice).Error)
	w.invoices[invoice.ID] = document{tenant: invoice.TenantID, id: invoice.ID}
}

// newRefund has an id that other tenants' refunds have too.
func (w *billingWorld) newRefund() *Refund {
	refund := &Refund{TenantID: w.tenant(), ID: 1, Kind: "R"}
	for _, d := range w.refunds {
		if d.tenant == refund.TenantID {
			refund.ID++
		}
	}
	return refund
}

func (w *billingWorld) expectRefund(r *Refund) {
	d := document{tenant: r.TenantID, id: r.ID, year: w.thisYear()}
	d.number = w.nextNumber("R", d.tenant, d.year)
	w.refunds = append(w.refunds, d)
	require.Equal(w, d, r.document(), "the struct")
}

func (w *billingWorld) createRefund(c clerk) {
	refund := w.newRefund()
	require.NoError(w, w.inAnyPlace(c, func(db *gorm.DB) error { return db.Create(refund).Error }))
	w.expectRefund(refund)
}

func (w *billingWorld) issue(c clerk) {
	field, invoices := w.field(), make([]*Invoice, 1+w.random.IntN(3))
	for i := range invoices {
		invoices[i] = w.load(c, w.someID())
	}
	require.NoError(w, w.inAnyPlace(c, func(db *gorm.DB) error { return c.ids.Assign(db, invoices, field) }))
	for _, invoice := range invoices {
		w.expectAssigned(invoice.ID, field)
		require.Equal(w, w.invoices[invoice.ID], invoice.document(), "the struct")
	}
}

// write returns one of the ways to store an invoice.
func (w *billingWorld) write(invoice *Invoice) func(*gorm.DB) error {
	if w.oneIn(2) {
		return func(db *gorm.DB) error { return db.Save([]*Invoice{invoice}).Error }
	}
	return func(db *gorm.DB) error { return db.Save(invoice).Error }
}

// save may take an invoice to another tenant, where only one with no number can go.
func (w *billingWorld) save(c clerk) {
	invoice := w.load(c, w.someID())
	invoice.TenantID, invoice.Note = w.tenant(), w.note()
	w.expectSaved(invoice, w.inAnyPlace(c, w.write(invoice)))
}

func (w *billingWorld) expectSaved(invoice *Invoice, err error) {
	d := w.invoices[invoice.ID]
	if d.isPinned() && d.tenant != invoice.TenantID {
		require.ErrorIs(w, err, core.ErrNumberChange)
		return
	}
	require.NoError(w, err)
	d.tenant, d.note = invoice.TenantID, invoice.Note
	w.invoices[d.id] = d
}

func (d document) isPinned() bool { return d.number != "" || d.label != 0 }

func (w *billingWorld) reassign(c clerk) {
	invoice, fields, both := &Invoice{ID: w.someID(), TenantID: w.tenant()}, "Number", w.oneIn(3)
	if both {
		fields += "+Label"
	}
	err := w.inAnyPlace(c, func(db *gorm.DB) error { return c.ids.Reassign(db, invoice, fields) })
	w.expectReassigned(invoice, both, err)
}

// expectReassigned is for a move with a new number, and with both also a new label.
func (w *billingWorld) expectReassigned(invoice *Invoice, both bool, err error) {
	d := w.invoices[invoice.ID]
	moves := d.tenant != invoice.TenantID
	if moves && d.label != 0 && !both {
		require.ErrorIs(w, err, core.ErrNumberChange)
		return
	}
	require.NoError(w, err)
	if d.tenant = invoice.TenantID; moves || d.number == "" {
		d.year = cmp.Or(d.year, w.thisYear())
		d.number = w.nextNumber("I", d.tenant, d.year)
	}
	if both && (moves || d.label == 0) {
		d.label = w.nextLabel(d.tenant)
	}
	w.invoices[d.id] = d
}

// reassignRefund gives a refund another tenant, and so the key of that tenant's refund.
func (w *billingWorld) reassignRefund(c clerk) {
	require.ErrorIs(w, c.ids.Reassign(c.DB, &Refund{TenantID: w.tenant(), ID: 1}, "Number"), core.ErrUnsupported)
}

var errConflict = errors.New("the transaction has lost a conflict")

// runAgain rolls a transaction back, lets a rival take its numbers, and runs the same function on the same structs.
func (w *billingWorld) runAgain(c clerk) {
	invoice, isNew := w.load(c, w.someID()), w.oneIn(3)
	if isNew {
		invoice = &Invoice{TenantID: w.tenant(), Kind: "I"}
	}
	write, refund, note, field := w.write(invoice), w.newRefund(), w.note(), w.field()
	if isNew && w.oneIn(2) {
		write = func(db *gorm.DB) error { return db.Create(invoice).Error }
	}
	work := func(tx *gorm.DB) error {
		invoice.Note = note
		return cmp.Or(write(tx), c.ids.Assign(tx, invoice, field), tx.Create(refund).Error)
	}
	for range 1 + w.random.IntN(2) {
		require.ErrorIs(w, c.Transaction(func(tx *gorm.DB) error { return cmp.Or(work(tx), errConflict) }), errConflict)
		w.interfere(field)
	}
	require.NoError(w, c.Transaction(work))
	d := w.invoices[invoice.ID]
	d.id, d.tenant, d.note = invoice.ID, invoice.TenantID, note
	w.invoices[d.id] = d
	w.expectAssigned(d.id, field)
	w.expectRefund(refund)
	require.Equal(w, w.invoices[d.id], invoice.document(), "the struct")
}

// interfere has a rival take a number that was rolled back, and may end the year.
func (w *billingWorld) interfere(field string) {
	rival, id := w.clerks[w.random.IntN(len(w.clerks))], w.someID()
	require.NoError(w, rival.ids.Assign(rival.DB, &Invoice{ID: id}, field))
	if w.expectAssigned(id, field); w.oneIn(8) {
		w.year.Add(1)
	}
}

// Pick lists the invoices that a bulk update is for.
type Pick struct {
	InvoiceID int64 `gorm:"primaryKey;autoIncrement:false"`
}

// bulkMove returns an update that takes some of the picked invoices to a tenant, and which those are.
func (w *billingWorld) bulkMove(picked []int64, tenant int64) (move func(*gorm.DB) *gorm.DB, moved []int64) {
	const joined = "picks.invoice_id = sales_invoices.id"
	mysql := w.database.Dialect == schema.MySQL
	switch way := w.random.IntN(3); {
	case way == 0:
		return func(db *gorm.DB) *gorm.DB {
			return db.Where("id IN (SELECT invoice_id FROM picks)").Update("tenant_id", tenant)
		}, picked
	case way == 1 && mysql:
		limit := 1 + w.random.IntN(len(picked))
		return func(db *gorm.DB) *gorm.DB {
			return db.Where("id IN ?", picked).Order("id").Limit(limit).Update("tenant_id", tenant)
		}, picked[:limit]
	case mysql:
		return func(db *gorm.DB) *gorm.DB {
			return db.Table("sales_invoices JOIN picks").Where(joined).Update("tenant_id", tenant)
		}, picked
	}
	return func(db *gorm.DB) *gorm.DB {
		return db.Clauses(clause.From{Tables: []clause.Table{{Name: "picks"}}}).Where(joined).Update("tenant_id", tenant)
	}, picked
}

// race is a bulk update that takes some of the picked invoices to a tenant, while another process issues one of them.
type race struct {
	picked         []int64
	issued, tenant int64
}

func (w *billingWorld) newRace() race {
	issued := w.someID()
	return race{slices.Compact(slices.Sorted(slices.Values([]int64{issued, w.someID(), w.someID()}))), issued, w.tenant()}
}

// readsFirst tells whether a race's transaction reads before the picks are made, so that they are newer than its
// snapshot. On SQLite it could not write after that.
func (w *billingWorld) readsFirst() bool { return w.database.Dialect != schema.SQLite }

func (w *billingWorld) moveWhileIssuing(c clerk) {
	r, tx := w.newRace(), c.Begin()
	defer tx.Rollback()
	if w.readsFirst() {
		require.NoError(w, tx.Find(&[]Pick{}).Error)
	}
	move, moved := w.bulkMove(r.picked, r.tenant)
	w.runRace(r, moved, func() error {
		defer tx.Rollback()
		if err := move(tx.Model(&Invoice{})).Error; err != nil {
			return err
		}
		return tx.Commit().Error
	})
}

// runRace accepts either order. move writes the moved invoices, and ends its transaction.
func (w *billingWorld) runRace(r race, moved []int64, move func() error) {
	rival, issued, tenant := w.clerks[1], r.issued, r.tenant
	require.NoError(w, rival.Exec("DELETE FROM picks").Error)
	for _, id := range r.picked {
		require.NoError(w, rival.Create(&Pick{id}).Error)
	}
	assigned := make(chan error, 1)
	assign := func() { assigned <- rival.ids.Assign(rival.DB, &Invoice{ID: issued}, "Number") }
	if w.oneIn(3) {
		assign()
	} else {
		go assign()
	}
	err := move()
	require.NoError(w, <-assigned)

	isRefused := func() bool {
		return slices.ContainsFunc(moved, func(id int64) bool {
			return w.invoices[id].isPinned() && w.invoices[id].tenant != tenant
		})
	}
	if err != nil {
		require.ErrorIs(w, err, core.ErrNumberChange)
		w.expectAssigned(issued, "Number")
		require.True(w, isRefused(), "no numbered row was to move: %v", err)
		return
	}
	require.False(w, isRefused(), "a numbered row has moved")
	for _, id := range moved {
		d := w.invoices[id]
		d.tenant = tenant
		w.invoices[id] = d
	}
	w.expectAssigned(issued, "Number") // if it had come first, its number would be the old tenant's
}
