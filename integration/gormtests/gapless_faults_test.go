package gormtests

// These are the ways in which a gapless number could be copied or skipped.

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

func TestAGaplessKeyIsRefused(t *testing.T) {
	type Receipt struct {
		Tenant int64 `gorm:"primaryKey;autoIncrement:false"`
		Number int64 `gorm:"primaryKey;autoIncrement:false" idgen:"gapless,per=Tenant"`
	}
	once(t, []any{&Receipt{}}, func(t *testing.T, a *app) {
		for _, err := range []error{a.Create(&Receipt{}).Error, a.ids.Prepare(t.Context(), &Receipt{})} {
			require.ErrorIs(t, err, core.ErrInvalidTag)
			assert.Regexp(t, "Receipt.Number: .*another key", err)
		}
	})
}

// Paper has no index on its number, which would turn some wrong results into errors.
type Paper struct {
	ID     int64
	Ref    string `gorm:"size:64;uniqueIndex"`
	Number int64  `idgen:"gapless" gorm:"uniqueIndex"`
}

func (a *app) papers(t *testing.T) (rows []string) {
	t.Helper()
	var all []Paper
	ok(t, a.Order("number").Find(&all))
	for _, p := range all {
		rows = append(rows, fmt.Sprint(p.Ref, p.Number))
	}
	return rows
}

func TestABatchThatRenamesAKeyAndReusesIt(t *testing.T) {
	once(t, []any{&Paper{}}, func(t *testing.T, a *app) {
		old := Paper{Ref: "a"}
		ok(t, a.Create(&old))
		old.Ref = "b"
		ok(t, a.Save([]Paper{old, {Ref: "a"}}))
		old.Ref = "c"
		ok(t, a.Save([]Paper{{Ref: "b"}, old}))
		assert.Equal(t, []string{"c1", "a2", "b3"}, a.papers(t))
	})
}

func TestAFailedUpsertInATransactionChangesNothing(t *testing.T) {
	inEveryMode(t, []any{&Paper{}}, func(t *testing.T, a *app) {
		old := Paper{Ref: "a"}
		ok(t, a.Create(&old))
		require.NoError(t, a.Transaction(func(tx *gorm.DB) error {
			require.Error(t, tx.Save([]Paper{{ID: old.ID, Ref: "renamed"}, {Ref: "twin"}, {Ref: "twin"}}).Error)
			importing := tx.WithContext(core.WithImport(t.Context()))
			require.Error(t, importing.Save([]Paper{{old.ID, "a", 50}, {Ref: "twin"}, {Ref: "twin"}}).Error)
			return tx.Save([]Paper{old, {Ref: "b"}}).Error
		}))
		assert.Equal(t, []string{"a1", "b2"}, a.papers(t))
	})
}

func TestAStoredRowThatChangesAfterTheSnapshot(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Paper{}}, func(t *testing.T, a *app) {
		var want []string
		byRef := []clause.Column{{Name: "ref"}}
		for i, upsert := range []clause.OnConflict{{Columns: byRef, UpdateAll: true}, {DoNothing: true}} {
			renamed, deleted := Paper{Ref: fmt.Sprint("a", i, "-")}, Paper{Ref: fmt.Sprint("b", i, "-")}
			ok(t, a.Create([]*Paper{&renamed, &deleted}))
			meanwhile := func() {
				ok(t, a.Model(&Paper{ID: renamed.ID}).Update("ref", "was "+renamed.Ref))
				ok(t, a.Delete(&deleted))
			}
			require.NoError(t, a.afterSnapshot(t, "papers", meanwhile, func(tx *gorm.DB) error {
				return tx.Clauses(upsert).Create([]Paper{{Ref: renamed.Ref}, {Ref: deleted.Ref}}).Error
			}))
			want = append(
				want,
				fmt.Sprint("was ", renamed.Ref, 4*i+1),
				fmt.Sprint(renamed.Ref, 4*i+3),
				fmt.Sprint(deleted.Ref, 4*i+4),
			)
		}
		assert.Equal(t, want, a.papers(t))
	})
}

func TestARowOutsideAPartialIndexIsNew(t *testing.T) {
	type Claim struct {
		ID       int64 `idgen:"snowflake"`
		Customer int64 `                  gorm:"uniqueIndex:one_open,where:status <> 'paid'"`
		Status   string
		Number   int64 `idgen:"gapless" gorm:"uniqueIndex"`
	}
	type Payment struct {
		ID      int64
		ClaimID int64
		Claim   Claim
	}
	onEngines(
		t,
		append(dbtest.SQLiteFiles(), dbtest.Postgres),
		gormplugin.Config{},
		[]any{&Payment{}},
		func(t *testing.T, a *app) {
			open := Claim{Customer: 7, Status: "open"}
			ok(t, a.Create(&open))
			ok(t, a.Create(&Payment{Claim: Claim{Customer: 7, Status: "paid"}}))
			ok(t, a.Create(&Payment{Claim: Claim{Customer: 7, Status: "overdue"}}))
			assert.Equal(
				t,
				[]int64{2, 1},
				a.integers(t, "SELECT number FROM payments p JOIN claims c ON c.id = claim_id ORDER BY p.id"),
			)
		},
	)
}

