package gormtests

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

type narrowKey struct {
	ID int16 `idgen:"segment"`
}

type narrowColumn struct {
	ID int64 `gorm:"type:smallint;autoIncrement:false" idgen:"segment"`
}

// inNewProcess runs work with a plugin of its own, as after a restart.
func inNewProcess(t *testing.T, a *app, cfg gormplugin.Config, work func(db *gorm.DB, ids *gormplugin.Plugin)) {
	t.Helper()
	db, ids := connect(t, a.database, a.pool, &gorm.Config{}), gormplugin.New(cfg)
	require.NoError(t, db.Use(ids))
	work(db, ids)
	require.NoError(t, ids.Close())
}

func TestRestartsDoNotUseUpANarrowKey(t *testing.T) {
	once(t, []any{&narrowKey{}, &narrowColumn{}}, func(t *testing.T, a *app) {
		const starts, step = 40, 32767 / 1024
		var key narrowKey
		var column narrowColumn
		for range starts {
			inNewProcess(t, a, gormplugin.Config{}, func(db *gorm.DB, ids *gormplugin.Plugin) {
				require.NoError(t, ids.Prepare(t.Context(), &narrowKey{}, &narrowColumn{}))
				key, column = narrowKey{}, narrowColumn{}
				ok(t, db.Create(&key))
				ok(t, db.Create(&column))
			})
		}
		assert.LessOrEqual(t, int(key.ID), starts*step)
		assert.EqualValues(t, step, a.value(t, "SELECT step FROM id_segment WHERE business_type = 'narrow_keys'"))
		if a.database.Dialect != schema.SQLite { // whose columns hold any integer
			assert.LessOrEqual(t, int(column.ID), starts*step)
		}
	})
}

func TestAnOldCountersStepDoesNotUseUpANarrowKey(t *testing.T) {
	once(t, []any{&narrowKey{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&narrowKey{}))
		ok(t, a.Exec("UPDATE id_segment SET step = 1000"))
		for _, want := range []int16{32, 63} {
			inNewProcess(t, a, gormplugin.Config{}, func(db *gorm.DB, _ *gormplugin.Plugin) {
				var row narrowKey
				ok(t, db.Create(&row))
				assert.Equal(t, want, row.ID)
			})
		}
	})
}

// Each of these has room for four digits, for another reason.
type (
	dailyByFormat struct {
		ID     int64
		Shop   string `gorm:"size:10"`
		Number string `gorm:"size:40;unique" idgen:"segment,per=Shop,reset=day,format={yyyyMMdd}{Shop}{n},width=4"`
	}
	dailyByColumn struct {
		ID     int64
		Number string `gorm:"size:13;unique" idgen:"segment,reset=day,format={yyyyMMdd}-{n},width=4"`
	}
	dailyByShop struct {
		ID     int64
		Shop   string `gorm:"size:10"`
		Number string `gorm:"size:17;unique" idgen:"segment,per=Shop,reset=day,format={Shop}-{yyyyMMdd}-{n},width=4"`
	}
)

func TestAFailoverGapLeavesRoomInANarrowColumn(t *testing.T) {
	models := []any{&dailyByFormat{}, &dailyByColumn{}, &dailyByShop{}, &narrowKey{}}
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, models, func(t *testing.T, a *app) {
		noon := time.Date(2027, 3, 9, 12, 0, 0, 0, time.UTC)
		cfg := gormplugin.Config{Core: core.Config{Now: func() time.Time { return noon }}}
		createEach := func() (counts []int) {
			inNewProcess(t, a, cfg, func(db *gorm.DB, ids *gormplugin.Plugin) {
				require.NoError(t, ids.Prepare(t.Context(), models...))
				byFormat, byShop := dailyByFormat{Shop: "7"}, dailyByShop{Shop: "WEB"}
				byColumn, key := dailyByColumn{}, narrowKey{}
				for _, row := range []any{&byFormat, &byColumn, &byShop, &key} {
					ok(t, db.Create(row))
				}
				for _, text := range []string{byFormat.Number, byColumn.Number, byShop.Number} {
					n, err := strconv.Atoi(text[len(text)-4:])
					require.NoError(t, err)
					counts = append(counts, n)
				}
				counts = append(counts, int(key.ID))
			})
			return counts
		}
		require.Equal(t, []int{1, 1, 1, 1}, createEach())

		// To a new process, this is what a dump looks like that was restored on another server.
		ok(t, a.Exec("UPDATE id_worker SET holder = 'the old server' WHERE worker_id = -2"))
		for i, n := range createEach() {
			holds := []int{9999, 9999, 9999, 32767}[i]
			assert.Greater(t, n, holds/64, "%T", models[i])
			assert.LessOrEqual(t, n, holds/64+2*holds/1024+1, "%T: the gap, and at most two segments", models[i])
		}
	})
}
