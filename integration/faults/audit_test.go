package faults

import (
	"database/sql"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/integration/faults/proxy"
	"github.com/idgen/idgen/integration/faults/writer"
)

// audit checks the ledgers against each other and against the tables, and logs the run's figures.
func (f *fleet) audit() {
	f.logRun()
	t, db := f.t, f.direct.Open(f.t)
	entries := ledgers(t, f.all...)
	var lost int
	rowsOf := func(table string, kind ledger.Kind) []ledger.Entry {
		stored, missing := storedRows(t, db, table, entries[kind])
		lost += len(missing)
		return slices.Concat(stored, missing)
	}
	orders := rowsOf("orders", ledger.Orders)
	others := slices.Concat(rowsOf("items", ledger.Items), rowsOf("events", ledger.Events))
	assert.Equal(t, f.failovers > 0, lost > 0, "%d committed rows are missing after %d lossy failovers", lost, f.failovers)
	const misplaced = "SELECT COUNT(*) FROM items JOIN orders ON orders.id = order_id WHERE items.note <> orders.note"
	assert.Zero(t, dbtest.Value[int](t, db, misplaced), "items that refer to another writer's order")

	segments := slices.Concat(entries[ledger.Segments], orders)
	snowflakes := slices.Concat(entries[ledger.Snowflakes], others)
	segmentIDs, snowflakeIDs := distinct(t, segments), distinct(t, snowflakes)
	numbers := distinct(t, entries[ledger.Numbers])
	assert.GreaterOrEqual(t, segmentIDs+numbers+snowflakeIDs, f.ids)
	last, counter := segments[len(segments)-1], " FROM id_segment WHERE business_type = '"+writer.Biz+"'"
	assert.GreaterOrEqual(t, dbtest.Value[int64](t, db, "SELECT max_id"+counter), last.First+last.Count-1)
	if f.failovers == 0 {
		assert.Zero(t, f.total(func(r writer.Report) int64 { return r.Rewinds }), "times that a counter went backwards")
	}
	changes := f.total(func(r writer.Report) int64 { return r.PrimaryChanges })
	assert.Equal(t, f.failovers > 0, changes > 0, "%d changes of primary were seen in %d failovers", changes, f.failovers)
	handovers := countHandovers(t, snowflakes)
	if f.skew > 0 {
		assert.Positive(t, handovers, "worker ids passed from one process to another")
	}

	var slowest time.Duration
	for _, p := range f.all {
		slowest = max(slowest, p.slowestCall())
	}
	t.Log(dbtest.Value[string](t, db, "SELECT version()"))
	t.Logf("%d distinct ids: %d of segments, %d tenants' numbers, %d snowflakes",
		segmentIDs+numbers+snowflakeIDs, segmentIDs, numbers, snowflakeIDs)
	t.Logf("%d are in rows, of which %d failovers lost %d", len(orders)+len(others), f.failovers, lost)
	t.Logf("%d reservations, %d handovers of a worker id, %d pool overflows",
		dbtest.Value[int](t, db, "SELECT version"+counter), handovers,
		f.total(func(r writer.Report) int64 { return r.Overflows }))
	t.Logf("%d connections reset; commits: %d cut before, %d cut after, %d never answered, %d rejected by the server",
		f.connections, f.commits(proxy.CutCommit), f.commits(proxy.CutReply), f.commits(proxy.MuteReply), f.rejected())
	t.Logf("slowest direct draw: %.2f s", slowest.Seconds())
}

// logRun logs the figures that every run has.
func (f *fleet) logRun() {
	f.t.Logf("%d writers at a time, %d in all, %.0f s", f.writers, len(f.all), time.Since(f.began).Seconds())
	f.t.Logf("faults: %v", f.faults)
	f.t.Logf("errors: %d from idgen, %d from the application's SQL",
		f.total(func(r writer.Report) int64 { return r.IDErrors }),
		f.total(func(r writer.Report) int64 { return r.SQLErrors }))
}

func (f *fleet) commits(action proxy.Action) (sum int) {
	for _, r := range f.routes {
		sum += r.Counts().Done[action]
	}
	return sum
}

func (f *fleet) rejected() (sum int) {
	for _, r := range f.routes {
		sum += r.Counts().Rejected
	}
	return sum
}

// storedRows returns a table's rows, which may include some whose writers never heard back,
// and those that it lacks of the rows that writers were told are committed.
func storedRows(t *testing.T, db *sql.DB, table string, confirmed []ledger.Entry) (stored, missing []ledger.Entry) {
	t.Helper()
	rows, err := db.Query("SELECT id, note FROM " + table)
	require.NoError(t, err)
	defer func() { _ = rows.Close() }()
	owners := map[int64]int64{}
	for rows.Next() {
		e := ledger.Entry{Count: 1}
		require.NoError(t, rows.Scan(&e.First, &e.Owner))
		stored, owners[e.First] = append(stored, e), e.Owner
	}
	require.NoError(t, rows.Err())
	require.Positive(t, distinct(t, confirmed))
	for _, e := range confirmed {
		if owners[e.First] == 0 {
			missing = append(missing, e)
		} else if owners[e.First] != e.Owner {
			t.Fatalf("%s %d was created by %#x, but the table has %#x", table, e.First, e.Owner, owners[e.First])
		}
	}
	return stored, missing
}

// countHandovers counts how often, in sorted snowflakes, a worker id's next use is by another process.
func countHandovers(t *testing.T, snowflakes []ledger.Entry) (handovers int) {
	t.Helper()
	layout, users := core.DefaultLayout(), map[int64]int64{}
	for _, e := range snowflakes {
		parts, err := layout.Decode(e.First)
		require.NoError(t, err)
		serial := e.Owner >> 32
		if previous := users[parts.WorkerID]; previous != 0 && previous != serial {
			handovers++
		}
		users[parts.WorkerID] = serial
	}
	return handovers
}
