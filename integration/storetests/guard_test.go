package storetests

import (
	"database/sql"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// promote makes the database look like a replica of another server to the stores that
// are made afterwards. integration/faults has the runs on real replicas.
func promote(t *testing.T, db *sql.DB) {
	dbtest.Exec(t, db, "UPDATE id_worker SET holder = 'the old primary' WHERE worker_id = -2")
}

func TestEachCounterSkipsOneGapForEachChange(t *testing.T) {
	t.Parallel()
	for _, format := range []leafdao.Format{leafdao.IDSegment, leafdao.LeafAlloc} {
		dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
			db, cfg := d.Open(t), leafdao.Config{Format: format}
			old := newStore(t, d, db, cfg)
			reserve(t, old, "order")
			reserve(t, old, "idle")
			assert.EqualValues(t, 1001, reserve(t, newStore(t, d, db, cfg), "order").First, "a new process is no change")

			promote(t, db)
			const fleet = 6
			var stores [fleet]*leafdao.Store
			for i := range stores {
				stores[i] = newStore(t, d, db, cfg)
			}
			assert.Equal(t, fleet, together(t, fleet, func(i int) []int64 {
				res, err := stores[i].ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
				assert.NoError(t, err)
				assert.Greater(t, res.First, int64(102_000))
				return []int64{res.First}
			}))
			assert.EqualValues(t, 102_001+fleet*1000, reserve(t, old, "order").First)
			assert.EqualValues(t, 1, old.StoreStats().PrimaryChanges)
			assert.Equal(t, 1, dbtest.Value[int](t, db, "SELECT version FROM id_worker WHERE worker_id = -2"))

			promote(t, db)
			log := captureLog(&cfg)
			store := newStore(t, d, db, cfg)
			assert.EqualValues(t, 203_001+fleet*1000, reserve(t, store, "order").First)
			assert.EqualValues(t, 101_001, reserve(t, store, "idle").First, "one gap covers both changes")
			assert.EqualValues(t, 1, store.StoreStats().PrimaryChanges)
			log.await(t, "new primary")

			status, err := store.Status(t.Context())
			require.NoError(t, err)
			assert.Len(t, status.Counters, 2)
			assert.Empty(t, status.Workers.Leases)
		})
	}
}

func TestGapSizes(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		gaps := map[int64]int64{0: 100_000, 50_000: 400_000, 1 << 30: 1 << 25, 1 << 40: 1 << 32}
		store := newStore(t, d, db, leafdao.Config{})
		raise := func(biz string, highest int64) {
			_, err := store.Raise(t.Context(), biz, highest)
			require.NoError(t, err)
		}
		for highest := range gaps {
			raise(strconv.FormatInt(highest, 10), highest)
		}
		raise("end", math.MaxInt64-5000)
		reserve(t, store, "fixed")
		reserve(t, store, "unguarded")
		promote(t, db)

		assert.EqualValues(t, 1001,
			reserve(t, newStore(t, d, db, leafdao.Config{SkipFailoverGuard: true}), "unguarded").First)
		assert.EqualValues(t, 1008, reserve(t, newStore(t, d, db, leafdao.Config{FailoverGap: 7}), "fixed").First)
		store = newStore(t, d, db, leafdao.Config{})
		for highest, gap := range gaps {
			assert.Equal(t, highest+gap+1, reserve(t, store, strconv.FormatInt(highest, 10)).First)
		}
		lost, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order,,7", Step: 10})
		require.NoError(t, err)
		assert.EqualValues(t, 100_001, lost.First, "a scope's small first step does not shrink its gap")
		_, err = store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "end"})
		assert.ErrorIs(t, err, core.ErrExhausted)
	})
}

func TestAnInt32ColumnOutlastsDozensOfFailovers(t *testing.T) {
	t.Parallel()
	d := dbtest.MariaDB.Create(t)
	db := d.Open(t)
	store := newStore(t, d, db, leafdao.Config{})
	_, err := store.Raise(t.Context(), "order", 100_000_000)
	require.NoError(t, err)
	last := reserve(t, store, "order").Last
	for range 60 {
		promote(t, db)
		res := reserve(t, newStore(t, d, db, leafdao.Config{}), "order")
		require.Greater(t, res.First, last+100_000)
		last = res.Last
	}
	assert.Less(t, last, int64(math.MaxInt32))
}

