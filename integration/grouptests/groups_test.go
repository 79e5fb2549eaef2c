package grouptests

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/relay"
)

// regrouping is a delay within which the callers who are sent back all find their new group.
const regrouping = 80 * time.Millisecond

func TestConcurrentCallsShareATransaction(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		a.pool.SetMaxOpenConns(1)
		bills := a.drafts(t, 1, 1, 1, 1, 1, 1)
		succeed(t, a.together(a.assignAll(bills)...)...)
		assert.EqualValues(t, 1, a.commits.Load())
		a.agree(t, bills...)
	})
}

func TestItIsOffByDefault(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, gormplugin.Config{})
		succeed(t, a.together(a.assignAll(a.drafts(t, 1, 1, 1))...)...)
		assert.EqualValues(t, 3, a.commits.Load())
	})
}

func TestWithoutSkipLockedEachCallRunsAloneAtOnce(t *testing.T) {
	t.Parallel()
	a := newApp(t, dbtest.MySQL.Create(t), gormplugin.Config{GroupAssign: true})
	if a.skipsLocked() {
		t.Skip("this is for MySQL 5.7")
	}
	a.once("skip locked", func() relay.Fate {
		t.Error("a group was tried")
		return relay.Pass
	})
	bills := a.drafts(t, 1, 1, 1)
	succeed(t, a.together(a.assignAll(bills)...)...)
	assert.EqualValues(t, 3, a.commits.Load())
	a.agree(t, bills...)
}

func TestOnSQLiteEachCallRunsAlone(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.SQLite, dbtest.SQLiteMemory}, func(t *testing.T, d dbtest.Database) {
		a := &app{network: &network{pool: d.Open(t)}}
		a.open(t, d, gormplugin.Config{GroupAssign: true})
		bills := a.drafts(t, 1, 1, 1)
		succeed(t, a.together(a.assignAll(bills)...)...)
		a.agree(t, bills...)
	})
}

func TestAnOddRowFailsNoOther(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		bills := a.drafts(t, 1, 1, 1, 1, 1)
		twin, issued, unsaved := *bills[0], *bills[1], *bills[2]
		require.NoError(t, a.assign(bills[1])())
		unsaved.IssuedAt = new(time.Time)
		*unsaved.IssuedAt = time.Now()
		results := a.together(a.assign(&unsaved), a.assign(&Bill{ID: 999, Tenant: 1}), a.assign(&Bill{Tenant: 1}),
			a.assign(bills[0]), a.assign(&twin), a.assign(&issued), a.assign(bills[3]), a.assign(bills[4]))
		assert.ErrorIs(t, <-results[0], core.ErrInvalidRow)
		assert.ErrorIs(t, <-results[1], gorm.ErrRecordNotFound)
		assert.ErrorIs(t, <-results[2], core.ErrUnknownRow)
		succeed(t, results[3:]...)
		a.agree(t, append(bills, &twin, &issued)...)
	})
}

func TestARowThatTheTableRefusesFailsNoOther(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		bills := a.drafts(t, 1, 1, 1)
		dbtest.Exec(t, a.direct, fmt.Sprintf("UPDATE bills SET status = 'void' WHERE id = %d", bills[1].ID),
			"ALTER TABLE bills ADD CONSTRAINT never_issued CHECK (number IS NULL OR status <> 'void')")
		results := a.together(a.assignAll(bills)...)
		assert.ErrorContains(t, <-results[1], "never_issued")
		succeed(t, results[0], results[2])
		a.agree(t, bills...)
	})
}

func TestALockedRowDelaysNoOther(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		bills, holder := a.drafts(t, 1, 1, 1, 1, 1, 1, 1, 1), a.db.Begin()
		defer holder.Rollback()
		require.NoError(t, holder.Model(bills[0]).Update("status", "held").Error)
		results := a.together(a.assignAll(bills)...)
		succeed(t, results[1:]...)
		require.Empty(t, results[0])
		require.NoError(t, holder.Commit().Error)
		succeed(t, results[0])
		a.agree(t, bills...)
	})
}

// On MySQL, the search for a row that is missing locks the gap in which it would be.
func TestAMissingRowBlocksNoInsert(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		bills, holder := a.drafts(t, 1, 1), a.db.Begin()
		defer holder.Rollback()
		require.NoError(t, a.assignOn(holder, bills[0])())
		results := a.together(a.assign(bills[1]), a.assign(&Bill{ID: 999, Tenant: 1}))
		assert.ErrorIs(t, <-results[1], gorm.ErrRecordNotFound)
		time.Sleep(200 * time.Millisecond) // for the group to come to the counter
		a.drafts(t, 1)
		require.NoError(t, holder.Commit().Error)
		succeed(t, results[0])
		a.agree(t, bills...)
	})
}

// Structs that have only their keys give no hint of their counters.
func TestAHeldCounterDelaysNoOther(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		bills, release := a.drafts(t, 1, 2, 1, 2, 1, 2), a.holdCounter(t)
		for _, bill := range bills {
			bill.Tenant = 0
		}
		a.wire.SetDelay(regrouping)
		mixed := a.together(a.assignAll(bills[:4])...)
		succeed(t, mixed[1], mixed[3])
		assert.EqualValues(t, 1, a.commits.Load(), "those of one counter have formed a new group")

		stuck := a.together(a.assign(bills[4]))
		time.Sleep(6 * regrouping)
		require.NoError(t, a.assign(bills[5])(), "behind a group that waits")
		require.Empty(t, stuck[0])
		release()
		succeed(t, mixed[0], mixed[2], stuck[0])
		a.agree(t, bills...)
	})
}

