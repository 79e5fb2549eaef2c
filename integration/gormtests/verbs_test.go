package gormtests

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/plugin/dbresolver"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

type Invoice struct {
	ID        int64  `idgen:"segment,biz=invoice_key"`
	TenantID  int64  `gorm:"uniqueIndex:invoice_number"`
	Prefix    string `gorm:"size:8;default:INV"`
	IssuedAt  *time.Time
	Number    *string `gorm:"<-:create;size:32;uniqueIndex:invoice_number"`
	Note      string
	DeletedAt gorm.DeletedAt
}

const invoiceTag = "gapless,deferred,per=TenantID,reset=year,at=IssuedAt,zone=UTC,format={Prefix}-{yyyy}-{n},width=3"

var issueDay = time.Date(2027, 3, 9, 12, 0, 0, 0, time.UTC)

// withInvoices runs test on a table of invoices, with a clock that starts on issueDay.
func withInvoices(t *testing.T, engines []dbtest.Engine, test func(t *testing.T, a *app)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, engines, func(t *testing.T, d dbtest.Database) {
		opts := options{gorm: gorm.Config{PrepareStmt: true, TranslateError: true}}
		opts.plugin.Core.Now = func() time.Time { return issueDay.Add(time.Since(testsBegan)) }
		a := newApp(t, d, &opts)
		require.NoError(t, a.ids.Register(&Invoice{}, "Number", invoiceTag))
		require.NoError(t, a.AutoMigrate(&Invoice{}))
		test(t, a)
	})
}

var testsBegan = time.Now()

func (a *app) drafts(t *testing.T, tenants ...int64) []Invoice {
	t.Helper()
	drafts := make([]Invoice, len(tenants))
	for i, tenant := range tenants {
		drafts[i].TenantID = tenant
	}
	ok(t, a.Create(drafts))
	return drafts
}

func (a *app) invoiceNumbers(t *testing.T) []string {
	t.Helper()
	return a.texts(t, "SELECT COALESCE(number, 'draft') FROM invoices ORDER BY id")
}

func (a *app) peek(t *testing.T, like any) string {
	t.Helper()
	text, err := a.ids.Peek(a.DB, like, "Number")
	require.NoError(t, err)
	return text
}

func TestADraftIsIssued(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		a.pool.SetMaxOpenConns(1)
		empty := ""
		draft := Invoice{TenantID: 1, Prefix: "ACME", Number: &empty}
		ok(t, a.Create(&draft))
		assert.Nil(t, draft.Number)
		assert.Nil(t, draft.IssuedAt)
		draft.TenantID = 2 // a draft may move
		ok(t, a.Save(&draft))
		ok(t, a.Save([]Invoice{draft, {TenantID: 2}}))
		assert.Equal(t, []string{"draft", "draft"}, a.invoiceNumbers(t))
		assert.Equal(t, "ACME-2027-001", a.peek(t, &draft))
		assert.Equal(t, "INV-2027-001", a.peek(t, Invoice{TenantID: 2}), "with the field's default")

		stale := draft
		require.NoError(t, a.ids.Assign(a.DB, &draft, "Number"))
		assert.Equal(t, "ACME-2027-001", *draft.Number)
		var stored Invoice
		ok(t, a.Take(&stored, draft.ID))
		assert.WithinDuration(t, issueDay, *draft.IssuedAt, time.Hour)
		assert.True(t, draft.IssuedAt.Equal(*stored.IssuedAt))

		// A copy that was loaded as a draft neither erases the number nor uses another.
		ok(t, a.Save(&stale))
		ok(t, a.Save([]Invoice{stale}))
		require.NoError(t, a.ids.Assign(a.DB, &stale, " number "))
		assert.Equal(t, draft.Number, stale.Number)
		assert.Equal(t, []string{"ACME-2027-001", "draft"}, a.invoiceNumbers(t))
		assert.Equal(t, "ACME-2027-002", a.peek(t, &draft))

		type Patch struct{ Number, Note string }
		patch := a.Table("invoices").Where("id = ?", draft.ID).Select("*").Session(&gorm.Session{})
		ok(t, patch.Updates(&Patch{Note: "x"}))
		assert.ErrorIs(t, patch.Updates(&Patch{Number: "ACME-2027-009"}).Error, core.ErrNumberChange)
		assert.Equal(t, "ACME-2027-001", a.invoiceNumbers(t)[0])

		draft.TenantID = 3
		assert.ErrorIs(t, a.Save(&draft).Error, core.ErrNumberChange)
	})
}

