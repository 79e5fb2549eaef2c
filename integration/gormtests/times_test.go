package gormtests

// A numbered row keeps the time that dates its number.

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

func TestAStaleDraftDoesNotEraseTheTimeOfIssue(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		erase := clause.OnConflict{Columns: byID, DoUpdates: clause.Assignments(map[string]any{"issued_at": nil})}
		for way, write := range map[string]func(stale []Invoice) error{
			"Save":            func(s []Invoice) error { return errors.Join(a.Save(&s[0]).Error, a.Save(&s[1]).Error) },
			"Save of a slice": func(s []Invoice) error { return a.Save(s).Error },
			"Update":          func(s []Invoice) error { return a.Model(s).Update("IssuedAt", nil).Error },
			"SQL":             func(s []Invoice) error { return a.Model(s).Update("issued_at", gorm.Expr("NULL")).Error },
			"upsert of NULL":  func(s []Invoice) error { return a.Clauses(erase).Create(s).Error },
		} {
			stale := a.drafts(t, 1, 1)
			issued := stale[0]
			require.NoError(t, a.ids.Assign(a.DB, &issued, "Number"))
			ok(t, a.Model(&Invoice{ID: stale[1].ID}).Update("IssuedAt", issueDay))
			require.NoError(t, write(stale), way)

			var stored []Invoice
			ok(t, a.Order("id").Find(&stored, []int64{stale[0].ID, stale[1].ID}))
			assert.Equal(t, issued.Number, stored[0].Number, way)
			assert.True(t, stored[0].IssuedAt != nil && issued.IssuedAt.Equal(*stored[0].IssuedAt), way)
			assert.Nil(t, stored[1].IssuedAt, "a draft's time may be cleared, by %s", way)

			ok(t, a.Model(&issued).Update("IssuedAt", nil))
			assert.NotNil(t, issued.IssuedAt, "the struct keeps it too")
		}
	})
}

// Slip shows its year in its number, and Turn does not.
type Slip struct {
	ID     int64
	At     time.Time
	Number string `idgen:"segment,reset=year,at=At,zone=UTC,format={yyyy}-{n}" gorm:"size:32;uniqueIndex"`
	Note   string
}

type Turn struct {
	ID     int64
	At     time.Time
	Number string `idgen:"gapless,reset=year,at=At,zone=Europe/Warsaw"`
	Note   string
}

func TestARowSavedWithoutItsTimeKeepsIt(t *testing.T) {
	inEveryMode(t, []any{&Slip{}, &Turn{}}, func(t *testing.T, a *app) {
		keepsItsTime[Slip](t, a)
		keepsItsTime[Turn](t, a)
	})
}

func keepsItsTime[Row Slip | Turn](t *testing.T, a *app) {
	t.Helper()
	june := time.Date(2020, 6, 1, 12, 0, 0, 0, time.UTC)
	july := june.AddDate(0, 1, 0)
	rows := []Row{Row(Slip{At: june}), Row(Slip{At: june})}
	ok(t, a.Create(rows))
	first, second := Slip(rows[0]), Slip(rows[1])
	timeOf := func(id int64) time.Time {
		var stored Row
		ok(t, a.Take(&stored, id))
		return Slip(stored).At.UTC()
	}
	for _, note := range []string{"changed", "changed"} { // on MySQL, the second Save goes on to an upsert
		for _, number := range []string{"", first.Number} {
			row := Row(Slip{ID: first.ID, Number: number, Note: note})
			ok(t, a.Save(&row))
			assert.Equal(t, june, timeOf(first.ID))
		}
	}
	for _, number := range []string{"", first.Number} {
		mixed := []Row{Row(Slip{}), Row(Slip{ID: first.ID, Number: number}), Row(Slip{ID: second.ID, At: july})}
		ok(t, a.Save(mixed))
		assert.Equal(t, []time.Time{june, july}, []time.Time{timeOf(first.ID), timeOf(second.ID)})
		assert.Equal(t, june, Slip(mixed[1]).At.UTC(), "the struct's time agrees with its number")
		assert.WithinDuration(t, time.Now(), timeOf(Slip(mixed[0]).ID), time.Hour)
	}
}

func TestARowNewerThanTheSnapshotKeepsItsTime(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Slip{}}, func(t *testing.T, a *app) {
		june := time.Date(2020, 6, 1, 12, 0, 0, 0, time.UTC)
		slip := Slip{At: june}
		require.NoError(t, a.afterSnapshot(t, "slips", func() { ok(t, a.Create(&slip)) }, func(tx *gorm.DB) error {
			return tx.Save([]Slip{{ID: slip.ID, Note: "changed"}}).Error
		}))
		var stored Slip
		ok(t, a.Take(&stored))
		assert.Equal(t, []any{june, "2020-1", "changed"}, []any{stored.At.UTC(), stored.Number, stored.Note})
	})
}

func TestACounterFindsItsRowsInTheTagsZone(t *testing.T) {
	once(t, []any{&Turn{}}, func(t *testing.T, a *app) {
		newYear := time.Date(2027, 1, 1, 0, 0, 0, 0, time.FixedZone("Warsaw", 3600))
		ok(t, a.Exec("INSERT INTO turns (at, number) VALUES (?, '7'), (?, '50')", newYear, newYear.Add(-time.Minute)))
		turn := Turn{At: newYear}
		ok(t, a.Create(&turn))
		assert.Equal(t, "8", turn.Number)
	})
}

func TestAFiscalYearWithALuhnDigit(t *testing.T) {
	type Voucher struct {
		ID     int64
		At     time.Time
		Number string `idgen:"gapless,reset=year,fiscal=4,at=At,zone=UTC,format={yy}{yy+1}{n}{luhn}" gorm:"size:32;uniqueIndex"` //nolint:lll // a tag cannot be split
	}
	once(t, []any{&Voucher{}}, func(t *testing.T, a *app) {
		april := time.Date(2027, 4, 1, 0, 0, 0, 0, time.UTC)
		ok(t, a.Exec("INSERT INTO vouchers (at, number) VALUES (?, '262717')", april.AddDate(0, -6, 0)))
		ok(t, a.Create([]Voucher{{At: april.Add(-time.Second)}, {At: april}}))
		assert.Equal(t, []string{"262717", "262725", "272815"}, a.texts(t, "SELECT number FROM vouchers ORDER BY id"))
	})
}
