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
			dbtest.Exec(t, s.Open(t), writer.InvoicesTable)
			f := startFleet(t, l, s.Database, s)
			f.run(append(f.writerFaults(), fault{"kill -9 of " + s.name, func() { s.crash(); s.restart() }})...)
			f.logRun()
			checkInvoices(t, s.Open(t), f.all)
			deadlocks := f.total(func(r writer.Report) int64 { return r.Deadlocks })
			t.Logf("%d deadlocks were retried", deadlocks)
			if e == dbtest.Postgres {
				assert.Zero(t, deadlocks)
			}
		})
	}
}

// checkInvoices checks that each tenant has exactly 1 to n, as its counter and the writers' ledgers say.
func checkInvoices(t *testing.T, db *sql.DB, writers []*process) {
	rows, err := db.Query("SELECT id, tenant, number FROM invoices ORDER BY tenant, number")
	require.NoError(t, err)
	defer func() { _ = rows.Close() }()
	stored, counts := map[ledger.Entry]bool{}, map[int64]int64{}
	for rows.Next() {
		var id, tenant, number int64
		require.NoError(t, rows.Scan(&id, &tenant, &number))
		counts[tenant]++
		require.Equal(t, counts[tenant], number, "the next number of tenant %d", tenant)
		stored[writer.InvoiceEntry(id, tenant, number)] = true
	}
	require.NoError(t, rows.Err())

	confirmed := ledgers(t, writers...)[ledger.Invoices]
	require.NotEmpty(t, confirmed)
	for _, e := range confirmed {
		require.True(t, stored[e], "invoice %d is not stored with the number that its struct has", e.Owner)
	}
	assert.Zero(t, dbtest.Value[int](t, db, "SELECT COUNT(*) FROM invoices WHERE note = '"+writer.Undone+"'"))
	drawn := dbtest.Value[int](t, db, "SELECT SUM(last_number) FROM id_gapless")
	assert.Equal(t, len(stored), drawn, "numbers that the counters gave out")
	t.Logf("%d invoices of %d tenants, %d with no word to their writers",
		len(stored), len(counts), len(stored)-len(confirmed))
}