func TestAssignNumbersASliceInOrder(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		d := a.drafts(t, 1, 2, 1, 1, 1)
		lastYear := issueDay.AddDate(-1, 0, 0)
		ok(t, a.Model(&d[4]).Update("IssuedAt", lastYear))
		require.NoError(t, a.ids.Assign(a.DB, []*Invoice{&d[3], &d[1], &d[3], {ID: d[4].ID}}, "Number"))
		require.NoError(t, a.ids.Assign(a.DB, d, "Number"))
		require.NoError(t, a.ids.Assign(a.DB, &[]Invoice{}, "Number"))
		want := []string{"INV-2027-002", "INV-2027-001", "INV-2027-003", "INV-2027-001", "INV-2026-001"}
		assert.Equal(t, want, a.invoiceNumbers(t))
		for i := range d {
			assert.Equal(t, want[i], *d[i].Number)
		}
	})
}

func TestARollbackTakesAnAssignedNumberBack(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		d := a.drafts(t, 1, 1)
		require.ErrorIs(t, a.Transaction(func(tx *gorm.DB) error {
			require.NoError(t, a.ids.Assign(tx, &d[0], "Number"))
			next, err := a.ids.Peek(tx, &d[1], "Number")
			assert.Equal(t, "INV-2027-002", next)
			return cmp.Or(err, errRejected)
		}), errRejected)
		require.NoError(t, a.Connection(func(conn *gorm.DB) error { return a.ids.Assign(conn, &d[1], "Number") }))
		require.NoError(t, a.ids.Assign(a.DB, &d[0], "Number"), "whatever the struct holds")
		assert.Equal(t, []string{"INV-2027-002", "INV-2027-001"}, a.invoiceNumbers(t))
	})
}

func TestTheSameDraftsAreIssuedAtOnce(t *testing.T) {
	withInvoices(t, dbtest.Shared(), func(t *testing.T, a *app) {
		d := a.drafts(t, 1, 1, 1, 1, 1, 1)
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for _, i := range rand.Perm(len(d)) {
					assert.NoError(t, a.ids.Assign(a.DB, &Invoice{ID: d[i].ID}, "Number"))
				}
			})
		}
		wg.Wait()
		assert.Equal(t,
			[]string{"INV-2027-001", "INV-2027-002", "INV-2027-003", "INV-2027-004", "INV-2027-005", "INV-2027-006"},
			a.texts(t, "SELECT number FROM invoices ORDER BY issued_at, number"), "times rise with numbers")
		assert.Equal(t, "INV-2027-007", a.peek(t, &d[0]))
	})
}

