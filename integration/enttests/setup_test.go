package enttests

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	sqlschema "entgo.io/ent/dialect/sql/schema"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	entmigrate "github.com/idgen/idgen/integration/entdb/ent/migrate"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/migrate"
	_ "github.com/idgen/idgen/integration/entdb/shapes/runtime"
	"github.com/idgen/idgen/schema"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// oneOfEach has an engine for each dialect, for tests of what does not depend on the server or driver.
func oneOfEach() []dbtest.Engine {
	return []dbtest.Engine{dbtest.MySQL, dbtest.Postgres, dbtest.SQLite}
}

func fourDatabases() []dbtest.Engine { return append(oneOfEach(), dbtest.MariaDB) }

func bare(d dbtest.Database, db *sql.DB) *entsql.Driver {
	if d.Dialect == schema.SQLite {
		return entsql.OpenDB(dialect.SQLite, db)
	}
	return entsql.OpenDB(string(d.Dialect), db)
}

// openOrders returns a client of the everyday entities. It is a process of its own, unless cfg has a generator.
func openOrders(t testing.TB, drv dialect.Driver, cfg enthook.Config, opts ...ent.Option) *ent.Client {
	client := ent.NewClient(append(opts, ent.Driver(drv), ent.IDConfig(cfg))...)
	t.Cleanup(func() { _ = client.Close() }) // another client may have closed the pool
	return client
}

// openShapes is openOrders for the client that has every shape of id.
func openShapes(t testing.TB, drv dialect.Driver, cfg enthook.Config, opts ...shapes.Option) *shapes.Client {
	client := shapes.NewClient(append(opts, shapes.Driver(drv), shapes.IDConfig(cfg))...)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// sharing is the configuration of a client that draws from another's generator.
func sharing(other interface{ IDGenerator() *core.Generator }) enthook.Config {
	return enthook.Config{Generator: other.IDGenerator()}
}

// site is a database as an application has it, with the pool to look behind ent's back.
type site struct {
	dbtest.Database
	db  *sql.DB
	drv dialect.Driver
	cfg enthook.Config
}

func newSite(t testing.TB, d dbtest.Database, cfg enthook.Config) site {
	t.Helper()
	db := d.Open(t)
	return site{Database: d, db: db, drv: bare(d, db), cfg: cfg}
}

// logged returns the site with a driver that logs every statement, idgen's own in a transaction too.
func (s site) logged(log *statementLog) site {
	s.drv = dialect.Debug(s.drv, log.add)
	return s
}

// migrateCopy migrates a copy, since a migration writes to its tables and tests run in parallel.
func migrateCopy(t testing.TB, drv dialect.Driver, tables []*sqlschema.Table, opts ...sqlschema.MigrateOption) error {
	t.Helper()
	tables, err := sqlschema.CopyTables(tables)
	require.NoError(t, err)
	migrator, err := sqlschema.NewMigrate(drv, opts...)
	require.NoError(t, err)
	return migrator.Create(t.Context(), tables...)
}

// orders returns a client of the everyday entities, with their tables.
func (s site) orders(t testing.TB) *ent.Client {
	t.Helper()
	require.NoError(t, migrateCopy(t, s.drv, entmigrate.Tables))
	return s.open(t)
}

// open is orders with no migration.
func (s site) open(t testing.TB) *ent.Client { return openOrders(t, s.drv, s.cfg) }

// shapes returns a client of every id shape, with their tables.
func (s site) shapes(t testing.TB, foreignKeys bool) *shapes.Client {
	t.Helper()
	require.NoError(t, migrateCopy(t, s.drv, migrate.Tables, migrate.WithForeignKeys(foreignKeys)))
	return openShapes(t, s.drv, s.cfg)
}

// texts returns the one column of a query that has at most one ? in it.
func (s site) texts(t testing.TB, query string, args ...any) []string {
	t.Helper()
	if s.Dialect == schema.Postgres {
		query = strings.NewReplacer("?", "$1", "`", `"`).Replace(query)
	}
	rows, err := s.db.QueryContext(t.Context(), query, args...)
	require.NoError(t, err, query)
	defer func() { _ = rows.Close() }()
	var values []string
	require.NoError(t, entsql.ScanSlice(rows, &values))
	require.NoError(t, rows.Err())
	return values
}

// exec runs SQL behind the backs of ent and idgen.
func (s site) exec(t testing.TB, statement string) {
	t.Helper()
	if s.Dialect == schema.Postgres {
		statement = strings.ReplaceAll(statement, "`", `"`)
	}
	dbtest.Exec(t, s.db, statement)
}

func (s site) rawOrders(t testing.TB, ids ...int64) {
	t.Helper()
	for _, id := range ids {
		s.exec(t, fmt.Sprintf("INSERT INTO orders (id, note) VALUES (%d, 'raw')", id))
	}
}

func (s site) rawPost(t testing.TB, id int64) {
	t.Helper()
	s.exec(t,
		fmt.Sprintf("INSERT INTO posts (id, slug, body, post_no, trace) VALUES (%d, 'raw%[1]d', 'raw', 'raw%[1]d', 0)", id))
}

func (s site) count(t testing.TB, table string) int {
	t.Helper()
	return len(s.texts(t, "SELECT 1 FROM `"+table+"`"))
}

func unique() string { return rand.Text() }

func newTag(t testing.TB, client *shapes.Client) int {
	t.Helper()
	tag, err := client.Tag.Create().SetName(unique()).Save(t.Context())
	require.NoError(t, err)
	return tag.ID
}

// statementLog collects what a debug driver logs.
type statementLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *statementLog) add(parts ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	line := fmt.Sprint(parts...)
	if _, statement, ok := strings.Cut(line, "query="); ok {
		l.lines = append(l.lines, statement)
	}
}

func (l *statementLog) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.lines)
}

// opaque is a wrapper as applications write them. It shows neither the driver beneath it nor BeginTx.
type opaque struct{ hidden dialect.Driver }

func (o opaque) Exec(ctx context.Context, query string, args, v any) error {
	return o.hidden.Exec(ctx, query, args, v)
}

func (o opaque) Query(ctx context.Context, query string, args, v any) error {
	return o.hidden.Query(ctx, query, args, v)
}
func (o opaque) Tx(ctx context.Context) (dialect.Tx, error) { return o.hidden.Tx(ctx) }
func (o opaque) Close() error                               { return o.hidden.Close() }
func (o opaque) Dialect() string                            { return o.hidden.Dialect() }
