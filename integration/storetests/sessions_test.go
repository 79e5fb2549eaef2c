package storetests

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/core/storetest"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

func TestConformanceUnderOtherSettings(t *testing.T) {
	t.Parallel()
	mysqls := []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}
	for hook, engines := range map[string][]dbtest.Engine{
		"SET autocommit = 0": mysqls,
		"SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE":         mysqls,
		"SET binlog_format = STATEMENT":                                mysqls,
		"SET sql_mode = 'EMPTY_STRING_IS_NULL,ANSI,STRICT_ALL_TABLES'": {dbtest.MariaDB},
		"SET default_transaction_isolation = serializable":             {dbtest.Postgres},
		"SELECT 'other drivers'":                                       dbtest.OtherDrivers(),
	} {
		t.Run(hook, func(t *testing.T) {
			dbtest.Each(t, engines, func(t *testing.T, d dbtest.Database) {
				storetest.Run(t, newStore(t, d, openWithHook(t, d, hook), leafdao.Config{}))
			})
		})
	}
}

func TestAReservationIsCommittedWhateverTheSessionWasLeftIn(t *testing.T) {
	t.Parallel()
	for left, engines := range map[string][]dbtest.Engine{
		"SET autocommit = 0": {dbtest.MySQL, dbtest.MariaDB},
		"BEGIN":              {dbtest.MySQL, dbtest.MariaDB, dbtest.PostgresPQ},
	} {
		t.Run(left, func(t *testing.T) {
			dbtest.Each(t, engines, func(t *testing.T, d dbtest.Database) {
				db := d.Open(t)
				db.SetMaxOpenConns(1)
				store := newStore(t, d, db, leafdao.Config{})
				reserve(t, store, "order")
				for _, biz := range []string{"order", "new"} {
					dbtest.Exec(t, db, left)
					res := reserve(t, store, biz)
					dbtest.Exec(t, db, "ROLLBACK")
					assert.Equal(t, res.Last,
						dbtest.Value[int64](t, d.Open(t), "SELECT max_id FROM id_segment WHERE business_type = '"+biz+"'"))
				}
			})
		})
	}
}

func TestEveryWriteTurnsSynchronousCommitOn(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, append(dbtest.OtherDrivers(), dbtest.Postgres), func(t *testing.T, d dbtest.Database) {
		admin := loadFormat1(t, d)
		dbtest.Exec(t, admin, "CREATE TABLE commits (setting TEXT)",
			"CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS "+
				"$$BEGIN INSERT INTO commits VALUES (current_setting('synchronous_commit')); RETURN NULL; END$$")
		for _, table := range []string{"id_segment", "id_worker"} {
			dbtest.Exec(
				t,
				admin,
				"CREATE CONSTRAINT TRIGGER note AFTER INSERT OR UPDATE ON "+table+
					" INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION note()",
			)
		}
		db := openWithHook(t, d, "SET synchronous_commit = off")
		store := newStore(t, d, db, leafdao.Config{})
		reserve(t, store, "order")
		reserve(t, store, "new")
		must(t)(newGenerator(t, store, core.Config{}).Snowflake().Next(t.Context()))
		assert.Equal(t, []string{"on", "on", "on", "on"}, dbtest.Column[string](t, admin, "SELECT setting FROM commits"))
		assert.Equal(t, "off", dbtest.Value[string](t, db, "SHOW synchronous_commit"))
	})
}

// rewriter changes each statement on its way to a real server.
type rewriter struct {
	hookedConnector
	rewrite func(query string, inTx bool) string
}

type rewritingConn struct {
	driver.Conn
	rewriter
	inTx bool
}