func TestBadInputToAVerbUsesNoNumber(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		d := a.drafts(t, 1, 1)
		ok(t, a.Delete(&d[1]))
		draft, other := d[0], connect(t, a.database, a.pool, &gorm.Config{})
		for _, c := range []struct {
			db    *gorm.DB
			rows  any
			field string
			is    error
			cause string
		}{
			{a.DB, &draft, "Numbr", core.ErrInvalidTag, `no field or column "Numbr"`},
			{a.DB, &draft, "Note", core.ErrInvalidTag, "Invoice.Note: .*no idgen tag"},
			{a.DB, &draft, "ID", core.ErrInvalidTag, "Invoice.ID: .*beside the key"},
			{a.DB, &Product{}, "Number", core.ErrInvalidTag, "no idgen tag"},
			{a.DB, &struct{}{}, "Number", core.ErrInvalidTag, "no field"},
			{a.DB, &Invoice{}, "Number", core.ErrUnknownRow, "no key"},
			{a.DB, []Invoice{draft, {ID: 777}}, "Number", core.ErrUnknownRow, "no row with the key"},
			{a.DB, &d[1], "Number", core.ErrUnknownRow, "no row"},
			{a.Where("tenant_id = ?", 2), &draft, "Number", core.ErrUnknownRow, "no row"},
			{a.DB, &Invoice{ID: draft.ID, TenantID: 2}, "Number", core.ErrInvalidRow, "TenantID"},
			{a.DB, &Invoice{ID: draft.ID, Prefix: "X"}, "Number", core.ErrInvalidRow, "Prefix"},
			{a.DB, draft, "Number", core.ErrUnsupported, "pass a pointer"},
			{a.DB, (*Invoice)(nil), "Number", core.ErrUnsupported, "nil"},
			{a.DB, []*Invoice{&draft, nil}, "Number", core.ErrUnsupported, "nil"},
			{a.DB, nil, "Number", core.ErrInvalidConfig, "model"},
			{a.DB, map[string]any{"id": draft.ID}, "Number", core.ErrInvalidConfig, "model"},
			{a.Session(&gorm.Session{DryRun: true}), &draft, "Number", core.ErrUnsupported, "dry run"},
			{nil, &draft, "Number", core.ErrInvalidConfig, "uses this plugin"},
			{other, &draft, "Number", core.ErrInvalidConfig, "uses this plugin"},
		} {
			err := a.ids.Assign(c.db, c.rows, c.field)
			assert.ErrorIs(t, err, c.is, c.cause)
			assert.Regexp(t, c.cause, err)
		}
		_, err := a.ids.Audit(nil, &draft, "Number")
		assert.ErrorIs(t, err, core.ErrInvalidConfig)
		_, err = a.ids.Peek(a.DB, d, "Number")
		assert.ErrorContains(t, err, "one row")
		assert.Error(t, a.ids.SetNext(a.DB, &draft, "Number", 0))
		assert.Error(t, a.ids.SetNext(a.DB, &draft, "Number", -5))

		require.NoError(t, a.ids.Assign(a.Where("tenant_id = ?", 1), &draft, "Number"))
		require.NoError(t, a.ids.Assign(a.Unscoped(), &d[1], "Number"))
		assert.Equal(t, []string{"INV-2027-001", "INV-2027-002"}, a.invoiceNumbers(t))
	})
}

func TestBadDeferredTags(t *testing.T) {
	type Wrong struct {
		ID     *int64  `idgen:"segment,deferred"`
		Plain  string  `idgen:"gapless,biz=a,deferred" gorm:"size:32;uniqueIndex"`
		Fiscal *string `idgen:"gapless,biz=b,reset=year,fiscal=13"`
	}
	onEngines(t, []dbtest.Engine{dbtest.SQLite}, gormplugin.Config{}, nil, func(t *testing.T, a *app) {
		for _, err := range []error{a.ids.Prepare(t.Context(), &Wrong{}), a.ids.Assign(a.DB, &Wrong{}, "Plain")} {
			require.ErrorIs(t, err, core.ErrInvalidTag)
			for _, cause := range []string{"Wrong.ID: .*key", "Wrong.Plain: .*pointer", "Wrong.Fiscal: .*fiscal"} {
				assert.Regexp(t, cause, err)
			}
		}
	})
}

func TestADeferredFieldTakesANumberOnlyFromAnImport(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		number := "OLD-2027-317"
		old := Invoice{TenantID: 1, Prefix: "OLD", Number: &number, IssuedAt: &issueDay}
		require.ErrorIs(t, a.Create(&old).Error, core.ErrNumberChange)
		ok(t, a.WithContext(core.WithImport(t.Context())).Create([]Invoice{old, {TenantID: 1}}))
		ok(t, a.Select("TenantID").Create(&old))
		assert.Equal(t, []string{number, "draft", "draft"}, a.invoiceNumbers(t))
		assert.Equal(t, "INV-2027-318", a.peek(t, &Invoice{TenantID: 1}))
	})
}