func TestEachCallersConditionHolds(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		bills, paid := a.drafts(t, 1, 1, 1, 1, 1, 1), "paid"
		isDraft := a.db.Where("status = ?", "draft").Session(&gorm.Session{})
		results := a.together(a.assignOn(isDraft, bills[0]), a.assignOn(isDraft, bills[1]), a.assign(bills[2]),
			a.assignOn(a.db.Where("status = ?", paid), bills[3]), a.assignOn(a.db.Where("status = ?", &paid), bills[4]),
			a.assignOn(a.db.Where("status <> ?", "draft"), bills[5]))
		succeed(t, results[:3]...)
		for _, result := range results[3:] {
			assert.ErrorIs(t, <-result, gorm.ErrRecordNotFound)
		}
		assert.EqualValues(t, 2, a.commits.Load())
		a.agree(t, bills...)
	})
}

func TestOtherTablesAndPoolsStayApart(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		old := a.db.Table("old_bills").Session(&gorm.Session{})
		require.NoError(t, old.AutoMigrate(&Bill{}))
		bills := a.drafts(t, 1, 1, 1)
		inOld := Bill{ID: bills[1].ID, Tenant: 1}
		require.NoError(t, old.Create(&inOld).Error)
		require.NoError(t, a.ids.Prepare(t.Context(), &Bill{}))

		// As dbresolver does. This pool does not go through the relay.
		direct := a.db.WithContext(t.Context())
		direct.Statement.ConnPool = a.direct
		results := a.together(a.assign(bills[0]), a.assignOn(old, &inOld), a.assignOn(direct, bills[2]))
		succeed(t, results...)
		assert.Nil(t, dbtest.Value[*int64](t, a.direct, fmt.Sprint("SELECT number FROM bills WHERE id = ", inOld.ID)))
		assert.Equal(t, *inOld.Number, dbtest.Value[int64](t, a.direct, "SELECT number FROM old_bills"))
		assert.EqualValues(t, 2, *bills[2].Number, "it did not wait for the relay")
	})
}

func TestCallsThatRunAlone(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		wrapped := a.db.WithContext(t.Context())
		wrapped.Statement.ConnPool = struct{ sqlPool }{a.pool}
		for name, call := range map[string]func(*Bill) error{
			"an import":      func(b *Bill) error { return a.assignIn(core.WithImport(t.Context()), b)() },
			"a slice":        func(b *Bill) error { return a.assignOn(a.db, []*Bill{b, b})() },
			"a wrapped pool": func(b *Bill) error { return a.assignOn(wrapped, b)() },
			"a transaction": func(b *Bill) error {
				return a.db.Transaction(func(tx *gorm.DB) error { return a.assignOn(tx, b)() })
			},
			"a connection": func(b *Bill) error {
				return a.db.Connection(func(conn *gorm.DB) error { return a.assignOn(conn, b)() })
			},
		} {
			bills := a.drafts(t, 1, 1, 1)
			succeed(t, a.together(a.assign(bills[0]),
				func() error { return call(bills[1]) }, func() error { return call(bills[2]) })...)
			assert.EqualValues(t, 3, a.commits.Load(), name)
			a.agree(t, bills...)
		}
	})
}

type sqlPool interface {
	gorm.ConnPool
	gorm.TxBeginner
}

func TestRowSecurityKeepsCallersApart(t *testing.T) {
	t.Parallel()
	d := dbtest.Postgres.Create(t)
	dbtest.Exec(t, d.Open(t), "GRANT ALL ON SCHEMA "+d.Schema+" TO pg_monitor") // a role that is subject to policies
	d.DSN += "&role=pg_monitor"
	a := newApp(t, d, gormplugin.Config{GroupAssign: true})
	dbtest.Exec(t, a.direct, "CREATE TABLE secrets (LIKE bills INCLUDING ALL)",
		"INSERT INTO secrets (id, tenant) VALUES (1, 1), (2, 1), (3, 1)", "CREATE POLICY anyone ON secrets USING (true)",
		"ALTER TABLE secrets ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
	secrets := a.db.Table("secrets").Session(&gorm.Session{})
	require.NoError(t, a.assignOn(secrets, &Bill{ID: 3})())
	succeed(t, a.together(a.assignOn(secrets, &Bill{ID: 1}), a.assignOn(secrets, &Bill{ID: 2}))...)
	assert.EqualValues(t, 2, a.commits.Load())
}

func TestACancelledCallNumbersNothingAndFailsNoOther(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		bills, release := a.drafts(t, 1, 1, 1), a.holdCounter(t)
		ctx, cancel := context.WithCancel(t.Context())
		a.wire.SetDelay(regrouping)
		results := a.together(a.assignIn(ctx, bills[0]), a.assign(bills[1]), a.assign(bills[2]))
		time.Sleep(6 * regrouping) // for the group to come to the counter
		cancel()
		require.ErrorIs(t, <-results[0], context.Canceled)
		bills[0].Tenant = 7 // the struct is the caller's again, which the race detector checks
		release()
		succeed(t, results[1:]...)
		assert.EqualValues(t, 1, a.commits.Load())
		a.agree(t, bills...)
	})
}
