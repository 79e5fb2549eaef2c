package gormtests

// The guard of an update is inside its UPDATE, and so judges exactly the rows that are written.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

func (a *app) invoiceTenants(t *testing.T) []int64 {
	t.Helper()
	return a.integers(t, "SELECT tenant_id FROM invoices ORDER BY id")
}

// awaitLockWait returns once another session is waiting for holder, in a statement on table.
func (a *app) awaitLockWait(t *testing.T, holder *gorm.DB, table string) {
	t.Helper()
	query := "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID() " +
		"AND info LIKE '%" + table + "%'"
	if a.database.Dialect == schema.Postgres {
		var session string
		ok(t, holder.Raw("SELECT pg_backend_pid()").Scan(&session))
		query = "SELECT COUNT(*) FROM pg_stat_activity WHERE " + session + " = ANY(pg_blocking_pids(pid))"
	}
	require.Eventually(t, func() bool { return a.value(t, query) > 0 }, time.Minute, 5*time.Millisecond)
}

func TestARowThatIsIssuedWhileABulkUpdateWaitsIsNotMoved(t *testing.T) {
	withInvoices(t, dbtest.Servers(), func(t *testing.T, a *app) {
		d := a.drafts(t, 1, 1)
		require.NoError(t, a.ids.Assign(a.DB, a.drafts(t, 1), "Number"))
		ok(t, a.Model(&d[0]).Update("note", "move"))
		holder := a.Begin()
		defer holder.Rollback()
		ok(t, holder.Model(&d[0]).Update("prefix", "X"))

		result := make(chan error)
		go func() { result <- a.Model(&Invoice{}).Where("note = ?", "move").Update("tenant_id", 2).Error }()
		a.awaitLockWait(t, holder, "invoices")
		ok(t, holder.Model(&d[1]).Update("note", "move"))
		require.NoError(t, a.ids.Assign(holder, &d[1], "Number"))
		ok(t, holder.Commit())

		// PostgreSQL's UPDATE goes by the snapshot from before its wait, in which the second row did not match.
		if err := <-result; a.database.Dialect == schema.Postgres {
			require.NoError(t, err)
		} else if !a.refusedAsStale(err) {
			require.ErrorIs(t, err, core.ErrNumberChange)
		}
		assert.EqualValues(t, 1, a.invoiceTenants(t)[1])
	})
}

func TestASubqueryThatIsNewerThanTheSnapshotMovesNoNumberedRow(t *testing.T) {
	withInvoices(t, dbtest.Servers(), func(t *testing.T, a *app) {
		dbtest.Exec(t, a.pool, "CREATE TABLE picks (invoice_id BIGINT PRIMARY KEY)")
		d := a.drafts(t, 1)
		require.NoError(t, a.ids.Assign(a.DB, d, "Number"))
		pick := func() { ok(t, a.Exec("INSERT INTO picks VALUES (?)", d[0].ID)) }
		assert.ErrorIs(t, a.afterSnapshot(t, "picks", pick, func(tx *gorm.DB) error {
			return tx.Model(&Invoice{}).Where("id IN (SELECT invoice_id FROM picks)").Update("tenant_id", 2).Error
		}), core.ErrNumberChange)
		assert.Equal(t, []int64{1}, a.invoiceTenants(t))
	})
}

func TestAJoinMovesOnlyDrafts(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		dbtest.Exec(t, a.pool, "CREATE TABLE picks (invoice_id BIGINT, number INT, tenant_id INT)")
		d := a.drafts(t, 1, 1)
		require.NoError(t, a.ids.Assign(a.DB, &d[1], "Number"))
		move := func(db *gorm.DB, tenant int) error {
			db = db.Unscoped().Model(&Invoice{}).Where("picks.invoice_id = invoices.id")
			if a.database.Dialect == schema.MySQL {
				return db.Table("invoices JOIN picks").Update("invoices.tenant_id", tenant).Error
			}
			return db.Clauses(clause.From{Tables: []clause.Table{{Name: "picks"}}}).Update("tenant_id", tenant).Error
		}
		ok(t, a.Exec("INSERT INTO picks VALUES (?, 5, 5)", d[0].ID))
		require.NoError(t, move(a.DB, 2))
		ok(t, a.Exec("INSERT INTO picks VALUES (?, NULL, 3)", d[1].ID))
		require.ErrorIs(t, move(a.DB, 3), core.ErrNumberChange)
		assert.Equal(t, []int64{2, 1}, a.invoiceTenants(t))

		require.NoError(t, move(a.WithContext(core.WithImport(t.Context())), 3))
		assert.Equal(t, "INV-2027-002", a.peek(t, &Invoice{TenantID: 3}))
	})
}