func TestSetNext(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		d, nextYear := a.drafts(t, 1, 1), issueDay.AddDate(1, 0, 0)
		require.NoError(t, a.ids.SetNext(a.DB, &d[0], "Number", 900))
		require.NoError(t, a.ids.SetNext(a.DB, &d[0], "Number", 318))
		assert.Equal(t, "INV-2027-001", a.peek(t, &Invoice{TenantID: 2}))
		assert.Equal(t, "INV-2028-001", a.peek(t, &Invoice{TenantID: 1, IssuedAt: &nextYear}))
		require.NoError(t, a.ids.Assign(a.DB, &d[0], "Number"))
		assert.Equal(t, "INV-2027-318", *d[0].Number)

		ok(t, a.Delete(&d[0]))
		require.ErrorIs(t, a.ids.SetNext(a.DB, &d[1], "Number", 318), core.ErrNumberChange, "a soft-deleted row has it")
		ok(t, a.Unscoped().Delete(&d[0]))
		require.ErrorIs(t, a.Transaction(func(tx *gorm.DB) error {
			return cmp.Or(a.ids.SetNext(tx, &d[1], "Number", 5), errRejected)
		}), errRejected)
		assert.Equal(t, "INV-2027-319", a.peek(t, &d[1]))
		require.NoError(t, a.ids.SetNext(a.DB, &d[1], "Number", 318))
		assert.Equal(t, "INV-2027-318", a.peek(t, &d[1]))
	})
}

func TestReassignAndOldRows(t *testing.T) {
	type Ticket struct {
		ID      int64
		Project string `gorm:"size:8;uniqueIndex:ticket_key"`
		Key     string `idgen:"gapless,biz=key,per=Project,format={Project}-{n}" gorm:"size:32;uniqueIndex:ticket_key"`
		Seq     int64  `idgen:"segment,biz=seq" gorm:"uniqueIndex"`
	}
	inEveryMode(t, []any{&Ticket{}}, func(t *testing.T, a *app) {
		tickets := []Ticket{{Project: "WEB"}, {Project: "OPS"}}
		ok(t, a.Create(tickets))
		moved := tickets[0]
		moved.Project = "OPS"
		require.ErrorContains(t, a.Save(&moved).Error, "Reassign")
		require.NoError(t, a.ids.Reassign(a.DB, &moved, "Key"))
		ok(t, a.Save(&moved))

		ok(t, a.Exec("INSERT INTO tickets (id, project) VALUES (90, 'WEB')"))
		old := Ticket{ID: 90}
		require.NoError(t, errors.Join(a.ids.Assign(a.DB, &old, "key"), a.ids.Assign(a.DB, &old, "Seq")))
		var stored []Ticket
		ok(t, a.Order("id").Find(&stored))
		assert.Equal(t, []Ticket{{1, "OPS", "OPS-2", 1}, {2, "OPS", "OPS-1", 2}, {90, "WEB", "WEB-2", 3}}, stored)
		assert.Equal(t, stored[0], moved)

		ok(t, a.Exec("INSERT INTO tickets (id, project, "+a.Statement.Quote("key")+") VALUES (91, 'WEB', 'old/7')"))
		older := Ticket{ID: 91}
		require.NoError(t, a.ids.Assign(a.DB, &older, "Key"))
		assert.Equal(t, "old/7", older.Key)

		_, peekErr := a.ids.Peek(a.DB, &old, "Seq")
		_, auditErr := a.ids.Audit(a.DB, &old, "Seq")
		for _, err := range []error{peekErr, auditErr, a.ids.SetNext(a.DB, &old, "Seq", 9)} {
			assert.ErrorContains(t, err, "is for gapless fields")
		}
	})
}

