package faults

import (
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/integration/faults/writer"
)

// Each server runs at its default isolation. At that of MySQL and MariaDB a row that is rolled back leaves a lock on
// its gap, so writers deadlock with or without idgen, and the victim retries. On PostgreSQL none is expected.
func TestGaplessFleet(t *testing.T) {
	t.Parallel()
	l := load{writers: 3, pause: 200 * time.Millisecond, horizon: 4 * time.Second, cycles: 1, ids: 300, invoices: true}
	if *long {
		l.writers, l.cycles, l.ids = 8, 2, 5000
	}
	for _, e := range dbtest.Servers() {
		t.Run(e.Name, func(t *testing.T) {
			needServer(t, e)
			s := newServers(t).start(e, e.Name)
			dbtest.Exec(t, s.Open(t), writer.InvoicesTable, writer.DraftsTable(e.Dialect))
			f := startFleet(t, l, s.Database, s)
			f.run(append(f.writerFaults(), fault{"kill -9 of " + s.name, func() { s.crash(); s.restart() }})...)
			f.logRun()
			checkNumbers(t, s.Open(t), "invoice", ledger.Invoices, f.all)
			checkNumbers(t, s.Open(t), "draft", ledger.Drafts, f.all)
			deadlocks := f.total(func(r writer.Report) int64 { return r.Deadlocks })
			t.Logf("%d deadlocks were retried", deadlocks)
			if e == dbtest.Postgres {
				assert.Zero(t, deadlocks)
			}
		})
	}
}

// checkNumbers checks that each tenant has exactly 1 to n, as its counter and the writers' ledgers say.
func checkNumbers(t *testing.T, db *sql.DB, biz string, kind ledger.Kind, writers []*process) {
	table := biz + "s"
	rows, err := db.Query("SELECT id, tenant, number FROM " + table + " WHERE number IS NOT NULL ORDER BY tenant, number")
	require.NoError(t, err)
	defer func() { _ = rows.Close() }()
	stored, counts := map[ledger.Entry]bool{}, map[int64]int64{}
	for rows.Next() {
		var id, tenant, number int64
		require.NoError(t, rows.Scan(&id, &tenant, &number))
		counts[tenant]++
		require.Equal(t, counts[tenant], number, "the next %s of tenant %d", biz, tenant)
		stored[writer.NumberEntry(kind, id, tenant, number)] = true
	}
	require.NoError(t, rows.Err())

	reports, reported := ledgers(t, writers...)[kind], map[ledger.Entry]bool{}
	require.NotEmpty(t, reports)
	for _, e := range reports {
		require.True(t, stored[e], "%s %d is not stored with the number that its struct has", biz, e.Owner)
		reported[e] = true
	}
	assert.Zero(t, dbtest.Value[int](t, db, "SELECT COUNT(*) FROM "+table+" WHERE note = '"+writer.Undone+"'"))
	drawn := dbtest.Value[int](t, db, "SELECT SUM(last_number) FROM id_gapless WHERE counter LIKE '"+biz+",%'")
	assert.Equal(t, len(stored), drawn, "numbers that the counters gave out")
	if kind == ledger.Drafts {
		assert.Greater(t, len(reports), len(reported), "no two writers issued the same draft")
	}
	t.Logf("%d %s of %d tenants; writers were told of %d of them, %d times",
		len(stored), table, len(counts), len(reported), len(reports))
}