func TestADeadlineDuringTheInsertEndsTheTransaction(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Paper{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Paper{Ref: "a"}))
		blocker := a.Begin()
		defer blocker.Rollback()
		ok(t, blocker.Exec("INSERT INTO papers (ref, number) VALUES ('held', 0)"))

		tx := a.Begin()
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		require.Error(t, tx.WithContext(ctx).Create(&Paper{Ref: "held"}).Error)
		ok(t, blocker.Rollback())
		assert.Error(t, tx.Create(&Paper{Ref: "carries on"}).Error)
		assert.Error(t, tx.Commit().Error)

		ok(t, a.Create(&Paper{Ref: "b"}))
		assert.Equal(t, []string{"a1", "b2"}, a.papers(t))
	})
}

func TestAWriteThatSQLitesDriverSkipsIsNoSuccess(t *testing.T) {
	type Paper struct {
		ID     int64  `gorm:"autoIncrement:false" idgen:"snowflake"` // so GORM sends an Exec, with no RETURNING
		Ref    string `gorm:"size:64;uniqueIndex"`
		Number int64  `idgen:"gapless" gorm:"uniqueIndex"`
	}
	for name, c := range map[string]struct {
		skipped string
		write   func(tx *gorm.DB, stored Paper) error
	}{
		"a create": {"INSERT INTO `papers`", func(tx *gorm.DB, _ Paper) error { return tx.Create(&Paper{Ref: "b"}).Error }},
		"a map": {"INSERT INTO `papers`", func(tx *gorm.DB, _ Paper) error {
			return tx.Model(&Paper{}).Create(map[string]any{"ref": "b"}).Error
		}},
		"an import": {"UPDATE `papers` SET `number`", func(tx *gorm.DB, stored Paper) error {
			return tx.WithContext(core.WithImport(tx.Statement.Context)).Model(&stored).Update("number", 50).Error
		}},
		"the undoing of a failed upsert": {"ROLLBACK TO", func(tx *gorm.DB, stored Paper) error {
			return tx.Save([]Paper{{ID: stored.ID, Ref: "renamed"}, {Ref: "twin"}, {Ref: "twin"}}).Error
		}},
	} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, []dbtest.Engine{dbtest.SQLite}, func(t *testing.T, d dbtest.Database) {
				a, stored := newApp(t, d.Skipping(), &options{}, &Paper{}), Paper{Ref: "a"}
				ok(t, a.Create(&stored))
				tx := a.Begin()
				assert.Error(t, c.write(tx.WithContext(dbtest.EndsAt(t.Context(), c.skipped)), stored))
				assert.Error(t, tx.Commit().Error)
				ok(t, a.Create(&Paper{Ref: "c"}))
				assert.Equal(t, []string{"a1", "c2"}, a.papers(t))
			})
		})
	}
}

func TestTheCauseSurvivesTheRollbackOfGORMsTransaction(t *testing.T) {
	once(t, billModels(), func(t *testing.T, a *app) {
		assert.ErrorIs(t, a.Model(&Bill{}).Create(map[string]any{"note": unsendable{errRejected}}).Error, errRejected)
		ok(t, a.Create(&Bill{}))
		a.hasNoGaps(t, 1)
	})
}

// unsendable fails as it is sent.
type unsendable struct{ err error }

func (u unsendable) Value() (driver.Value, error) { return nil, u.err }

func TestAValueInAnErrorsTextDecidesNothing(t *testing.T) {
	inEveryMode(t, []any{&Paper{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Paper{Ref: "sql: Scan error"}))
		require.NoError(t, a.Transaction(func(tx *gorm.DB) error {
			create := func(tx *gorm.DB) error { return tx.Create(&Paper{Ref: "sql: Scan error"}).Error }
			if a.database.Dialect == schema.Postgres {
				create = func(tx *gorm.DB) error {
					return tx.Transaction(func(tx *gorm.DB) error { return tx.Create(&Paper{Ref: "sql: Scan error"}).Error })
				}
			}
			err := create(tx)
			require.Error(t, err)
			assert.Equal(t, a.TranslateError, errors.Is(err, gorm.ErrDuplicatedKey))
			assert.NotErrorIs(t, err, core.ErrIDTaken)
			return tx.Create(&Paper{Ref: "b"}).Error
		}))
		assert.Equal(t, []string{"sql: Scan error1", "b2"}, a.papers(t))
	})
}

