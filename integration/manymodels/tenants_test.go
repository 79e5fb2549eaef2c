package manymodels

import (
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/relay"
	"github.com/idgen/idgen/schema"
)

func TestWhatEachTenantOfABatchCosts(t *testing.T) {
	eachInstalled(t, func(t *testing.T, d dbtest.Database, _ *sql.DB) {
		wire, through := relay.Before(t, d, 0)
		db, _ := withPlugin(t, through)
		const tenants = 30
		batch := func(number string) (rows []invoice[[0]bool, [0]bool]) {
			rows = make([]invoice[[0]bool, [0]bool], tenants)
			for i := range rows {
				rows[i].Tenant, rows[i].Number = int64(100+i), number
				rows[i].IssuedAt = time.Date(2026, time.May, 1, 0, 0, 0, 0, time.UTC)
			}
			return rows
		}
		require.NoError(t, db.Create(&invoice[[0]bool, [0]bool]{}).Error)
		first := wire.Count(func() { require.NoError(t, db.Create(batch("")).Error) })
		t.Logf("%d new counters: %+v", tenants, first)
		each := map[schema.Dialect]int64{schema.Postgres: 5, schema.MySQL: 12}[d.Dialect]
		assert.Less(t, first.Trips, each*tenants, "no scan for each")

		// A statement takes two round trips on MySQL.
		created := wire.Count(func() { require.NoError(t, db.Create(batch("")).Error) })
		assert.Less(t, created.Trips, int64(3*tenants), "one statement for each counter")
		importing := db.WithContext(core.WithImport(t.Context()))
		imported := wire.Count(func() { require.NoError(t, importing.Create(batch("2026-9")).Error) })
		assert.Less(t, imported.Trips, int64(5*tenants), "two for each that an import raises")

		// Neither a failed import nor one below the counters moves them.
		tooHigh := batch("2026-20")
		tooHigh[tenants-1].Number = "2026-1000000000000000000"
		tx := importing.Begin()
		require.Error(t, tx.Create(tooHigh).Error)
		require.NoError(t, tx.Commit().Error)
		require.NoError(t, importing.Create(batch("2026-5")).Error)
		next := batch("")
		require.NoError(t, db.Create(next).Error)
		for _, row := range next {
			assert.Equal(t, "2026-10", row.Number)
		}
	})
}
