package gormtests

// A verb is an ordinary statement: it starts as Model does, and passes the checks of any update.

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

// Quote has a table with the columns of an Invoice, so that a statement on the wrong one would succeed.
type Quote struct {
	ID     int64
	Number *string
	Note   string
}

// quoteHooks names, in a context, the hook of a Quote that is to run something.
type quoteHooks string

func runHook(tx *gorm.DB, name quoteHooks) error {
	if run, ok := tx.Statement.Context.Value(name).(func(*gorm.DB) error); ok {
		return run(tx)
	}
	return nil
}

func (*Quote) BeforeCreate(tx *gorm.DB) error { return runHook(tx, "BeforeCreate") }
func (*Quote) AfterCreate(tx *gorm.DB) error  { return runHook(tx, "AfterCreate") }
func (*Quote) BeforeUpdate(tx *gorm.DB) error { return runHook(tx, "BeforeUpdate") }
func (*Quote) AfterUpdate(tx *gorm.DB) error  { return runHook(tx, "AfterUpdate") }
func (*Quote) AfterFind(tx *gorm.DB) error    { return runHook(tx, "AfterFind") }
func (*Quote) AfterDelete(tx *gorm.DB) error  { return runHook(tx, "AfterDelete") }

func TestTheVerbsInAnotherModelsHooks(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		dbtest.Exec(t, a.pool, "CREATE TABLE quotes (id BIGINT PRIMARY KEY, tenant_id BIGINT, prefix VARCHAR(8), "+
			"issued_at DATE, number VARCHAR(32) UNIQUE, note VARCHAR(8), deleted_at DATE)")
		hooks := []quoteHooks{"BeforeCreate", "AfterCreate", "BeforeUpdate", "AfterUpdate", "AfterFind", "AfterDelete"}
		for i, hook := range hooks {
			tenant := int64(i + 1)
			invoice := a.drafts(t, tenant)[0]
			verbs := func(tx *gorm.DB) error {
				require.NoError(t, a.ids.SetNext(tx, &invoice, "Number", 1), hook)
				require.NoError(t, a.ids.Assign(tx, &invoice, "Number"), hook)
				require.NoError(t, a.ids.Reassign(tx.Where("tenant_id = ?", tenant), &invoice, "Number"), hook)
				next, err := a.ids.Peek(tx, &invoice, "Number")
				assert.Equal(t, "INV-2027-002", next, hook)
				audit, auditErr := a.ids.Audit(tx, &Invoice{}, "Number")
				assert.Len(t, audit.Counters, i+1, hook)
				return errors.Join(err, auditErr)
			}
			db, quote := a.WithContext(context.WithValue(t.Context(), hook, verbs)), Quote{ID: invoice.ID}
			ok(t, db.Create(&quote))
			ok(t, db.Model(&quote).Where("note = ''").Update("note", "accepted"))
			ok(t, db.Take(&quote))
			assert.Nil(t, quote.Number, hook)
			ok(t, db.Delete(&quote))
			assert.Equal(t, "INV-2027-001", a.invoiceNumbers(t)[i], hook)
		}

		used := a.Find(&[]Quote{})
		assert.ErrorContains(t, a.ids.Assign(used, a.drafts(t, 1), "Number"), "NewDB")
	})
}

// This is the recipe of docs/invoices.md for an outbox.
func TestADoubleClickWritesOneEvent(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		dbtest.Exec(t, a.pool, "CREATE TABLE outbox (event VARCHAR(32))")
		draft, results := a.drafts(t, 1)[0], make(chan error)
		for range 2 {
			go func(invoice Invoice) {
				results <- a.Transaction(func(tx *gorm.DB) error {
					if err := a.ids.Assign(tx.Where("number IS NULL"), &invoice, "Number"); err != nil {
						return err
					}
					return tx.Exec("INSERT INTO outbox (event) VALUES (?)", *invoice.Number).Error
				})
			}(draft)
		}
		err := errors.Join(<-results, <-results)
		assert.ErrorIs(t, err, gorm.ErrRecordNotFound)
		assert.ErrorIs(t, err, core.ErrUnknownRow)
		assert.NotContains(t, err.Error(), "create")
		assert.Equal(t, []string{"INV-2027-001"}, a.texts(t, "SELECT event FROM outbox"))
	})
}