func TestSevenScrambledDigitsOutlastDozensOfFailovers(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		tag, err := core.ParseTag("segment,biz=code,scramble=7")
		require.NoError(t, err)
		drawCount := func() int64 {
			gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{})
			defer func() { assert.NoError(t, gen.Close()) }()
			series, err := gen.Series(tag)
			require.NoError(t, err)
			n, err := series.Next(t.Context(), core.Row{})
			require.NoError(t, err)
			count, err := series.Count(t.Context(), core.Row{}, n)
			require.NoError(t, err)
			return count
		}
		_, err = newStore(t, d, db, leafdao.Config{}).Raise(t.Context(), "code", 2_000_000)
		require.NoError(t, err)
		last := drawCount()
		for range 24 {
			promote(t, db)
			count := drawCount()
			require.Greater(t, count, last+140_000)
			last = count
		}
	})
}

func TestACounterWithNoRowMayHaveLostIt(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		reserve(t, newStore(t, d, db, leafdao.Config{}), "order")
		promote(t, db)
		assert.EqualValues(t, 100_001, reserve(t, newStore(t, d, db, leafdao.Config{}), "soon after").First)

		dbtest.Exec(t, db, "UPDATE id_worker SET since_tick = since_tick - 3600000 WHERE worker_id = -2")
		for want := int64(1); want <= 1001; want += 1000 {
			assert.Equal(t, want, reserve(t, newStore(t, d, db, leafdao.Config{}), "an hour later").First)
		}
		assert.EqualValues(t, 101_001, reserve(t, newStore(t, d, db, leafdao.Config{}), "order").First)
	})
}

func TestLeasesComeFromTheTopForOneHorizon(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		workerID := func() int64 {
			gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{})
			must(t)(gen.Snowflake().Next(t.Context()))
			return gen.Stats().Snowflake.WorkerID
		}
		assert.Less(t, workerID(), int64(512))
		promote(t, db)
		assert.Greater(t, workerID(), int64(512))
		dbtest.Exec(t, db, "UPDATE id_worker SET since_tick = since_tick - 60000 WHERE worker_id = -2")
		assert.Less(t, workerID(), int64(512))
	})
}

// A proxy may change the server under an open connection. MariaDB lets a session act that out.
func TestAChangeUnderAnOpenConnection(t *testing.T) {
	t.Parallel()
	for _, binlog := range []string{"ROW", "STATEMENT"} {
		d := dbtest.MariaDB.Create(t)
		db := openWithHook(t, d, "SET binlog_format = "+binlog)
		db.SetMaxOpenConns(1)
		store := newStore(t, d, db, leafdao.Config{})
		reserve(t, store, "order")
		dbtest.Exec(t, db, "SET server_id = 77")
		assert.EqualValues(t, 101_001, reserve(t, store, "order").First, binlog)

		dbtest.Exec(t, db, "SET server_id = 78", "DELETE FROM id_worker")
		assert.Greater(t, reserve(t, store, "order").First, int64(202_000), "the record itself was lost")
		assert.EqualValues(t, 2, store.StoreStats().PrimaryChanges)
	}
}

func TestALeaseChosenOnTheOldPrimaryIsNotTakenOnTheNew(t *testing.T) {
	t.Parallel()
	d := dbtest.MariaDB.Create(t)
	db := d.Open(t)
	db.SetMaxOpenConns(1)
	store, read := newStore(t, d, db, leafdao.Config{}), core.LeaseRequest{Layout: "a", Horizon: time.Minute}
	_, err := store.ReadLeases(t.Context(), read)
	require.NoError(t, err)
	dbtest.Exec(t, db, "SET server_id = 77")
	lease := corestore.Lease{Holder: "a", Version: 1}
	swap, err := store.SwapLease(t.Context(), core.SwapRequest{Lease: lease, Create: true})
	require.NoError(t, err)
	assert.False(t, swap.Swapped)
	res, err := store.ReadLeases(t.Context(), read)
	require.NoError(t, err)
	assert.True(t, res.FromTop)
}