func TestAudit(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		a.pool.SetMaxOpenConns(1)
		audit := func(db *gorm.DB) core.Audit {
			t.Helper()
			result, err := a.ids.Audit(db, &Invoice{}, "Number")
			require.NoError(t, err)
			return result
		}
		assert.True(t, audit(a.DB).OK())
		d := a.drafts(t, 1, 1, 1, 2, 2, 2, 2)
		require.NoError(t, a.ids.Assign(a.DB, d[:6], "Number"))
		ok(t, a.Delete(&d[1]))
		assert.Equal(t, "OK: 6 numbered rows in 2 counters, and 1 row with no number", audit(a.DB).String())

		ok(t, a.Unscoped().Delete(&d[4]))
		missing := []core.Finding{{Kind: core.FindingMissing, Counter: "invoices,2027,2", First: 2, Last: 2}}
		assert.Equal(t, missing, audit(a.DB).Findings)
		second := func(db *gorm.DB) *gorm.DB { return db.Where(&Invoice{TenantID: 2}).Or("note = ?", "?") }
		assert.Equal(t, missing, audit(a.Scopes(second)).Findings)
		assert.True(t, audit(a.Where("tenant_id = ?", 1)).OK())
		assert.Len(t, audit(a.Where("id = ?", d[1].ID)).Counters, 1, "a soft-deleted row chooses its counter too")

		require.ErrorIs(t, a.Transaction(func(tx *gorm.DB) error {
			ok(t, tx.Exec("UPDATE invoices SET number = 'junk' WHERE id = ?", d[2].ID))
			var kinds []core.FindingKind
			for _, f := range audit(tx).Findings {
				kinds = append(kinds, f.Kind)
			}
			assert.Equal(t, []core.FindingKind{core.FindingAhead, core.FindingMissing, core.FindingUnreadable}, kinds)
			return errRejected
		}), errRejected)
	})
}

// The replica is another database, which lags by having no rows at all.
func TestUpdatesAndVerbsGoToThePrimary(t *testing.T) {
	withInvoices(t, dbtest.Shared(), func(t *testing.T, a *app) {
		replica := a.database.Create(t).Open(t)
		require.NoError(t, connect(t, a.database, replica, &gorm.Config{}).AutoMigrate(&Invoice{}))
		replicas := []gorm.Dialector{a.database.Dialector(replica)}
		require.NoError(t, a.Use(dbresolver.Register(dbresolver.Config{Replicas: replicas})))

		d := a.drafts(t, 1)
		require.NoError(t, a.ids.Assign(a.DB, d, "Number"))
		assert.Equal(t, "INV-2027-002", a.peek(t, &d[0]))
		audit, err := a.ids.Audit(a.DB, &Invoice{}, "Number")
		require.NoError(t, err)
		assert.Equal(t, "OK: 1 numbered row in 1 counter", audit.String())
		d[0].TenantID = 2
		for _, db := range []*gorm.DB{a.DB, a.Session(&gorm.Session{SkipDefaultTransaction: true})} {
			assert.ErrorIs(t, db.Save(&d[0]).Error, core.ErrNumberChange)
			assert.ErrorIs(t, db.Save(d).Error, core.ErrNumberChange)
		}
	})
}

func TestAssignReportsAStoredNumberThatNoCounterReaches(t *testing.T) {
	type Serial struct {
		ID     int64
		Number *uint64 `idgen:"gapless,deferred" gorm:"uniqueIndex"`
	}
	unsigned := []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}
	onEngines(t, unsigned, gormplugin.Config{}, []any{&Serial{}}, func(t *testing.T, a *app) {
		ok(t, a.Exec("INSERT INTO serials (id, number) VALUES (1, 18446744073709551615)"))
		serial := Serial{ID: 1}
		require.NoError(t, a.ids.Assign(a.DB, &serial, "Number"))
		assert.Equal(t, uint64(math.MaxUint64), *serial.Number)
	})
}
