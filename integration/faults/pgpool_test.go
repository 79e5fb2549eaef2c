package faults

import (
	"database/sql"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// Pgpool-II sends reads to a replica even inside a transaction. This replica never catches up.
func TestBehindPgpool(t *testing.T) {
	needServer(t, dbtest.Postgres)
	p := newPair(t, dbtest.Postgres)
	proxy := p.primary.owner.start(dbtest.Postgres, "pgpool")
	newStore := func(db *sql.DB) *leafdao.Store {
		store, err := leafdao.New(db, leafdao.Config{Dialect: schema.Postgres, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		return store
	}
	p.on(p.primary, func(db *sql.DB) {
		_, err := newStore(db).ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
		require.NoError(t, err)
	})
	p.stopReplication()
	p.on(p.primary, func(db *sql.DB) { dbtest.Exec(t, db, "INSERT INTO heartbeats VALUES (77)") })

	highest, workers := int64(1000), map[int64]bool{}
	for _, proxy.Engine = range []dbtest.Engine{dbtest.Postgres, dbtest.PostgresPQ, dbtest.Postgres} {
		db := proxy.Open(t)
		const newest = "SELECT MAX(n) FROM heartbeats"
		require.NotEqual(t, 77, dbtest.Value[int](t, db, newest), "the replica answers")
		store := newStore(db)
		for range 2 {
			res, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
			require.NoError(t, err)
			assert.Equal(t, highest+1, res.First)
			stored, err := store.ReadCounters(t.Context(), []string{"order"})
			require.NoError(t, err)
			highest = stored[0]
			assert.Equal(t, res.Last, highest)
		}
		gen, err := core.New(store, core.Config{})
		require.NoError(t, err)
		defer func() { assert.NoError(t, gen.Close()) }()
		_, err = gen.Snowflake().Next(t.Context())
		require.NoError(t, err)
		workers[gen.Stats().Snowflake.WorkerID] = true
		assert.Zero(t, store.StoreStats())

		// These tables are on the primary alone.
		key, err := store.LoadKey(t.Context(), "code", core.ScrambleKey{Digits: 5 + len(workers), Secret: "00"})
		require.NoError(t, err)
		assert.EqualValues(t, 6, key.Digits)
		invoices, err := gen.Series(core.Tag{Strategy: core.StrategyGapless, Biz: "invoice"})
		require.NoError(t, err)
		tx, err := db.Begin()
		require.NoError(t, err)
		ctx, numbers := leafdao.WithTx(t.Context(), tx), make([]int64, 2)
		require.NoError(t, invoices.Fill(ctx, core.Row{}, numbers))
		assert.EqualValues(t, len(workers), numbers[0])
		require.NoError(t, invoices.GiveBack(ctx, core.Row{}, numbers[1], numbers[1]))
		require.NoError(t, tx.Commit())

		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		var n int
		require.NoError(t, sqldialect.For(schema.Postgres).ReadNewest(t.Context(), conn, func(tx sqldialect.Conn) error {
			return sqldialect.ScanRow(t.Context(), tx, newest, nil, &n)
		}))
		assert.Equal(t, 77, n, "adoption reads the primary")
		require.NoError(t, conn.Close())
	}
}