// openAsAccount returns a pool whose account has only the given rights, by table.
func openAsAccount(t *testing.T, d dbtest.Database, rights map[string]string) *sql.DB {
	admin, account := d.Open(t), d.Schema
	if d.Dialect == schema.Postgres {
		dbtest.Exec(t, admin, "CREATE ROLE "+account, "GRANT USAGE ON SCHEMA "+d.Schema+" TO "+account)
		t.Cleanup(func() { dbtest.Exec(t, admin, "DROP OWNED BY "+account, "DROP ROLE "+account) })
	} else {
		dbtest.Exec(t, admin, "CREATE USER "+account)
		t.Cleanup(func() { dbtest.Exec(t, admin, "DROP USER "+account) })
	}
	for table, granted := range rights {
		dbtest.Exec(t, admin, "GRANT "+granted+" ON "+table+" TO "+account)
	}
	if d.Dialect == schema.Postgres {
		return openWithHook(t, d, "SET ROLE "+account)
	}
	cfg, err := mysql.ParseDSN(d.DSN)
	require.NoError(t, err)
	cfg.User, cfg.Passwd = account, ""
	d.DSN = cfg.FormatDSN()
	return d.Open(t)
}

func TestTheGuardNeedsOnlyFormat1AndNoRightToCreate(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		admin := loadFormat1(t, d)
		db := openAsAccount(t, d, map[string]string{"leaf_alloc": "SELECT, UPDATE", "id_worker": "SELECT, INSERT, UPDATE"})
		cfg := leafdao.Config{Format: leafdao.LeafAlloc, SkipCreate: true}
		assert.EqualValues(t, 1001, reserve(t, newStore(t, d, db, cfg), "order").First)
		promote(t, admin)
		assert.EqualValues(t, 102_001, reserve(t, newStore(t, d, db, cfg), "order").First)
		assert.Equal(t, []string{"order"}, dbtest.Column[string](t, admin, "SELECT biz_tag FROM leaf_alloc"),
			"Leaf sees no row of ours")
	})
}

func TestAGuardThatCannotRecordIsOffAndSaysSoOnce(t *testing.T) {
	t.Parallel()
	for _, state := range []string{"no table", "no rights", "only SELECT"} {
		t.Run(state, func(t *testing.T) {
			dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
				admin, rights := loadFormat1(t, d), map[string]string{"id_segment": "SELECT, INSERT, UPDATE"}
				switch state {
				case "no table":
					dbtest.Exec(t, admin, "DROP TABLE id_worker")
				case "only SELECT":
					rights["id_worker"] = "SELECT"
				}
				var cfg leafdao.Config
				log := captureLog(&cfg)
				store := newStore(t, d, openAsAccount(t, d, rights), cfg)
				assert.EqualValues(t, 1001, reserve(t, store, "order").First)
				assert.EqualValues(t, 1, reserve(t, store, "new").First)
				log.await(t, "guard is off")
				assert.Equal(t, 1, log.count("guard is off"))
			})
		})
	}
}

func TestAServiceThatHidesItsIdentity(t *testing.T) {
	t.Parallel()
	d := dbtest.Postgres.Create(t)
	dbtest.Exec(t, d.Open(t),
		"CREATE FUNCTION pg_current_wal_lsn() RETURNS pg_lsn LANGUAGE plpgsql AS $$BEGIN RAISE SQLSTATE '55000'; END$$")
	var cfg leafdao.Config
	log := captureLog(&cfg)
	gen := newGenerator(t, newStore(t, d, openWithHook(t, d, switchTo(d)+", pg_catalog"), cfg), core.Config{})
	must(t)(gen.Snowflake().Next(t.Context()))
	must(t)(gen.Segment("order").Next(t.Context()))
	log.await(t, "guard is off", "55000")
}
