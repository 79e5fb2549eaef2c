package gormtests

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

type Firm struct {
	ID    int64  `idgen:"snowflake"`
	Bills []Bill `gorm:"constraint:-"`
}

type Bill struct {
	ID     int64  `idgen:"segment"`
	FirmID int64  `gorm:"uniqueIndex:bill_number"`
	Number int64  `idgen:"gapless,biz=bill,per=FirmID" gorm:"uniqueIndex:bill_number"`
	Name   string `gorm:"size:64;uniqueIndex"`
	Note   string
}

func billModels() []any { return []any{&Firm{}, &Bill{}} }

// hasNoGaps checks that the table has count bills, each firm's numbered from 1,
// and that the given ones agree with their rows.
func (a *app) hasNoGaps(t *testing.T, count int, bills ...Bill) {
	t.Helper()
	assert.EqualValues(t, count, a.value(t, "SELECT COUNT(*) FROM bills"))
	assert.Empty(
		t,
		a.integers(t, "SELECT firm_id FROM bills GROUP BY firm_id HAVING MIN(number) <> 1 OR MAX(number) <> COUNT(*)"),
	)
	assert.EqualValues(
		t,
		count,
		a.value(t, "SELECT COALESCE(SUM(last_number), 0) FROM id_gapless WHERE counter NOT LIKE '#%'"),
		"no counter is ahead of its rows",
	)
	for _, b := range bills {
		assert.Equal(
			t,
			[]int64{b.Number},
			a.integers(t, fmt.Sprintf("SELECT number FROM bills WHERE id = %d AND name = '%s'", b.ID, b.Name)),
			b.Name,
		)
	}
}

func TestGaplessInEveryWayToCreate(t *testing.T) {
	inEveryMode(t, billModels(), func(t *testing.T, a *app) {
		bills := make([]Bill, 9)
		for i := range bills {
			bills[i] = Bill{FirmID: int64(i % 2), Name: fmt.Sprint(i)}
		}
		firm := &Firm{Bills: []Bill{{Name: "child"}, {Name: "sibling"}}}
		ok(t, a.Create(firm))
		ok(t, a.Create(&bills[0]))
		ok(t, a.CreateInBatches(bills[1:4], 2))
		ok(t, a.Save(&bills[4]))
		ok(t, a.Save(bills[5:7]))
		ok(t, a.Select("FirmID", "Name").Create(&bills[7]))
		require.NoError(t, a.Connection(func(conn *gorm.DB) error { return conn.Create(&bills[8]).Error }))
		rows := []map[string]any{{"FirmID": 1, "name": "map"}, {"firm_id": 0, "name": "other map", "number": 1}}
		ok(t, a.Model(&Bill{}).Create(rows))
		assert.Equal(t, []any{int64(5), int64(6)}, []any{rows[0]["number"], rows[1]["number"]})
		a.hasNoGaps(t, 13, append(bills, firm.Bills...)...)
	})
}

func TestGaplessAfterFailures(t *testing.T) {
	inEveryMode(t, billModels(), func(t *testing.T, a *app) {
		ok(t, a.Create(&Bill{Name: "first"}))
		failed := []Bill{{Name: "a"}, {FirmID: 2, Name: "first"}}
		require.Error(t, a.Create(failed).Error)
		assert.Zero(t, failed[0].Number)

		retried, saved := Bill{Name: "retried"}, Bill{Name: "saved"}
		tx := a.Begin()
		ok(t, tx.Create([]*Bill{&retried, &saved}))
		ok(t, tx.Rollback())
		ok(t, a.Create([]Bill{{Name: "takes 2"}, {Name: "takes 3"}}))
		ok(t, a.Create(&retried))
		ok(t, a.Save(&saved))

		require.NoError(t, a.Transaction(func(tx *gorm.DB) error {
			require.Error(
				t,
				tx.Transaction(func(tx *gorm.DB) error { return tx.Create([]Bill{{Name: "b"}, {Name: "first"}}).Error }),
			)
			if a.database.Dialect != schema.Postgres { // whose transaction cannot carry on
				require.Error(t, tx.Create([]Bill{{Name: "c"}, {FirmID: 2, Name: "first"}}).Error)
			}
			return tx.Create(&Bill{Name: "carries on"}).Error
		}))
		a.hasNoGaps(t, 6, retried, saved)
	})
}

