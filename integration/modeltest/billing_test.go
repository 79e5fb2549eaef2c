package modeltest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
)

// Invoice has two numbers in one scope. It shares the series of the first with Refund.
type Invoice struct {
	ID       int64   `idgen:"segment,biz=invoice_key"`
	TenantID int64   `gorm:"uniqueIndex:invoice_number;uniqueIndex:invoice_label"`
	Number   *string `gorm:"size:32;uniqueIndex:invoice_number"`
	Label    *int64  `gorm:"uniqueIndex:invoice_label" idgen:"gapless,deferred,biz=label,per=TenantID"`
	Kind     string  `gorm:"size:1"`
	IssuedAt *time.Time
	Note     string `gorm:"size:16"`
}

func (Invoice) TableName() string { return "sales_invoices" }

// Refund has its scope in its key, and gets its number when it is created.
type Refund struct {
	TenantID int64  `gorm:"primaryKey;autoIncrement:false;uniqueIndex:refund_number"`
	ID       int64  `gorm:"primaryKey;autoIncrement:false"`
	Number   string `gorm:"size:32;uniqueIndex:refund_number"`
	Kind     string `gorm:"size:1"`
	IssuedAt time.Time
}

const documentTag = "gapless,biz=document,per=TenantID,reset=year,at=IssuedAt,zone=UTC,format={Kind}/{yyyy}/{n}"

// Offer has no tag. Its hooks run what their context brings.
type Offer struct {
	ID   int64 `gorm:"autoIncrement:false"`
	Note string
}

type hookKey string

func runHook(tx *gorm.DB, name hookKey) error {
	if run, ok := tx.Statement.Context.Value(name).(func(*gorm.DB) error); ok {
		return run(tx)
	}
	return nil
}

func (*Offer) BeforeUpdate(tx *gorm.DB) error { return runHook(tx, "BeforeUpdate") }
func (*Offer) AfterUpdate(tx *gorm.DB) error  { return runHook(tx, "AfterUpdate") }

// clerk is a running copy of the billing service.
type clerk struct {
	*gorm.DB
	ids *gormplugin.Plugin
}

// document is what is compared of an Invoice or a Refund. Zero stands for NULL.
type document struct {
	tenant, id, label int64
	number, note      string
	year              int
}

// books are what the tables and the counters should hold. Every number is predicted.
type books struct {
	invoices map[int64]document
	refunds  []document
	last     map[string]int64
}

// billingWorld is several processes, their tables, and the books.
type billingWorld struct {
	*testing.T
	books
	random   *rand.Rand
	database dbtest.Database
	clerks   []clerk
	// ent is one more process, which issues the same invoices.
	ent   *shapes.Client
	year  atomic.Int64
	notes int
}

const billingTenants = 3

func TestEveryNumberOfABillingServiceIsThePredictedOne(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) { newBillingWorld(t, d, seed).run() })
		})
	}
}

func newBillingWorld(t *testing.T, d dbtest.Database, seed uint64) *billingWorld {
	w := &billingWorld{
		T: t, random: rand.New(rand.NewPCG(seed, 2)), database: d,
		books: books{invoices: map[int64]document{}, last: map[string]int64{}},
	}
	w.year.Store(2027)
	now := func() time.Time { return time.Date(int(w.year.Load()), 6, 1, 12, 0, 0, 0, time.UTC) }
	config := core.Config{Now: now, WaitTimeout: time.Minute}
	for range 2 {
		db, err := gorm.Open(d.Dialector(d.Open(t)), &gorm.Config{Logger: logger.Discard})
		require.NoError(t, err)
		ids := gormplugin.New(gormplugin.Config{Core: config})
		require.NoError(t, db.Use(ids))
		t.Cleanup(func() { require.NoError(t, ids.Close()) })
		require.NoError(t, ids.Register(&Invoice{}, "Number", documentTag+",deferred"))
		require.NoError(t, ids.Register(&Refund{}, "Number", documentTag))
		require.NoError(t, ids.Prepare(t.Context(), &Invoice{}, &Refund{}))
		w.clerks = append(w.clerks, clerk{db, ids})
	}
	require.NoError(t, w.clerks[0].AutoMigrate(&Invoice{}, &Refund{}, &Offer{}, &Pick{}))
	require.NoError(t, w.clerks[0].Create(&Offer{ID: 1}).Error)
	w.startEnt(config)
	return w
}

