package storetests

import (
	"database/sql"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

func TestSegmentTableOnMySQL(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		dbtest.Exec(t, db, "ALTER DATABASE "+d.Schema+" CHARACTER SET latin1")
		must(t)(gen.Segment("order").Next(t.Context()))
		const where = " WHERE table_schema = DATABASE() AND table_name = 'id_segment'"
		columns := dbtest.Column[string](t, db, `SELECT CONCAT_WS(' ', column_name, column_type, is_nullable,
			IF(data_type = 'timestamp', NULL, COALESCE(column_default, NULLIF(extra, ''))))
			FROM information_schema.columns`+where+" ORDER BY ordinal_position")
		for i, column := range columns { // some servers add a width to an integer's type
			columns[i] = regexp.MustCompile(`int\(\d+\)`).ReplaceAllString(column, "int")
		}
		assert.Equal(t, []string{
			"id bigint unsigned NO auto_increment", "business_type varchar(64) NO", "max_id bigint unsigned NO 0",
			"step int NO 1000", "version int NO 0", "created_at timestamp NO", "updated_at timestamp NO",
		}, columns)
		assert.Equal(t, "updated_at", dbtest.Value[string](t, db,
			"SELECT column_name FROM information_schema.columns"+where+" AND extra LIKE '%on update%'"))
		assert.Equal(t, "InnoDB utf8mb4_bin", dbtest.Value[string](t, db,
			"SELECT CONCAT(engine, ' ', table_collation) FROM information_schema.tables"+where))
		assert.Equal(t, "uk_business_type", dbtest.Value[string](
			t,
			db,
			"SELECT index_name FROM information_schema.statistics"+where+" AND column_name = 'business_type' AND non_unique = 0",
		))
	})
}

func TestStoredCounter(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		req := core.SegmentRequest{Biz: "order", Step: 10, Size: 25}
		for _, format := range []leafdao.Format{leafdao.IDSegment, leafdao.LeafAlloc} {
			_, err := newStore(t, d, db, leafdao.Config{Format: format}).ReserveSegment(t.Context(), req)
			require.NoError(t, err)
		}
		assert.Equal(t, 1,
			dbtest.Value[int](t, db, "SELECT COUNT(*) FROM id_segment WHERE max_id = 25 AND step = 10 AND version = 1"))
		assert.Equal(t, 1, dbtest.Value[int](t, db, "SELECT COUNT(*) FROM leaf_alloc WHERE max_id = 26 AND step = 10"))

		dbtest.Exec(t, db, "UPDATE id_segment SET version = 2147483647")
		_, err := newStore(t, d, db, leafdao.Config{}).ReserveSegment(t.Context(), req)
		require.NoError(t, err, "the version wraps rather than overflowing")
	})
}

func TestBadRows(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		must(t)(gen.Segment("creates the table").Next(t.Context()))
		rows := map[string]error{
			"5, 0":                    core.ErrInvalidRow,
			"5, -3":                   core.ErrInvalidRow,
			"9223372036854775807, 10": core.ErrExhausted,
		}
		if d.Dialect == schema.MySQL {
			rows["18446744073709551615, 10"] = core.ErrExhausted
		}
		for row, want := range rows {
			dbtest.Exec(t, db, "INSERT INTO id_segment (business_type, max_id, step) VALUES ('"+row+"', "+row+")")
			_, err := gen.Segment(row).Next(t.Context())
			assert.ErrorIs(t, err, want)
			assert.ErrorContains(t, err, row, "it names the biz")
			assert.NotErrorIs(t, err, core.ErrTimeout)
			assert.Equal(t, 0, dbtest.Value[int](t, db, "SELECT version FROM id_segment WHERE business_type = '"+row+"'"))
		}
		_, err := gen.Segment(strings.Repeat("x", 65)).Next(t.Context())
		assert.ErrorIs(t, err, core.ErrInvalidBiz)
	})
}

func TestTableWithoutUniqueIndex(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		dbtest.Exec(t, db,
			"CREATE TABLE leaf_alloc (biz_tag VARCHAR(128), max_id BIGINT, step INT, update_time TIMESTAMP NULL)",
			"INSERT INTO leaf_alloc VALUES ('order', 1, 10, NULL), ('order', 500, 10, NULL)")
		_, err := newStore(t, d, db,
			leafdao.Config{Format: leafdao.LeafAlloc}).ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
		assert.ErrorIs(t, err, core.ErrInvalidRow)
	})
}

func TestTableNames(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		must(t)(gen.Segment("order").Next(t.Context()))
		cfg := leafdao.Config{SegmentTable: "order", WorkerTable: "Select"}
		if d.Schema != "" {
			cfg.WorkerTable = d.Schema + ".Select"
		}
		store := newStore(t, d, db, cfg)
		renamed := newGenerator(t, store, core.Config{})
		assert.EqualValues(t, 1, must(t)(renamed.Segment("order").Next(t.Context())))
		must(t)(renamed.Snowflake().Next(t.Context()))
		status, err := store.Status(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []leafdao.Counter{{Biz: "order", Highest: 1000, Step: 1000}}, status.Counters)
		assert.Len(t, status.Workers.Leases, 1)
	})
}

