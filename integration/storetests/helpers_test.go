// Package storetests runs the store, and the generators on it, on real databases.
package storetests

import (
	"database/sql"
	"log/slog"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

func newStore(t *testing.T, d dbtest.Database, db *sql.DB, cfg leafdao.Config) *leafdao.Store {
	t.Helper()
	cfg.Dialect = d.Dialect
	store, err := leafdao.New(db, cfg)
	require.NoError(t, err)
	return store
}

func newGenerator(t *testing.T, store core.Store, cfg core.Config) *core.Generator {
	t.Helper()
	gen, err := core.New(store, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = gen.Close() })
	return gen
}

// open returns a generator with default settings on a new pool.
func open(t *testing.T, d dbtest.Database) (*core.Generator, *sql.DB) {
	t.Helper()
	db := d.Open(t)
	return newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{}), db
}

// must takes the results of Next.
func must(t *testing.T) func(int64, error) int64 {
	return func(id int64, err error) int64 {
		t.Helper()
		require.NoError(t, err)
		return id
	}
}

// together runs n goroutines and checks that the ids that they return are distinct.
func together(t *testing.T, n int, run func(i int) []int64) (count int) {
	t.Helper()
	results := make([][]int64, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { results[i] = run(i) })
	}
	wg.Wait()
	seen := map[int64]bool{}
	for _, ids := range results {
		for _, id := range ids {
			assert.False(t, seen[id], "id %d was issued twice", id)
			seen[id] = true
		}
	}
	return len(seen)
}

// everyDriver are the servers, with PostgreSQL through each of its drivers.
func everyDriver() []dbtest.Engine { return append(dbtest.Servers(), dbtest.OtherDrivers()...) }

// reserve takes one step of biz.
func reserve(t testing.TB, store core.Store, biz string) core.SegmentResult {
	t.Helper()
	res, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: biz})
	require.NoError(t, err)
	return res
}

// onEachConn leaves n connections in the pool, on each of which statement has run.
func onEachConn(t *testing.T, d dbtest.Database, db *sql.DB, n int, statement string) {
	t.Helper()
	if d.Engine != dbtest.PostgresPool { // which keeps them itself
		db.SetMaxIdleConns(n)
	}
	for range n {
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
		_, err = conn.ExecContext(t.Context(), statement)
		require.NoError(t, err)
	}
}
