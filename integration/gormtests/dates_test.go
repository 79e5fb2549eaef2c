package gormtests

// A number's date is that of the time which its row stores.

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

func TestAnInstantNeedsAZone(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		a := withChits(t, d, "gapless,reset=year,at=At")
		const cure = "Chit.At holds an instant, whose date depends on where it is read; add the zone"
		assert.ErrorContains(t, a.ids.Prepare(t.Context(), &Chit{}), cure, "before the migration")
		require.NoError(t, a.AutoMigrate(&Chit{}))
		assert.ErrorContains(t, a.Create(&Chit{At: issueDay}).Error, cure)
		_, err := a.ids.Peek(a.DB, &Chit{At: issueDay}, "Number")
		assert.ErrorContains(t, err, cure)
	})
}

func TestADateNeedsNoZone(t *testing.T) {
	type Dated struct {
		ID     int64
		On     time.Time `gorm:"type:date;column:dated_on"`
		Number int64     `idgen:"gapless,reset=year,at=On"`
	}
	t.Parallel()
	for name, cfg := range map[string]gormplugin.Config{"database": {}, "memory": {Store: core.NewMemoryStore()}} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
				a := newApp(t, d, &options{plugin: cfg, prepare: true}, &Dated{})
				ok(t, a.Create(&Dated{}))
			})
		})
	}
}

func TestARowMustTellItsPeriod(t *testing.T) {
	t.Parallel()
	a := newApp(t, dbtest.SQLite.Create(t), &options{}, &Chit{})
	err := a.ids.Register(&Chit{}, "Number", "segment,reset=day")
	if err == nil {
		err = a.Create(&Chit{}).Error
	}
	assert.ErrorContains(t, err, "Chit.Number: idgen: invalid tag: a stored row would not tell which day")
}

func TestATimestampWithAZoneHoldsUTC(t *testing.T) {
	type Stamped struct {
		ID     int64
		At     time.Time `gorm:"type:timestamp"`
		Number *string   `idgen:"gapless,deferred,reset=year,at=At,zone=Europe/Berlin,format={yyyy}-{n}" gorm:"unique"`
	}
	engines := []dbtest.Engine{dbtest.Postgres, dbtest.PostgresPQ}
	onEngines(t, engines, gormplugin.Config{}, []any{&Stamped{}}, func(t *testing.T, a *app) {
		newYear := time.Date(2027, 1, 1, 0, 0, 0, 0, time.FixedZone("CET", 3600))
		err := a.Create(&Stamped{At: newYear}).Error
		require.ErrorIs(t, err, core.ErrInvalidRow)
		assert.ErrorContains(t, err, "call UTC() on the time")

		row := Stamped{At: newYear.UTC()}
		ok(t, a.Create(&row))
		require.NoError(t, a.ids.Assign(a.DB, &row, "Number"))
		assert.Equal(t, "2027-1", *row.Number)
	})
}

func TestTimesRiseWithGaplessNumbers(t *testing.T) {
	type Tick struct {
		ID     int64
		At     time.Time
		Number int64 `idgen:"gapless,reset=year,at=At,zone=UTC"`
	}
	began := time.Now()
	cfg := gormplugin.Config{Core: core.Config{Now: func() time.Time { return issueDay.Add(time.Since(began)) }}}
	onEngines(t, dbtest.Servers(), cfg, []any{&Tick{}}, func(t *testing.T, a *app) {
		var writers sync.WaitGroup
		for range 8 {
			writers.Go(func() {
				for range 15 {
					assert.NoError(t, a.Create(&Tick{}).Error)
				}
			})
		}
		writers.Wait()
		assert.Zero(t, a.value(t, "SELECT COUNT(*) FROM ticks a, ticks b WHERE a.at < b.at AND a.number > b.number"))
	})
}
