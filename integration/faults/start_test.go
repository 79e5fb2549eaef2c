package faults

import (
	"net/url"
	"slices"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/integration/faults/writer"
	"github.com/idgen/idgen/schema"
)

func TestTwentyProcessesStartOnAnEmptyDatabase(t *testing.T) {
	t.Parallel()
	const processes, batch = 20, 1500
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		var all []*process
		for serial := range int64(processes) {
			all = append(all, spawn(t, writer.Spec{
				Database: d, Serial: serial + 1, Batch: batch, Rounds: 1, WaitTimeout: hangLimit, Horizon: 5 * hangLimit,
			}))
		}
		for _, p := range all {
			p.await("its start", func(r writer.Report) bool { return !r.At.IsZero() })
		}
		for _, p := range all {
			p.proceed()
		}
		for _, p := range all {
			p.await("its ids", func(r writer.Report) bool { return r.Finished })
		}
		db := d.Open(t)
		holders := dbtest.Value[int](t, db, "SELECT COUNT(DISTINCT holder) FROM id_worker WHERE worker_id >= 0")
		assert.Equal(t, processes, holders)
		assert.Equal(t, 1, dbtest.Value[int](t, db, "SELECT COUNT(*) FROM id_segment WHERE business_type = 'order'"))
		for _, p := range all {
			p.proceed()
		}
		for _, p := range all {
			p.await("a clean shutdown", func(r writer.Report) bool { return r.Clean })
		}
		entries := ledgers(t, all...)
		assert.EqualValues(t, processes*batch, distinct(t, entries[ledger.Segments]))
		assert.EqualValues(t, processes*batch, distinct(t, entries[ledger.Snowflakes]))
	})
}

// assertDisjoint checks that a process was given segment ids, and that id is none of them.
func assertDisjoint(t *testing.T, p *process, id int64) {
	t.Helper()
	entries := ledgers(t, p)[ledger.Segments]
	assert.Greater(t, distinct(t, slices.Concat(entries, []ledger.Entry{{First: id, Count: 1}})), int64(1))
}

// restrictedAccount returns d as an account that may only read, insert and update its tables.
func restrictedAccount(t *testing.T, d dbtest.Database) dbtest.Database {
	t.Helper()
	admin, name := d.Open(t), d.Schema
	if d.Dialect == schema.Postgres {
		dbtest.Exec(t, admin, "CREATE ROLE "+name+" LOGIN PASSWORD '"+name+"'", "GRANT USAGE ON SCHEMA "+name+" TO "+name,
			"GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA "+name+" TO "+name)
		t.Cleanup(func() { dbtest.Exec(t, admin, "DROP OWNED BY "+name, "DROP ROLE "+name) })
	} else {
		// A default MariaDB has an anonymous account on localhost, which would outrank one on '%'.
		for _, account := range []string{name + "@'%'", name + "@'localhost'"} {
			dbtest.Exec(t, admin, "CREATE USER "+account+" IDENTIFIED BY '"+name+"'",
				"GRANT SELECT, INSERT, UPDATE ON "+name+".* TO "+account)
			t.Cleanup(func() { dbtest.Exec(t, admin, "DROP USER "+account) })
		}
	}
	return editDSN(t, d,
		func(cfg *mysql.Config) { cfg.User, cfg.Passwd = name, name },
		func(u *url.URL) { u.User = url.UserPassword(name, name) })
}

func TestAccountWithOnlySelectInsertAndUpdate(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		createTables(t, d, schema.Segment, schema.Worker)
		restricted := restrictedAccount(t, d)
		_, err := restricted.Open(t).Exec("DELETE FROM id_segment")
		require.ErrorContains(t, err, "denied")

		gen := newGenerator(t, restricted, core.Config{})
		ids := make([]int64, 2500)
		require.NoError(t, gen.Segment("order").Fill(t.Context(), ids))
		assert.EqualValues(t, 2500, ids[2499])
		require.NoError(t, gen.Snowflake().Fill(t.Context(), ids))
		require.NoError(t, gen.Close())

		dbtest.Exec(t, d.Open(t), "DROP TABLE id_segment")
		_, err = newGenerator(t, restricted, core.Config{}).Segment("order").Next(t.Context())
		require.ErrorIs(t, err, core.ErrRefused)
		assert.ErrorContains(t, err, "it is missing, and creating it failed")
	})
}