func openRewriting(t *testing.T, d dbtest.Database, rewrite func(query string, inTx bool) string) *sql.DB {
	db := sql.OpenDB(rewriter{hookedConnector{driver: d.Open(t).Driver(), dsn: d.DSN}, rewrite})
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func (r rewriter) Connect(context.Context) (driver.Conn, error) {
	conn, err := r.driver.Open(r.dsn)
	return &rewritingConn{Conn: conn, rewriter: r}, err
}

func (c *rewritingConn) pass(query string) string {
	switch word, _, _ := strings.Cut(query, " "); word {
	case "BEGIN", "START":
		c.inTx = true
	case "COMMIT", "ROLLBACK":
		c.inTx = false
	}
	return c.rewrite(query, c.inTx)
}

func (c *rewritingConn) Prepare(query string) (driver.Stmt, error) {
	return c.Conn.Prepare(c.pass(query))
}

func (c *rewritingConn) ExecContext(
	ctx context.Context,
	query string,
	args []driver.NamedValue,
) (driver.Result, error) {
	return c.Conn.(driver.ExecerContext).ExecContext(ctx, c.pass(query), args)
}

// Each SELECT outside a transaction goes to a replica, which here is a copy of the
// schema that never catches up. integration/faults has a real proxy for PostgreSQL.
func TestBehindAProxyThatSplitsReads(t *testing.T) {
	t.Parallel()
	for _, lag := range []string{"has no tables", "has old rows"} {
		t.Run(lag, func(t *testing.T) {
			dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
				replica := d.Create(t)
				if lag == "has old rows" {
					for _, side := range []dbtest.Database{d, replica} {
						reserve(t, newStore(t, d, loadFormat1(t, side), leafdao.Config{}), "old")
					}
				}
				db := openRewriting(t, d, func(query string, inTx bool) string {
					if inTx || !strings.HasPrefix(query, "SELECT") {
						return query
					}
					return strings.ReplaceAll(query, d.Schema, replica.Schema)
				})

				workers, last := map[int64]bool{}, int64(0)
				for range 3 {
					store := newStore(t, d, db, leafdao.Config{})
					for range 2 {
						res := reserve(t, store, "order")
						require.True(t, last == 0 || res.First == last+1, "%+v follows %d", res, last)
						last = res.Last
					}
					gen := newGenerator(t, store, core.Config{})
					must(t)(gen.Snowflake().Next(t.Context()))
					workers[gen.Stats().Snowflake.WorkerID] = true
					assert.Zero(t, store.StoreStats())

					lost, err := store.SwapLease(t.Context(), core.SwapRequest{Lease: corestore.Lease{Version: 99}})
					require.NoError(t, err)
					require.False(t, lost.Swapped)
					read, err := store.ReadLeases(t.Context(), core.LeaseRequest{Last: 1023})
					require.NoError(t, err)
					assert.Len(t, read.Leases, dbtest.Value[int](t, d.Open(t), "SELECT COUNT(*) FROM id_worker WHERE worker_id >= 0"),
						"after a lost swap, it reads the primary")
				}
				assert.Len(t, workers, 3)
			})
		})
	}
}

func TestOneCallGetsPastAPoolOfReadOnlyConnections(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
		demote, conns := "SET default_transaction_read_only = on", dbtest.PoolSize
		if d.Dialect == schema.MySQL {
			demote, conns = "SET SESSION TRANSACTION READ ONLY", 50
		}
		db := d.Open(t)
		store := newStore(t, d, db, leafdao.Config{})
		reserve(t, store, "order")
		onEachConn(t, d, db, conns, demote)
		assert.EqualValues(t, 1001, reserve(t, store, "order").First)

		_, err := newStore(t, d, openWithHook(t, d, demote),
			leafdao.Config{}).ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
		assert.ErrorIs(t, err, core.ErrUnavailable, "where new connections are read-only too, it stops")
	})
}

func TestALockedLeaseRowIsPassedOver(t *testing.T) {
	t.Parallel()
	for row, lock := range map[string]string{
		"lapsed":   "UPDATE id_worker SET version = version + 1 WHERE worker_id = 0",
		"inserted": "INSERT INTO id_worker VALUES (2, 'frozen', 0, 0, 1, '')",
	} {
		t.Run(row, func(t *testing.T) {
			dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
				db, locked := loadFormat1(t, d), map[string]int64{"lapsed": 0, "inserted": 2}[row]
				_, err := hold(t, db).Exec(lock)
				require.NoError(t, err)
				gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}),
					core.Config{Workers: core.WorkerRange(locked, 9), WaitTimeout: 40 * time.Second})
				must(t)(gen.Snowflake().Next(t.Context()))
				assert.Greater(t, gen.Stats().Snowflake.WorkerID, locked)
			})
		})
	}
}