func TestGaplessRowsThatExistKeepTheirNumbers(t *testing.T) {
	inEveryMode(t, billModels(), func(t *testing.T, a *app) {
		firm := &Firm{Bills: []Bill{{Name: "a"}, {Name: "b"}}}
		ok(t, a.Create(firm))
		ok(t, a.Save(&firm.Bills[0]))
		firm.Bills = append([]Bill{{Name: "c"}}, firm.Bills...)
		ok(t, a.Save(firm))
		firm.Bills = append(firm.Bills, Bill{Name: "d"})
		firm.Bills[1].Number, firm.Bills[2].Note = 0, "changed"
		ok(t, a.Session(&gorm.Session{FullSaveAssociations: true}).Save(firm))
		firm.Bills = append(firm.Bills, Bill{Name: "e", FirmID: firm.ID})
		saved := a.Save(firm.Bills)
		ok(t, saved)
		assert.Positive(t, saved.RowsAffected)

		a.hasNoGaps(t, 5, firm.Bills...)
		assert.Equal(t, []string{"a", "b", "c", "d", "e"}, a.texts(t, "SELECT name FROM bills ORDER BY number"))
		assert.Equal(t, []string{"b"}, a.texts(t, "SELECT name FROM bills WHERE note = 'changed'"))
	})
}

func TestGaplessUpsertsByAnotherKey(t *testing.T) {
	once(t, billModels(), func(t *testing.T, a *app) {
		ok(t, a.Create(&Bill{Name: "old"}))
		ways := []clause.Expression{
			clause.OnConflict{DoNothing: true},
			clause.OnConflict{Columns: byName, UpdateAll: true},
			clause.OnConflict{Columns: byName, DoUpdates: clause.AssignmentColumns([]string{"note", "number"})},
		}
		if ignore := upserts(a.database)["ignore"]; ignore != nil {
			ways = append(ways, ignore)
		}
		for i, upsert := range ways {
			bills := []Bill{{Name: fmt.Sprint(i), Number: 1}, {Name: "old"}}
			ok(t, a.Clauses(upsert).Create(bills))
			rows := []map[string]any{{"firm_id": 0, "name": "old"}, {"firm_id": 0, "name": fmt.Sprint("map", i)}}
			ok(t, a.Model(&Bill{}).Clauses(upsert).Create(rows))
			assert.Equal(t, []any{bills[1].ID, int64(1)}, []any{rows[0]["id"], rows[0]["number"]})

			// Both look new, and only one can be inserted.
			require.Error(t, a.Clauses(upsert).Create([]Bill{{Name: "twin"}, {Name: "twin"}}).Error)
			a.hasNoGaps(t, 3+2*i, bills...)
		}
	})
}

func TestGaplessUpsertsThatCannotBeAssured(t *testing.T) {
	once(t, billModels(), func(t *testing.T, a *app) {
		byNumber := clause.OnConflict{Columns: []clause.Column{{Name: "firm_id"}, {Name: "number"}}, UpdateAll: true}
		refused := map[schema.Dialect]clause.Expression{
			schema.MySQL:    replaceInto{},
			schema.Postgres: clause.OnConflict{Columns: []clause.Column{{Name: "lower(name)", Raw: true}}, DoNothing: true},
			schema.SQLite:   clause.Insert{Modifier: "OR REPLACE"},
		}
		bill := &Bill{Name: "a"}
		for _, db := range []*gorm.DB{
			a.Clauses(byNumber).Create(bill), a.Clauses(refused[a.database.Dialect]).Create(bill),
			a.Create([]*Bill{bill, bill}),
		} {
			assert.ErrorIs(t, db.Error, core.ErrUnsupported)
		}
		ok(t, a.Create(bill))
		a.hasNoGaps(t, 1, *bill)
	})
}

func TestGaplessImportAndAdoption(t *testing.T) {
	once(t, billModels(), func(t *testing.T, a *app) {
		importing := a.WithContext(core.WithImport(t.Context()))
		ok(t, importing.Create([]Bill{{Name: "b", Number: 2}, {Name: "c"}, {Name: "a", Number: 1}}))
		ok(t, importing.Save([]Bill{{Name: "d", Number: 4}}))
		dbtest.Exec(t, a.pool, "INSERT INTO bills (id, firm_id, number, name) VALUES (900, 7, 1, 'raw')")
		next := []Bill{{Name: "e"}, {FirmID: 7, Name: "f"}}
		ok(t, a.Create(next))
		assert.Equal(
			t,
			[]string{"a", "b", "c", "d", "e", "raw", "f"},
			a.texts(t, "SELECT name FROM bills ORDER BY firm_id, number"),
		)
		a.hasNoGaps(t, 7, next...)
	})
}

