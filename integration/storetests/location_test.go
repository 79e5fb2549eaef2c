package storetests

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

func switchTo(d dbtest.Database) string {
	if d.Dialect == schema.MySQL {
		return "USE " + d.Schema
	}
	return "SET search_path = " + d.Schema
}

func tablesIn(t *testing.T, d dbtest.Database) []string {
	return dbtest.Column[string](t, d.Open(t),
		"SELECT table_name FROM information_schema.tables WHERE table_schema = '"+d.Schema+"' ORDER BY 1")
}

func TestASchemaLeftOnPooledConnectionsMovesNoTable(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		limit  int
		strict bool
	}{"no limit": {0, false}, "at the limit": {3, false}, "strict": {3, true}} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
				tenant, db := d.Create(t), d.Open(t)
				db.SetMaxOpenConns(c.limit)
				store := newStore(t, d, db, leafdao.Config{StrictPool: c.strict})
				for want := int64(1); want <= 1001; want += 1000 { // before the store's first call, and after
					onEachConn(t, d, db, 3, switchTo(tenant))
					assert.Equal(t, want, reserve(t, store, "order").First)
					_, err := store.ReadLeases(t.Context(), core.LeaseRequest{Layout: "a"})
					require.NoError(t, err)
				}
				assert.Empty(t, tablesIn(t, tenant))
				assert.Equal(t, []string{"id_segment", "id_worker"}, tablesIn(t, d))
				assert.Zero(t, store.StoreStats().PoolOverflows)
				assert.Equal(t, c.limit, db.Stats().MaxOpenConnections)
			})
		})
	}
}

// hookedConnector runs a statement on each new connection.
type hookedConnector struct {
	driver    driver.Driver
	dsn, hook string
}

func (c hookedConnector) Driver() driver.Driver { return c.driver }

func (c hookedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.driver.Open(c.dsn)
	if err == nil {
		_, err = conn.(driver.ExecerContext).ExecContext(ctx, c.hook, nil)
	}
	return conn, err
}

func openWithHook(t *testing.T, d dbtest.Database, hook string) *sql.DB {
	db := sql.OpenDB(hookedConnector{d.Open(t).Driver(), d.DSN, hook})
	if d.Engine == dbtest.PostgresPool {
		require.NoError(t, db.Close())
		cfg, err := pgxpool.ParseConfig(d.DSN)
		require.NoError(t, err)
		cfg.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
			_, err := conn.Exec(ctx, hook)
			return err
		}
		pool, err := pgxpool.NewWithConfig(t.Context(), cfg)
		require.NoError(t, err)
		t.Cleanup(pool.Close)
		db = stdlib.OpenDBFromPool(pool)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestTablesStayInTheSchemaOfAConnectHook(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
		home, tenant := d.Create(t), d.Create(t)
		loadFormat1(t, home)
		db := openWithHook(t, d, switchTo(home))
		onEachConn(t, d, db, 2, switchTo(tenant))
		assert.EqualValues(t, 1001, reserve(t, newStore(t, d, db, leafdao.Config{}), "order").First)
		assert.Empty(t, tablesIn(t, d))
		assert.Empty(t, tablesIn(t, tenant))
	})
}

func TestTablesAreFoundFurtherDownTheSearchPath(t *testing.T) {
	t.Parallel()
	first, second := dbtest.Postgres.Create(t), dbtest.Postgres.Create(t)
	db := openWithHook(t, first, "SET search_path = "+first.Schema+", "+second.Schema)
	early := newStore(t, first, db, leafdao.Config{})
	_, err := early.Status(t.Context())
	require.NoError(t, err)

	loadFormat1(t, second)
	assert.EqualValues(t, 1001, reserve(t, newStore(t, first, db, leafdao.Config{}), "order").First)
	assert.EqualValues(t, 2001, must(t)(newGenerator(t, early, core.Config{}).Segment("order").Next(t.Context())),
		"it looked before the migration")
	assert.Empty(t, tablesIn(t, first))
}

func TestASchemaWithAnOddName(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		odd, drop := d, " CASCADE"
		odd.Schema = `"` + d.Schema + `-é?""'"`
		if d.Dialect == schema.MySQL {
			odd.Schema, drop = "`"+d.Schema+"-é?``'`", ""
		}
		admin := d.Open(t)
		dbtest.Exec(t, admin, "CREATE SCHEMA "+odd.Schema)
		defer dbtest.Exec(t, admin, "DROP SCHEMA "+odd.Schema+drop)
		store := newStore(t, d, openWithHook(t, d, switchTo(odd)), leafdao.Config{})
		reserve(t, store, "order")
		reserve(t, store, "order")
		assert.Equal(t, 2000, dbtest.Value[int](t, admin, "SELECT max_id FROM "+odd.Schema+".id_segment"))
	})
}