func TestCloseOutlastsASlowWriteOfTheLease(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{WaitTimeout: time.Minute})
		must(t)(gen.Snowflake().Next(t.Context()))
		rival := hold(t, db)
		_, err := rival.Exec("UPDATE id_worker SET holder = holder WHERE worker_id = 0")
		require.NoError(t, err)
		time.AfterFunc(1500*time.Millisecond, func() { _ = rival.Rollback() }) // the store gives a write one second

		require.NoError(t, gen.Close())
		var held int
		require.NoError(t, db.QueryRow("SELECT COUNT(*) FROM id_worker WHERE worker_id >= 0 AND holder <> ''").Scan(&held))
		assert.Zero(t, held)
	})
}

func TestABackfillOutlastsASlowWriteOfItsLease(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		db := loadFormat1(t, d)
		gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}),
			core.Config{Workers: core.WorkerRange(8, 9), WaitTimeout: time.Minute})
		rival := hold(t, db)
		_, err := rival.Exec("INSERT INTO id_worker VALUES (9, 'frozen', 0, 0, 1, '')")
		require.NoError(t, err)
		time.AfterFunc(1500*time.Millisecond, func() { _ = rival.Rollback() })

		assert.Len(t, backfillAt(t, gen, []time.Time{time.Now().Add(-time.Hour).Truncate(time.Millisecond)}), 1)
	})
}

func TestAColumnIsWidenedUnderPreparedStatements(t *testing.T) {
	t.Parallel()
	d := dbtest.Postgres.Create(t)
	db := d.Open(t)
	db.SetMaxOpenConns(1)
	store := newStore(t, d, db, leafdao.Config{})
	reserve(t, store, "order")
	dbtest.Exec(t, db, "ALTER TABLE id_segment ALTER step TYPE BIGINT")
	assert.EqualValues(t, 1, reserve(t, store, "new").First)
}

func TestAClockPastTheLastTimestamp(t *testing.T) {
	t.Parallel()
	d := dbtest.MySQL.Create(t)
	db := openRewriting(t, d, func(query string, _ bool) string { // a session's own clock cannot be set that late
		if strings.HasPrefix(query, "CREATE") {
			return query
		}
		return strings.ReplaceAll(query, "CURRENT_TIMESTAMP", "TIMESTAMP '2040-01-01 00:00:00'")
	})
	for _, format := range []leafdao.Format{leafdao.IDSegment, leafdao.LeafAlloc} {
		store := newStore(t, d, db, leafdao.Config{Format: format})
		reserve(t, store, "order")
		assert.EqualValues(t, 1001, reserve(t, store, "order").First)
	}
}

func TestAStepThatWasChangedIsUsedAtOnce(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		store := newStore(t, d, db, leafdao.Config{})
		reserve(t, store, "order")
		dbtest.Exec(t, db, "UPDATE id_segment SET step = 5, max_id = 7000")
		assert.Equal(t, core.SegmentResult{First: 7001, Last: 7005, Previous: 7000, Step: 5}, reserve(t, store, "order"))
	})
}

// poolWriter is a log's destination that needs a connection of the pool.
type poolWriter struct{ db *sql.DB }

func (w poolWriter) Write(line []byte) (int, error) { return len(line), w.db.Ping() }

func TestALogHandlerThatWaitsForTheFullPool(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		db.SetMaxOpenConns(1)
		hold(t, db)
		store := newStore(t, d, db, leafdao.Config{Logger: slog.New(slog.NewTextHandler(poolWriter{db}, nil))})
		must(t)(newGenerator(t, store, core.Config{}).Segment("order").Next(t.Context()))
		assert.Positive(t, store.StoreStats().PoolOverflows)
	})
}

func TestAFullPgxpoolNamesTheCure(t *testing.T) {
	t.Parallel()
	d := dbtest.PostgresPool.Create(t)
	db := d.Open(t)
	store := newStore(t, d, db, leafdao.Config{})
	gen := newGenerator(t, store, core.Config{WaitTimeout: 200 * time.Millisecond})
	for range dbtest.PoolSize {
		hold(t, db)
	}
	var waiting sync.WaitGroup
	for range dbtest.PoolSize {
		waiting.Go(func() {
			_, err := gen.Segment("order").Next(t.Context())
			assert.ErrorIs(t, err, core.ErrTimeout)
			assert.ErrorContains(t, err, "Config.DB")
		})
	}
	waiting.Wait()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	assert.ErrorContains(t, store.Ping(ctx), "Config.DB")
}
