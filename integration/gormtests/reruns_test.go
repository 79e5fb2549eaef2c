package gormtests

// A transaction that was rolled back is run again, with the structs as the first try has left them.

import (
	"cmp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
)

// Receipt is numbered by Assign, and Docket when it is created.
type Receipt struct {
	ID     int64   `idgen:"segment,biz=receipt_key"`
	Prefix string  `gorm:"size:8"`
	Number *string `idgen:"gapless,deferred,reset=year,at=At,zone=UTC,format={Prefix}-{yyyy}-{n}" gorm:"size:32;uniqueIndex"` //nolint:lll // a tag cannot be split
	At     *time.Time
	Note   string
}

type Docket struct {
	ID     int64
	Prefix string `gorm:"size:8"`
	Number string `idgen:"gapless,reset=year,at=At,zone=UTC,format={Prefix}-{yyyy}-{n}" gorm:"size:32;uniqueIndex"`
	At     time.Time
	Ref    *string `gorm:"size:8;uniqueIndex"`
}

// withYears runs test with a clock that starts in 2027, and that nextYear moves on.
func withYears(t *testing.T, test func(t *testing.T, a *app, nextYear func())) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		var opts options
		var years atomic.Int64
		opts.plugin.Core.Now = func() time.Time { return issueDay.AddDate(int(years.Load()), 0, 0) }
		test(t, newApp(t, d, &opts, &Receipt{}, &Docket{}), func() { years.Add(1) })
	})
}

func (a *app) rollBack(t *testing.T, work func(tx *gorm.DB) error) {
	t.Helper()
	require.ErrorIs(t, a.Transaction(func(tx *gorm.DB) error { return cmp.Or(work(tx), errRejected) }), errRejected)
}

func TestAWriteAndAnAssignAreRunAgain(t *testing.T) {
	type way struct {
		stored bool
		write  func(tx *gorm.DB, r *Receipt) *gorm.DB
	}
	for name, way := range map[string]way{
		"Create":              {false, func(tx *gorm.DB, r *Receipt) *gorm.DB { return tx.Create(r) }},
		"Save of a new row":   {false, func(tx *gorm.DB, r *Receipt) *gorm.DB { return tx.Save(r) }},
		"Save of a new slice": {false, func(tx *gorm.DB, r *Receipt) *gorm.DB { return tx.Save([]*Receipt{r}) }},
		"Save":                {true, func(tx *gorm.DB, r *Receipt) *gorm.DB { return tx.Save(r) }},
		"Save of a slice":     {true, func(tx *gorm.DB, r *Receipt) *gorm.DB { return tx.Save([]*Receipt{r}) }},
		"Updates":             {true, func(tx *gorm.DB, r *Receipt) *gorm.DB { return tx.Updates(r) }},
	} {
		t.Run(name, func(t *testing.T) {
			withYears(t, func(t *testing.T, a *app, nextYear func()) {
				r, rival := Receipt{Prefix: "A"}, Receipt{Prefix: "B"}
				if ok(t, a.Create(&rival)); way.stored {
					ok(t, a.Create(&r))
				}
				work := func(tx *gorm.DB) error {
					r.Note = "issued"
					if err := way.write(tx, &r).Error; err != nil {
						return err
					}
					return a.ids.Assign(tx, &r, "Number")
				}
				a.rollBack(t, work)
				require.NoError(t, a.ids.Assign(a.DB, &rival, "Number"))
				a.rollBack(t, work)
				assert.Equal(t, "A-2027-2", *r.Number)

				nextYear()
				require.NoError(t, a.Transaction(work))
				var stored Receipt
				ok(t, a.Take(&stored, r.ID))
				assert.Equal(t, []any{"A-2028-1", 2028, "issued"}, []any{*stored.Number, stored.At.Year(), stored.Note})
				assert.Equal(t, []any{"A-2028-1", 2028}, []any{*r.Number, r.At.Year()})
			})
		})
	}
}

func TestACreateIsRunAgainAfterARivalHasTakenItsCount(t *testing.T) {
	withYears(t, func(t *testing.T, a *app, nextYear func()) {
		ok(t, a.Create(&Docket{ID: 50, Prefix: "B"}))
		dockets := []Docket{{Prefix: "A"}, {Prefix: "A", At: issueDay}}
		work := func(tx *gorm.DB) error { return tx.Create(dockets).Error }
		a.rollBack(t, work)
		ok(t, a.Create(&Docket{ID: 40, Prefix: "B"}))
		nextYear()
		require.NoError(t, a.Transaction(work))
		assert.Equal(t, []string{"A-2028-1", "A-2027-3"}, []string{dockets[0].Number, dockets[1].Number},
			"only a time that idgen set is set again")

		forgotten := Docket{ID: 90, Prefix: "A", Number: "A-2027-2", At: issueDay}
		assert.ErrorIs(t, a.Create(&forgotten).Error, core.ErrNumberChange, "that number was given to another key")
	})
}

func TestAReassignOfADraftIsRunAgain(t *testing.T) {
	withYears(t, func(t *testing.T, a *app, nextYear func()) {
		r := Receipt{Prefix: "A"}
		ok(t, a.Create(&r))
		work := func(tx *gorm.DB) error { return a.ids.Reassign(tx, &r, "Number") }
		a.rollBack(t, work)
		nextYear()
		require.NoError(t, a.Transaction(work))
		assert.Equal(t, []any{"A-2028-1", 2028}, []any{*r.Number, r.At.Year()})
	})
}

func TestAFailedCreateLeavesNoTimeBehind(t *testing.T) {
	withYears(t, func(t *testing.T, a *app, nextYear func()) {
		ref := "taken"
		ok(t, a.Create(&Docket{Ref: &ref}))
		docket := Docket{Prefix: "A", Ref: &ref}
		require.Error(t, a.Create(&docket).Error)
		docket.Ref = nil
		nextYear()
		ok(t, a.Create(&docket))
		assert.Equal(t, "A-2028-1", docket.Number)
	})
}

func TestAStructOfATryThatWasRolledBackOverwritesNothing(t *testing.T) {
	withYears(t, func(t *testing.T, a *app, nextYear func()) {
		r := Receipt{Prefix: "A"}
		ok(t, a.Create(&r))
		a.rollBack(t, func(tx *gorm.DB) error { return a.ids.Assign(tx, &r, "Number") })
		nextYear()
		require.NoError(t, a.ids.Assign(a.DB, &Receipt{ID: r.ID}, "Number"))
		r.Note = "stale"
		ok(t, a.Save([]Receipt{r}))
		ok(t, a.Save(&r))
		var stored Receipt
		ok(t, a.Take(&stored))
		assert.Equal(t, []any{"A-2028-1", 2028, "stale"}, []any{*stored.Number, stored.At.Year(), stored.Note})
	})
}

func TestACommittedTimeIsWrittenLikeAnyOther(t *testing.T) {
	withYears(t, func(t *testing.T, a *app, _ func()) {
		r := Receipt{Prefix: "A"}
		ok(t, a.Create(&r))
		require.NoError(t, a.ids.Assign(a.DB, &r, "Number"))
		ok(t, a.Model(&Receipt{ID: r.ID}).Update("at", issueDay.AddDate(0, 1, 0)))
		ok(t, a.Save(&r))
		var stored Receipt
		ok(t, a.Take(&stored))
		assert.Equal(t, issueDay, stored.At.UTC())
	})
}