func TestNoDefaultDatabase(t *testing.T) {
	t.Parallel()
	d := dbtest.MariaDB.Create(t)
	nowhere := d
	nowhere.DSN = strings.Replace(d.DSN, "/"+d.Schema, "/", 1)
	db := nowhere.Open(t)
	_, err := newStore(t, d, db, leafdao.Config{}).ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
	require.ErrorIs(t, err, core.ErrRefused)
	assert.ErrorContains(t, err, `"app.id_segment"`)
	reserve(t, newStore(t, d, db, leafdao.Config{SegmentTable: d.Schema + ".id_segment"}), "order")
}

func TestNewTablesAreLogged(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		// Other tests on this server have tables under the default names.
		cfg := leafdao.Config{SegmentTable: d.Schema + "_s", SkipFailoverGuard: true}
		first, second := captureLog(&cfg), d.Create(t)
		reserve(t, newStore(t, d, d.Open(t), cfg), "order")
		first.await(t, "created a table", cfg.SegmentTable)
		assert.Zero(t, first.count("another schema"))

		log := captureLog(&cfg)
		reserve(t, newStore(t, d, second.Open(t), cfg), "order")
		log.await(t, "another schema", "others="+d.Schema)
	})
}

func TestALostTableIsMadeAgainAndCounted(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		var cfg leafdao.Config
		log, db := captureLog(&cfg), d.Open(t)
		store := newStore(t, d, db, cfg)
		gen := newGenerator(t, store, core.Config{})
		must(t)(gen.Snowflake().Next(t.Context()))
		reserve(t, store, "order")
		assert.Zero(t, gen.Stats().Store.TablesRecreated)

		dbtest.Exec(t, db, "DROP TABLE id_segment")
		reserve(t, store, "order")
		assert.EqualValues(t, 1, gen.Stats().Store.TablesRecreated)
		log.await(t, "is gone", "id_segment")

		dbtest.Exec(t, db, "DROP TABLE id_worker")
		assert.EqualValues(t, 1001, reserve(t, store, "order").First)
		must(t)(newGenerator(t, store, core.Config{}).Snowflake().Next(t.Context()))
		assert.EqualValues(t, 2, gen.Stats().Store.TablesRecreated)
	})
}

// Citus is not installed here. The table by which it is recognised stands in for it.
func TestCitus(t *testing.T) {
	t.Parallel()
	d := dbtest.Postgres.Create(t)
	var cfg leafdao.Config
	log, db := captureLog(&cfg), d.Open(t)
	dbtest.Exec(t, db, "CREATE TABLE pg_dist_local_group AS SELECT 3 AS groupid")
	store := newStore(t, d, db, cfg)
	_, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
	require.ErrorIs(t, err, core.ErrRefused)
	assert.ErrorContains(t, err, "create_reference_table")
	assert.ErrorContains(t, err, "CREATE TABLE")
	assert.Equal(t, []string{"pg_dist_local_group"}, tablesIn(t, d))

	dbtest.Exec(t, db, "UPDATE pg_dist_local_group SET groupid = 0") // the coordinator
	reserve(t, store, "order")
	assert.EqualValues(t, 1001, reserve(t, store, "order").First)
	assert.Equal(t, 2000, dbtest.Value[int](t, d.Open(t), "SELECT max_id FROM id_segment"))
	log.await(t, "the failover guard is off")
}

func TestASchemaLeftBehindPgBouncer(t *testing.T) {
	dsn := os.Getenv("IDGEN_PGBOUNCER_DSN")
	if dsn == "" {
		t.Skip("set IDGEN_PGBOUNCER_DSN; integration/servers.sh start pgbouncer prints it")
	}
	tenant := dbtest.Postgres.Create(t)
	db := dbtest.Database{Engine: dbtest.Postgres, DSN: dsn}.Open(t)
	cfg := leafdao.Config{SegmentTable: tenant.Schema + "_s", WorkerTable: tenant.Schema + "_w"}
	dbtest.Exec(t, db, switchTo(tenant))
	store := newStore(t, tenant, db, cfg)
	assert.Equal(t, 8*20, together(t, 8, func(int) (firsts []int64) {
		for range 20 {
			res, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
			assert.NoError(t, err)
			firsts = append(firsts, res.First)
		}
		return firsts
	}))
	assert.Empty(t, tablesIn(t, tenant))
	dbtest.Exec(t, db, "DROP TABLE public."+cfg.SegmentTable+", public."+cfg.WorkerTable)
}