func TestARefusedUpdateChangesNoRow(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		d := a.drafts(t, 1, 1, 1)
		require.NoError(t, a.ids.Assign(a.DB, &d[1], "Number"))
		tx := a.Begin()
		defer tx.Rollback()
		err := tx.Model(&Invoice{}).Where("tenant_id = 1").Update("tenant_id", 2).Error
		assert.Regexp(t, "Invoice.Number: .*Invoice.TenantID.*Reassign.*WithImport", err)
		assert.Equal(t, a.database.Dialect == schema.Postgres, tx.Commit().Error != nil, "as after any constraint")
		assert.Equal(t, []int64{1, 1, 1}, a.invoiceTenants(t))
	})
}

func TestAnUpdateWithALimitIsJudgedByItsOwnRows(t *testing.T) {
	withInvoices(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, a *app) {
		d := a.drafts(t, 1, 1, 1, 1)
		require.NoError(t, a.ids.Assign(a.DB, d[2:], "Number"))
		move := func(db *gorm.DB, rows int) error {
			return db.Model(&Invoice{}).Where("tenant_id = 1").Order("id").Limit(rows).Update("tenant_id", 2).Error
		}
		require.NoError(t, move(a.DB, 2))
		require.ErrorIs(t, move(a.DB, 1), core.ErrNumberChange)
		require.NoError(t, move(a.WithContext(core.WithImport(t.Context())), 1))
		assert.Equal(t, []int64{2, 2, 2, 1}, a.invoiceTenants(t))
		assert.Equal(t, "INV-2027-002", a.peek(t, &Invoice{TenantID: 2}))
	})
}

func TestATimeIsJudgedByItsPeriodHoweverItIsWritten(t *testing.T) {
	inEveryMode(t, []any{&Turn{}}, func(t *testing.T, a *app) {
		newYear := time.Date(2026, 12, 31, 23, 0, 0, 0, time.UTC) // in Warsaw
		turn := Turn{At: newYear}
		ok(t, a.Create(&turn))
		write := func(at any) error { return a.Model(&Turn{ID: turn.ID}).Update("at", at).Error }
		for _, at := range []any{"2027-06-01", "2027-07-01 12:00:00", newYear.AddDate(1, 0, 0).Add(-time.Second), newYear} {
			assert.NoError(t, write(at), at)
		}
		for _, at := range []any{"2028-06-01", newYear.Add(-time.Second), newYear.AddDate(1, 0, 0), gorm.Expr("at")} {
			assert.ErrorIs(t, write(at), core.ErrNumberChange, at)
		}
		assert.ErrorIs(t, write("soon"), core.ErrUnsupported)

		ok(t, a.Exec("UPDATE turns SET at = NULL"))
		assert.NoError(t, write("2028-06-01"), "a row that has no time may be given any")
	})
}