func TestSkipCreate(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		gen := newGenerator(t, newStore(t, d, db, leafdao.Config{SkipCreate: true}), core.Config{})
		_, err := gen.Snowflake().Next(t.Context())
		assert.ErrorIs(t, err, core.ErrRefused)
		assert.ErrorContains(t, err, "SkipCreate")

		for _, table := range []schema.Table{schema.Segment, schema.Worker} {
			ddl, err := schema.DDL(d.Dialect, table, "")
			require.NoError(t, err)
			dbtest.Exec(t, db, append(ddl, ddl...)...)
		}
		must(t)(gen.Snowflake().Next(t.Context()))
		_, err = gen.Segment("order").Next(t.Context())
		assert.ErrorIs(t, err, core.ErrRefused)
		dbtest.Exec(t, db, "INSERT INTO id_segment (business_type, max_id) VALUES ('order', 41)")
		assert.EqualValues(t, 42, must(t)(gen.Segment("order").Next(t.Context())))

		daily, err := gen.Series(core.Tag{Strategy: core.StrategySegment, Biz: "daily", Reset: core.PeriodDay})
		require.NoError(t, err)
		assert.EqualValues(t, 1, must(t)(daily.Next(t.Context(), core.Row{})), "nobody can insert each day's row in advance")
	})
}

func TestRewoundCounter(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		first := must(t)(gen.Segment("order").Next(t.Context()))
		dbtest.Exec(t, db, "UPDATE id_segment SET max_id = 0")
		ids := make([]int64, 3000)
		require.NoError(t, gen.Segment("order").Fill(t.Context(), ids))
		assert.IsIncreasing(t, append([]int64{first}, ids...))
		assert.EqualValues(t, 1, gen.Stats().Segments[0].Rewinds)
		assert.GreaterOrEqual(t, dbtest.Value[int64](t, db, "SELECT max_id FROM id_segment"), ids[len(ids)-1])
	})
}

func TestLeaseGuards(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		store := newStore(t, d, d.Open(t), leafdao.Config{})
		next := func(cfg core.Config) error {
			_, err := newGenerator(t, store, cfg).Snowflake().Next(t.Context())
			return err
		}
		ahead := func(by time.Duration) core.Config {
			return core.Config{Now: func() time.Time { return time.Now().Add(by) }}
		}
		require.NoError(t, next(ahead(9*time.Minute)))
		assert.ErrorIs(t, next(ahead(11*time.Minute)), core.ErrClockAhead)
		assert.ErrorIs(t, next(core.Config{Layout: core.TwitterLayout()}), core.ErrLayoutMismatch)
	})
}

func TestBadConfig(t *testing.T) {
	db := dbtest.SQLiteMemory.Create(t).Open(t)
	for name, c := range map[string]struct {
		db   *sql.DB
		cfg  leafdao.Config
		want error
	}{
		"*sql.DB":     {nil, leafdao.Config{Dialect: schema.MySQL}, core.ErrInvalidConfig},
		`""`:          {db, leafdao.Config{}, core.ErrUnsupported},
		"oracle":      {db, leafdao.Config{Dialect: "oracle"}, core.ErrUnsupported},
		"Format 7":    {db, leafdao.Config{Dialect: schema.MySQL, Format: 7}, core.ErrInvalidConfig},
		"a`; DROP":    {db, leafdao.Config{Dialect: schema.MySQL, SegmentTable: "a`; DROP"}, core.ErrInvalidConfig},
		"FailoverGap": {db, leafdao.Config{Dialect: schema.MySQL, FailoverGap: -1}, core.ErrInvalidConfig},
		"a.b.c":       {db, leafdao.Config{Dialect: schema.Postgres, WorkerTable: "a.b.c"}, core.ErrInvalidConfig},
		"id_worker":   {db, leafdao.Config{Dialect: schema.SQLite, SegmentTable: "ID_WORKER"}, core.ErrInvalidConfig},
	} {
		_, err := leafdao.New(c.db, c.cfg)
		assert.ErrorIs(t, err, c.want)
		assert.ErrorContains(t, err, name)
	}
}

func TestUnreachable(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	for _, d := range []dbtest.Database{
		{Engine: dbtest.MySQL, DSN: "root@tcp(" + listener.Addr().String() + ")/x"},
		{Engine: dbtest.Postgres, DSN: "postgres://x@" + listener.Addr().String() + "/x?sslmode=disable"},
		{Engine: dbtest.SQLite, DSN: t.TempDir() + "/missing/x.db"},
	} {
		gen := newGenerator(t, newStore(t, d, d.Open(t), leafdao.Config{}), core.Config{WaitTimeout: 300 * time.Millisecond})
		assert.ErrorIs(t, gen.Health(t.Context()), core.ErrUnavailable, d.Name)
		_, err := gen.Segment("order").Next(t.Context())
		assert.ErrorIs(t, err, core.ErrUnavailable, d.Name)
		_, err = gen.Snowflake().Next(t.Context())
		assert.ErrorIs(t, err, core.ErrUnavailable, d.Name)
		assert.NoError(t, gen.Close(), "it holds no lease")
	}
}

func TestClosedDatabaseIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		require.NoError(t, db.Close())
		_, err := gen.Segment("order").Next(t.Context())
		assert.ErrorIs(t, err, core.ErrUnavailable)
		assert.NotErrorIs(t, err, core.ErrTimeout)
	})
}
