package gormtests

// A gapless number is used only by a row that gets inserted, whatever keeps the others out.

import (
	"fmt"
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

func TestConcurrentCreatesShareAnIdempotencyKey(t *testing.T) {
	onEngines(t, dbtest.Shared(), gormplugin.Config{}, billModels(), func(t *testing.T, a *app) {
		const rounds, clicks = 10, 8
		ok(t, a.Create(&Bill{FirmID: 1, Name: "first"}))
		for round := range rounds {
			bills := make([]Bill, clicks)
			var all sync.WaitGroup
			for i := range bills {
				bills[i] = Bill{FirmID: 1, Name: fmt.Sprint("request ", round)}
				create := func(db *gorm.DB) error {
					return db.Clauses(clause.OnConflict{DoNothing: true}).Create(&bills[i]).Error
				}
				all.Go(func() {
					if i%2 == 0 {
						assert.NoError(t, create(a.DB))
					} else {
						assert.NoError(t, a.Transaction(create))
					}
				})
			}
			all.Wait()
			a.hasNoGaps(t, round+2, bills...)
		}
	})
}

func TestABatchMeetsARowThatArrivesAfterItsLook(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{gorm: gorm.Config{TranslateError: true}}, billModels()...)
		ok(t, a.Create([]Bill{{FirmID: 1, Name: "old"}, {FirmID: 2, Name: "other"}}))
		rival := a.Begin()
		defer rival.Rollback()
		ok(t, rival.Create(&Bill{FirmID: 1, Name: "late"}))

		bills := []Bill{{FirmID: 1, Name: "new"}, {FirmID: 1, Name: "late"}, {FirmID: 1, Name: "old"}}
		for i := range bills {
			bills[i].Note = "upserted"
		}
		result := make(chan *gorm.DB)
		go func() {
			result <- a.Clauses(clause.OnConflict{Columns: byName, DoUpdates: clause.AssignmentColumns([]string{"note"})}).
				Create(bills)
		}()
		a.awaitLockWait(t, rival, "id_gapless")
		ok(t, rival.Commit())
		if err := (<-result).Error; !a.refusedAsStale(err) {
			require.NoError(t, err)
			a.hasNoGaps(t, 4, bills...)
			assert.EqualValues(t, 3, a.value(t, "SELECT COUNT(*) FROM bills WHERE note = 'upserted'"))
		}
	})
}

func TestASecondUpsertWithNoTime(t *testing.T) {
	inEveryMode(t, []any{&Docket{}}, func(t *testing.T, a *app) {
		ref, byRef := "request", []clause.Column{{Name: "ref"}}
		first := Docket{Ref: &ref}
		ok(t, a.Create(&first))
		for _, onConflict := range []clause.OnConflict{
			{DoNothing: true},
			{Columns: byRef, DoUpdates: clause.AssignmentColumns([]string{"prefix"})},
			{Columns: byRef, UpdateAll: true},
		} {
			again := Docket{Ref: &ref}
			ok(t, a.Clauses(onConflict).Create(&again))
			assert.Equal(t, []any{first.ID, first.Number, true}, []any{again.ID, again.Number, first.At.Equal(again.At)})
		}
	})
}

func TestARowThatItsTableSkipsUsesNoNumber(t *testing.T) {
	engines := append(dbtest.SQLiteFiles(), dbtest.Postgres) // MySQL has no such table
	onEngines(t, engines, gormplugin.Config{}, nil, func(t *testing.T, a *app) {
		const columns = "id BIGINT PRIMARY KEY, firm_id BIGINT, number BIGINT, note TEXT, name TEXT"
		if a.database.Dialect == schema.SQLite {
			dbtest.Exec(t, a.pool, "CREATE TABLE bills ("+columns+" UNIQUE ON CONFLICT IGNORE, UNIQUE (firm_id, number))")
		} else {
			dbtest.Exec(t, a.pool, "CREATE TABLE bills ("+columns+", UNIQUE (firm_id, number))",
				"CREATE FUNCTION once() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN "+
					"IF EXISTS (SELECT 1 FROM bills WHERE name = NEW.name) THEN RETURN NULL; END IF; RETURN NEW; END$$",
				"CREATE TRIGGER once BEFORE INSERT ON bills FOR EACH ROW EXECUTE FUNCTION once()")
		}
		ok(t, a.Create([]Bill{{FirmID: 1, Name: "a"}, {FirmID: 2, Name: "b"}, {FirmID: 2, Name: "c"}}))
		skipped := Bill{FirmID: 1, Name: "a"}
		ok(t, a.Create(&skipped))
		assert.Equal(t, Bill{FirmID: 1, Name: "a"}, skipped)

		tx := a.Begin()
		defer tx.Rollback()
		err := tx.Create([]Bill{{FirmID: 1, Name: "a"}, {FirmID: 1, Name: "d"}}).Error
		require.ErrorIs(t, err, core.ErrUnsupported)
		assert.Regexp(t, "Bill.Number: .*one at a time", err)
		assert.Error(t, tx.Commit().Error)

		ok(t, a.Create(&Bill{FirmID: 1, Name: "e"}))
		a.hasNoGaps(t, 4)
	})
}