// cancelBeforeInsert ends the context after the numbers are drawn, and before the INSERT is sent.
type cancelBeforeInsert struct{ cancel context.CancelFunc }

func (c cancelBeforeInsert) ModifyStatement(stmt *gorm.Statement) {
	stmt.Clauses["VALUES"] = clause.Clause{AfterExpression: c}
}

func (c cancelBeforeInsert) Build(clause.Builder) { c.cancel() }

func TestGaplessWhenOneStatementsContextEnds(t *testing.T) {
	once(t, billModels(), func(t *testing.T, a *app) {
		require.ErrorIs(t, a.Transaction(func(tx *gorm.DB) error {
			ctx, cancel := context.WithCancel(t.Context())
			require.ErrorIs(
				t,
				tx.WithContext(ctx).Clauses(cancelBeforeInsert{cancel}).Create(&Bill{Name: "a"}).Error,
				context.Canceled,
			)
			return tx.Create(&Bill{Name: "b"}).Error
		}), sql.ErrTxDone)
		ok(t, a.Create(&Bill{Name: "b"}))
		a.hasNoGaps(t, 1)
	})
}

func TestGaplessInAFleet(t *testing.T) {
	onEngines(t, dbtest.Shared(), gormplugin.Config{}, billModels(), func(t *testing.T, a *app) {
		const processes, rounds = 4, 10
		var wg sync.WaitGroup
		for process := range processes {
			db := newApp(t, a.database, &options{gorm: gorm.Config{SkipDefaultTransaction: process%2 == 0}})
			wg.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(process)))
				for round := range rounds {
					var bills []Bill
					for _, firm := range random.Perm(3) {
						bills = append(bills, Bill{FirmID: int64(firm), Name: fmt.Sprint(process, round, firm)})
					}
					if random.IntN(2) == 0 {
						tx := db.Begin()
						assert.NoError(t, tx.Create(bills).Error)
						assert.NoError(t, tx.Rollback().Error)
					}
					// On SQLite another process may draw an id that was rolled back, so Save could meet its row.
					for i := 0; a.database.Dialect == schema.SQLite && i < len(bills); i++ {
						bills[i].ID = 0
					}
					assert.NoError(t, db.Save(bills).Error)
				}
			})
		}
		wg.Wait()
		a.hasNoGaps(t, processes*rounds*3)
	})
}

func TestGaplessUpsertFromAnotherScopeTakesNoRow(t *testing.T) {
	once(t, billModels(), func(t *testing.T, a *app) {
		ok(t, a.Create([]Bill{{FirmID: 1, Name: "a"}, {FirmID: 2, Name: "b", Note: "intact"}}))
		// MySQL tries unique keys in the order of their making.
		require.NoError(t, a.Migrator().DropIndex(&Bill{}, "idx_bills_name"))
		require.NoError(t, a.Migrator().CreateIndex(&Bill{}, "idx_bills_name"))
		a.Clauses(clause.OnConflict{Columns: byName, DoUpdates: clause.AssignmentColumns([]string{"note"})}).
			Create(&Bill{FirmID: 2, Name: "a", Note: "changed"})
		assert.Equal(t, []string{"intact"}, a.texts(t, "SELECT note FROM bills WHERE name = 'b'"))
		a.hasNoGaps(t, 2)
	})
}

// Audit reads in its hook, before any statement has met a gapless field.
type Audit struct {
	ID    int64
	Bills []Bill `gorm:"foreignKey:FirmID;constraint:-"`
}

func (*Audit) BeforeCreate(tx *gorm.DB) error { return tx.Find(&[]Audit{}).Error }

func TestTheFirstGaplessRowComesAfterARead(t *testing.T) {
	once(t, []any{&Audit{}, &Bill{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Audit{Bills: []Bill{{}}}))
		a.hasNoGaps(t, 1)
	})
}