func (w *billingWorld) run() {
	actions := w.actions()
	for name, action := range w.entActions() {
		actions["ent: "+name] = func(clerk) { action() }
	}
	names := slices.Sorted(maps.Keys(actions))
	for range 4 {
		w.createDraft(w.clerks[0])
	}
	for step := range *steps {
		name, who := names[w.random.IntN(len(names))], w.random.IntN(len(w.clerks))
		w.Logf("step %d: process %d: %s", step, who, name)
		actions[name](w.clerks[who])
		w.check()
	}
	// A counter that is ahead or behind shows in its next number.
	for tenant := range int64(billingTenants) {
		next, err := w.clerks[0].ids.Peek(w.clerks[0].DB, &Refund{TenantID: tenant + 1, Kind: "R"}, "Number")
		require.NoError(w, err)
		require.Equal(w, w.nextNumber("R", tenant+1, w.thisYear()), next)
	}
}

func (w *billingWorld) check() {
	var invoices []Invoice
	var refunds []Refund
	require.NoError(w, w.clerks[0].Find(&invoices).Error)
	require.NoError(w, w.clerks[0].Find(&refunds).Error)
	stored, storedRefunds := map[int64]document{}, []document{}
	for _, i := range invoices {
		stored[i.ID] = i.document()
	}
	for _, r := range refunds {
		storedRefunds = append(storedRefunds, r.document())
	}
	require.Equal(w, w.invoices, stored)
	require.ElementsMatch(w, w.refunds, storedRefunds)
}

func (i Invoice) document() document {
	d := document{tenant: i.TenantID, id: i.ID, note: i.Note}
	d.number, d.label = *cmp.Or(i.Number, new(string)), *cmp.Or(i.Label, new(int64))
	if i.IssuedAt != nil {
		d.year = i.IssuedAt.UTC().Year()
	}
	return d
}

func (r Refund) document() document {
	return document{tenant: r.TenantID, id: r.ID, number: r.Number, year: r.IssuedAt.UTC().Year()}
}

func (w *billingWorld) thisYear() int { return int(w.year.Load()) }

func (b *books) nextNumber(kind string, tenant int64, year int) string {
	counter := fmt.Sprint("document ", tenant, " ", year)
	b.last[counter]++
	return fmt.Sprintf("%s/%d/%d", kind, year, b.last[counter])
}

func (b *books) nextLabel(tenant int64) int64 {
	counter := fmt.Sprint("label ", tenant)
	b.last[counter]++
	return b.last[counter]
}

// expectAssigned enters into the books what Assign does to a field of an invoice.
func (w *billingWorld) expectAssigned(id int64, field string) {
	d := w.invoices[id]
	switch {
	case field == "Number" && d.number == "":
		d.year = w.thisYear()
		d.number = w.nextNumber("I", d.tenant, d.year)
	case field == "Label" && d.label == 0:
		d.label = w.nextLabel(d.tenant)
	}
	w.invoices[id] = d
}

func (w *billingWorld) ids() []int64 { return slices.Sorted(maps.Keys(w.invoices)) }

// someID prefers a draft.
func (w *billingWorld) someID() int64 {
	ids := w.ids()
	w.random.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	if at := slices.IndexFunc(ids, func(id int64) bool { return w.invoices[id].number == "" }); at >= 0 && !w.oneIn(3) {
		return ids[at]
	}
	return ids[0]
}

func (w *billingWorld) load(c clerk, id int64) *Invoice {
	var invoice Invoice
	require.NoError(w, c.Take(&invoice, id).Error)
	return &invoice
}

// inAnyPlace runs work by itself, in a transaction, or in a hook of another model.
func (w *billingWorld) inAnyPlace(c clerk, work func(*gorm.DB) error) error {
	place := []hookKey{"", "transaction", "BeforeUpdate", "AfterUpdate"}[w.random.IntN(4)]
	w.Logf("  in %q", place)
	switch place {
	case "":
		return work(c.DB)
	case "transaction":
		return c.Transaction(work)
	}
	return c.WithContext(context.WithValue(w.Context(), place, work)).Model(&Offer{ID: 1}).Update("note", w.note()).Error
}

func (w *billingWorld) tenant() int64 { return 1 + w.random.Int64N(billingTenants) }

func (w *billingWorld) field() string { return []string{"Number", "Number", "Label"}[w.random.IntN(3)] }

func (w *billingWorld) note() string {
	w.notes++
	return fmt.Sprint("note ", w.notes)
}

func (w *billingWorld) oneIn(n int) bool { return w.random.IntN(n) == 0 }