func TestReassignWithTwoNumbersOfOneScope(t *testing.T) {
	type Shipment struct {
		ID       int64
		TenantID int64 `gorm:"uniqueIndex:shipment_number;uniqueIndex:shipment_label"`
		Number   int64 `idgen:"gapless,biz=number,per=TenantID" gorm:"uniqueIndex:shipment_number"`
		Label    int64 `idgen:"gapless,biz=label,per=TenantID"  gorm:"uniqueIndex:shipment_label"`
	}
	inEveryMode(t, []any{&Shipment{}}, func(t *testing.T, a *app) {
		s := []Shipment{{TenantID: 1}, {TenantID: 1}, {TenantID: 1}}
		ok(t, a.Create(s))
		s[1].TenantID, s[2].TenantID = 2, 2
		err := a.ids.Reassign(a.DB, &s[1], "Number")
		require.ErrorIs(t, err, core.ErrNumberChange)
		assert.Regexp(t, "Shipment.Label: .*Reassign", err)
		require.ErrorIs(t, a.ids.Reassign(a.DB, &s[1], "Number+"), core.ErrInvalidTag)

		require.NoError(t, a.ids.Reassign(a.DB, &s[1], "Number+Label"))
		require.NoError(t, a.ids.Reassign(a.WithContext(core.WithImport(t.Context())), &s[2], "Number"))
		s = append(s, Shipment{TenantID: 2})
		ok(t, a.Create(&s[3]))
		var stored []Shipment
		ok(t, a.Order("id").Find(&stored))
		assert.Equal(t, []Shipment{{1, 1, 1, 1}, {2, 2, 1, 1}, {3, 2, 2, 3}, {4, 2, 3, 4}}, stored)
		assert.Equal(t, stored, s)
	})
}

func TestAKeyThatHasTheScope(t *testing.T) {
	type Claim struct {
		TenantID int64  `gorm:"primaryKey;autoIncrement:false;uniqueIndex:claim_number"`
		ID       int64  `gorm:"primaryKey;autoIncrement:false"`
		Number   *int64 `idgen:"gapless,deferred,per=TenantID" gorm:"uniqueIndex:claim_number"`
	}
	once(t, []any{&Claim{}}, func(t *testing.T, a *app) {
		claims := []Claim{{TenantID: 1, ID: 2}, {TenantID: 2, ID: 1}, {TenantID: 1, ID: 1}, {TenantID: 2, ID: 2}}
		ok(t, a.Create(claims))
		require.NoError(t, a.ids.Assign(a.DB, claims[:3], "Number"))
		claims[0].TenantID = 2
		err := a.ids.Reassign(a.DB, &claims[0], "Number")
		require.ErrorIs(t, err, core.ErrUnsupported)
		assert.Regexp(t, "Claim.Number: .*Claim.TenantID.*primary key", err)
		assert.Equal(t, []int64{2, 1, 1, 0}, a.integers(t, "SELECT COALESCE(number, 0) FROM claims ORDER BY tenant_id, id"))
	})
}

func TestReassignKeepsTheTimeAndMovesOnlyOnce(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		d, lastYear := a.drafts(t, 1, 2), issueDay.AddDate(-1, 0, 0)
		ok(t, a.Model(d).Update("IssuedAt", lastYear))
		require.NoError(t, a.ids.Assign(a.DB, []Invoice{{ID: d[0].ID}, {ID: d[1].ID}}, "Number"))
		reassign := func(at *time.Time) (string, time.Time) {
			moved, stored := Invoice{ID: d[0].ID, TenantID: 2, IssuedAt: at}, Invoice{ID: d[0].ID}
			require.NoError(t, a.ids.Reassign(a.DB, &moved, "Number"))
			ok(t, a.Take(&stored))
			assert.Equal(t, stored.Number, moved.Number)
			assert.True(t, stored.IssuedAt.Equal(*moved.IssuedAt))
			return *stored.Number, stored.IssuedAt.UTC()
		}
		later := lastYear.AddDate(0, 1, 0)
		for _, c := range []struct {
			given  *time.Time
			number string
			at     time.Time
		}{
			{nil, "INV-2026-002", lastYear}, {nil, "INV-2026-002", lastYear}, {&later, "INV-2026-002", later},
			{&issueDay, "INV-2027-001", issueDay}, {&issueDay, "INV-2027-001", issueDay},
		} {
			number, at := reassign(c.given)
			assert.Equal(t, []any{c.number, c.at}, []any{number, at})
		}
		assert.Equal(t, "INV-2026-003", a.peek(t, &Invoice{TenantID: 2, IssuedAt: &lastYear}))
	})
}

func TestAssignOverManyScopesOfSeveralColumns(t *testing.T) {
	type Crate struct {
		ID         int64
		A, B, C, D string `gorm:"size:8;uniqueIndex:crate_number"`
		Number     *int64 `idgen:"gapless,deferred,per=A+B+C+D" gorm:"uniqueIndex:crate_number"`
	}
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		a, crates := newApp(t, d, &options{}), make([]Crate, 510)
		if d.Dialect == schema.SQLite { // whose limit on placeholders is the lowest
			crates = make([]Crate, 8200)
			dbtest.Exec(t, a.pool, "CREATE TABLE crates (id INTEGER PRIMARY KEY, a TEXT COLLATE NOCASE, b TEXT, c TEXT, "+
				"d TEXT, number INTEGER, UNIQUE (a, b, c, d, number))")
		} else {
			require.NoError(t, a.AutoMigrate(&Crate{}))
		}
		for i := range crates {
			crates[i] = Crate{A: fmt.Sprint("a", i), B: "b", C: "c", D: "d"}
		}
		ok(t, a.CreateInBatches(crates, 200))
		require.NoError(t, a.ids.Assign(a.DB, crates, "Number"))
		assert.EqualValues(t, len(crates), a.value(t, "SELECT COUNT(*) FROM crates WHERE number = 1"))
	})
}