func TestADeadlocksVictimThatCarriesOn(t *testing.T) {
	onEngines(
		t,
		[]dbtest.Engine{dbtest.MySQL, dbtest.MariaDB},
		gormplugin.Config{},
		[]any{&Paper{}},
		func(t *testing.T, a *app) {
			ok(t, a.Create([]Paper{{Ref: "a"}, {Ref: "b"}}))
			lock := func(tx *gorm.DB, ref string) error {
				return tx.Exec("UPDATE papers SET ref = ref WHERE ref = ?", ref).Error
			}
			txs, errs := []*gorm.DB{a.Begin(), a.Begin()}, make([]error, 2)
			require.NoError(t, errors.Join(lock(txs[0], "a"), lock(txs[1], "b")))
			var wg sync.WaitGroup
			for i, ref := range []string{"b", "a"} {
				wg.Go(func() {
					if errs[i] = lock(txs[i], ref); errs[i] == nil {
						txs[i].Commit()
					}
				})
			}
			wg.Wait()
			victim := txs[slices.IndexFunc(errs, func(err error) bool { return err != nil })]
			assert.Error(t, victim.Create(&Paper{Ref: "a"}).Error)
			victim.Commit()

			ok(t, a.Create(&Paper{Ref: "c"}))
			assert.Equal(t, []string{"a1", "b2", "c3"}, a.papers(t))
		},
	)
}

func TestWhatIsNoTransactionDrawsNoGaplessNumber(t *testing.T) {
	once(t, []any{&Paper{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Paper{Ref: "a"}))
		series, err := a.ids.Generator().Series(core.Tag{Strategy: core.StrategyGapless, Biz: "papers"})
		require.NoError(t, err)
		draw := func(db *gorm.DB) error {
			_, err := series.Next(leafdao.WithTx(t.Context(), db.Statement.ConnPool), core.Row{})
			return err
		}
		assert.Error(t, draw(a.Session(&gorm.Session{PrepareStmt: true})))
		assert.Error(t, a.Connection(draw))
		ok(t, a.Create(&Paper{Ref: "b"}))
		assert.Equal(t, []string{"a1", "b2"}, a.papers(t))
	})
}

// Panicker creates a gapless row in each of its hooks, and then panics.
type Panicker struct{ ID int64 }

func (*Panicker) AfterSave(tx *gorm.DB) error {
	panic(tx.Create(&Paper{Ref: "lost"}).Error)
}

func (p *Panicker) AfterDelete(tx *gorm.DB) error { return p.AfterSave(tx) }

type PanickingPaper Paper

func (PanickingPaper) TableName() string { return "papers" }

func (*PanickingPaper) AfterCreate(*gorm.DB) error { panic("in a hook") }

// panicking panics as the INSERT is built, after its number is drawn.
type panicking struct{}

func (panicking) GormValue(context.Context, *gorm.DB) clause.Expr { panic("in a value") }

func TestARecoveredPanicLeavesNoCounterLocked(t *testing.T) {
	once(t, []any{&Paper{}, &Panicker{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Paper{Ref: "a"}))
		badValue := func(db *gorm.DB) { db.Model(&Paper{}).Create(map[string]any{"ref": panicking{}}) }
		for i, run := range []func(){
			func() { a.Create(&PanickingPaper{}) },
			func() { a.Create(&Panicker{}) },
			func() { a.Save(&Panicker{ID: 1}) },
			func() { a.Delete(&Panicker{ID: 1}) },
			func() { badValue(a.DB) },
			func() { badValue(a.Session(&gorm.Session{SkipDefaultTransaction: true})) },
			func() {
				tx := a.Begin()
				defer tx.Commit()
				badValue(tx)
			},
		} {
			require.Panics(t, run, i)
			require.Eventually(t, func() bool { return a.pool.Stats().InUse == 0 }, 5*time.Second, time.Millisecond, i)
		}
		ok(t, a.Create(&Paper{Ref: "b"}))
		assert.Equal(t, []string{"a1", "b2"}, a.papers(t))
	})
}

func TestADailyUpsertMeetsYesterdaysRow(t *testing.T) {
	type Visit struct {
		ID     int64
		Name   string    `gorm:"size:64;uniqueIndex"`
		Day    time.Time `gorm:"uniqueIndex:daily"`
		Number int64     `gorm:"uniqueIndex:daily"   idgen:"segment,reset=day,at=Day,zone=UTC"`
		Count  int
	}
	once(t, []any{&Visit{}}, func(t *testing.T, a *app) {
		upsert := a.Clauses(clause.OnConflict{Columns: byName, DoUpdates: clause.AssignmentColumns([]string{"count"})}).
			Session(&gorm.Session{})
		for day := 1; day <= 3; day++ {
			visit := Visit{Name: "ann", Day: time.Date(2026, 5, day, 0, 0, 0, 0, time.UTC), Count: day}
			ok(t, upsert.Create(&visit))
			assert.EqualValues(t, 1, visit.Number)
		}
		assert.EqualValues(t, 3, a.value(t, "SELECT count FROM visits"))

		// A row that does hold today's next number is still spared.
		today := time.Date(2026, 5, 3, 0, 0, 0, 0, time.UTC)
		ok(t, a.Exec("INSERT INTO visits (name, day, number, count) VALUES ('raw', ?, 2, 0)", today))
		assert.ErrorIs(t, upsert.Create(&Visit{Name: "bob", Day: today, Count: 9}).Error, core.ErrIDTaken)
		assert.Zero(t, a.value(t, "SELECT count FROM visits WHERE name = 'raw'"))
	})
}