func TestOnlyAnImportClearsANumber(t *testing.T) {
	type Permit struct {
		ID     int64
		At     *time.Time
		Number *string `idgen:"gapless,deferred,at=At,zone=UTC,format={yyyy}-{n}" gorm:"size:32;uniqueIndex"`
	}
	inEveryMode(t, []any{&Permit{}}, func(t *testing.T, a *app) {
		nulls := map[string]any{"number": nil, "at": nil}
		for way, clearIn := range map[string]func(db *gorm.DB, p *Permit) error{
			"update": func(db *gorm.DB, p *Permit) error { return db.Model(p).Updates(nulls).Error },
			"upsert": func(db *gorm.DB, p *Permit) error {
				return db.Clauses(clause.OnConflict{Columns: byID, DoUpdates: clause.Assignments(nulls)}).
					Create(&Permit{ID: p.ID}).Error
			},
		} {
			var p Permit
			ok(t, a.Create(&p))
			require.NoError(t, clearIn(a.DB, &p), "a draft has nothing to lose")
			require.NoError(t, a.ids.Assign(a.DB, &p, "Number"))
			require.ErrorIs(t, clearIn(a.DB, &p), core.ErrNumberChange, way)
			assert.NotNil(t, p.Number, way)

			importing := a.WithContext(core.WithImport(t.Context()))
			ok(t, importing.Save(&Permit{ID: p.ID}))
			assert.EqualValues(t, 1, a.value(t, "SELECT COUNT(number) FROM permits"), "an empty field erases nothing")
			require.NoError(t, clearIn(importing, &p), way)
			assert.Zero(t, a.value(t, "SELECT COUNT(number) FROM permits"), way)
			if way == "update" {
				assert.Equal(t, Permit{ID: p.ID}, p)
				assert.Zero(t, a.value(t, "SELECT COUNT(at) FROM permits WHERE id = (SELECT MAX(id) FROM permits)"))
			}
		}
	})
}

func TestTheGuardComparesAsCountersDo(t *testing.T) {
	type Parcel struct {
		ID     int64
		Depot  string  `gorm:"size:8;uniqueIndex:parcel_number"`
		Gate   string  `gorm:"type:char(4);uniqueIndex:parcel_number"`
		Lane   *uint64 `gorm:"uniqueIndex:parcel_number"`
		Rush   bool    `gorm:"uniqueIndex:parcel_number"`
		Number string  `idgen:"gapless,per=Depot+Gate+Lane+Rush,prefix=P" gorm:"type:char(8);uniqueIndex:parcel_number"`
		Note   string
	}
	onEngines(t, dbtest.All(), gormplugin.Config{}, []any{&Parcel{}}, func(t *testing.T, a *app) {
		var p Parcel
		ok(t, a.Create(&Parcel{Depot: "Köln?", Gate: "A"}))
		ok(t, a.Take(&p))
		p.Note = "as it was loaded, with any padding"
		ok(t, a.Save(&p))
		ok(t, a.Model(&Parcel{ID: p.ID}).Updates(map[string]any{"gate": "A", "number": "P1", "lane": nil, "rush": false}))
		for _, change := range []map[string]any{
			{"depot": "köln?"}, {"depot": "Koln?"}, {"depot": "Köln? "}, {"depot": nil},
			{"gate": "a"}, {"lane": 0}, {"rush": true}, {"number": "p1"},
		} {
			assert.ErrorIs(t, a.Model(&Parcel{ID: p.ID}).Updates(change).Error, core.ErrNumberChange, change)
		}
	})
}

// MySQL's assignments see those before them, so the order matters there.
func TestADraftTakesASegmentNumberAndAScopeAtOnce(t *testing.T) {
	type Card struct {
		ID     int64
		Number *int64 `idgen:"segment,deferred,per=Team" gorm:"uniqueIndex:card_number"`
		Team   int64  `gorm:"uniqueIndex:card_number"`
	}
	once(t, []any{&Card{}}, func(t *testing.T, a *app) {
		cards := []Card{{Team: 1}, {Team: 2}, {Team: 2}}
		ok(t, a.Create(cards))
		ok(t, a.Model(&cards[0]).Updates(map[string]any{"number": 7, "team": 2}))
		require.NoError(t, a.ids.Assign(a.DB, &cards[1], "Number"))
		assert.EqualValues(t, 8, *cards[1].Number)

		ok(t, a.Model(&cards[0]).Update("number", 20)) // only the stored row tells its counter
		require.NoError(t, a.ids.Assign(a.DB, &cards[2], "Number"))
		assert.EqualValues(t, 21, *cards[2].Number)
	})
}
