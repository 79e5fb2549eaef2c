package storetests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestSkipRaisesTheStoredCounter(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		importer, _ := open(t, d)
		for id := int64(1); id <= 100_000; id++ {
			if err := importer.Segment("order").Skip(t.Context(), id); err != nil {
				t.Fatal(err)
			}
		}
		assert.LessOrEqual(t, importer.Stats().Segments[0].Fetches, int64(15))
		assert.EqualValues(t, 100_001, must(t)(importer.Segment("order").Next(t.Context())))

		peer := newGenerator(t, importer.Store(), core.Config{}).Segment("order")
		first := must(t)(peer.Next(t.Context()))
		assert.Greater(t, first, int64(100_001))
		require.NoError(t, importer.Segment("order").Skip(t.Context(), first))
		assert.EqualValues(t, 100_002, must(t)(importer.Segment("order").Next(t.Context())), "a peer's id costs none")
	})
}

func TestWrappedSQLiteStoreJoinsTheTransaction(t *testing.T) {
	dbtest.Each(t, append(dbtest.SQLiteFiles(), dbtest.SQLiteMemory), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		db.SetMaxOpenConns(1)
		s := newGenerator(t, struct{ core.Store }{newStore(t, d, db, leafdao.Config{})}, core.Config{}).Segment("order")
		tx, err := db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		defer func() { _ = tx.Rollback() }()
		ctx := leafdao.WithTx(t.Context(), tx)
		assert.EqualValues(t, 1, must(t)(s.Next(ctx)))
		require.NoError(t, s.Skip(ctx, 50))
		require.NoError(t, tx.Rollback())
		assert.EqualValues(t, 51, must(t)(s.Next(t.Context())))
	})
}
