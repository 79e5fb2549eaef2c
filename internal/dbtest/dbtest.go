// Package dbtest gives each test an empty database on a real server or in SQLite.
// It has only the drivers that the command needs. integration/dbtest adds the others, and the ORMs.
package dbtest

import (
	"crypto/rand"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/glebarez/go-sqlite" // the driver "sqlite"
	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

const (
	// requireServers names the variable that turns a missing server into a failure.
	requireServers = "IDGEN_REQUIRE_SERVERS"
	// onlyEngines names the variable that limits the tests to some of mysql, mariadb, postgres and sqlite.
	onlyEngines = "IDGEN_ENGINES"
)

// Engine is a kind of database, with its driver.
type Engine struct {
	Name    string
	Dialect schema.Dialect
	Driver  string
	// Variable holds a server's DSN. It is empty for SQLite.
	Variable string
	// Memory is set for SQLite's :memory:, which lives in one connection.
	Memory bool
}

// The engines.
var (
	MySQL        = Engine{Name: "mysql", Dialect: schema.MySQL, Driver: "mysql", Variable: "IDGEN_MYSQL_DSN"}
	MariaDB      = Engine{Name: "mariadb", Dialect: schema.MySQL, Driver: "mysql", Variable: "IDGEN_MARIADB_DSN"}
	Postgres     = Engine{Name: "postgres", Dialect: schema.Postgres, Driver: "pgx", Variable: "IDGEN_POSTGRES_DSN"}
	SQLite       = Engine{Name: "sqlite", Dialect: schema.SQLite, Driver: "sqlite"}
	SQLiteMemory = Engine{Name: "sqlite-memory", Dialect: schema.SQLite, Driver: "sqlite", Memory: true}
)

// Servers are MySQL, MariaDB and PostgreSQL.
func Servers() []Engine { return []Engine{MySQL, MariaDB, Postgres} }

// Database is an empty database (on PostgreSQL, a schema) that is dropped after its test.
type Database struct {
	Engine
	// Schema is its name on a server.
	Schema string
	DSN    string
}

// Each runs test as a parallel subtest on a new database of each engine.
func Each(t *testing.T, engines []Engine, test func(t *testing.T, d Database)) {
	t.Helper()
	for _, e := range engines {
		t.Run(e.Name, func(t *testing.T) {
			t.Parallel()
			test(t, e.Create(t))
		})
	}
}

// Missing skips the test for want of a server or program, or fails it where those are required.
func Missing(t testing.TB, message string) {
	t.Helper()
	if os.Getenv(requireServers) != "" {
		t.Fatalf("%s (%s is set)", message, requireServers)
	}
	t.Skip(message)
}

// skipUnlessChosen skips the test if IDGEN_ENGINES leaves e out. There "postgres" also stands for "postgres-pq".
func (e Engine) skipUnlessChosen(t testing.TB) {
	t.Helper()
	kinds := []string{MySQL.Name, MariaDB.Name, Postgres.Name, SQLite.Name}
	chosen := strings.Fields(strings.ReplaceAll(os.Getenv(onlyEngines), ",", " "))
	require.Subset(t, kinds, chosen, onlyEngines)
	if kind, _, _ := strings.Cut(e.Name, "-"); len(chosen) > 0 && !slices.Contains(chosen, kind) {
		t.Skip(onlyEngines + " leaves out " + kind)
	}
}

// Create makes a database. It skips the test if the engine is not chosen, or its server's variable is not set.
func (e Engine) Create(t testing.TB) Database {
	t.Helper()
	e.skipUnlessChosen(t)
	switch {
	case e.Memory:
		return Database{Engine: e, DSN: ":memory:?_pragma=foreign_keys(1)"}
	case e.Dialect == schema.SQLite:
		return e.FileIn(t.TempDir())
	}
	dsn := os.Getenv(e.Variable)
	if dsn == "" {
		Missing(t, "set "+e.Variable+" to run this on "+e.Name+"; integration/servers.sh starts a server and prints it")
	}
	d, drop, err := e.Scratch(dsn)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, drop()) })
	return d
}

// FileIn returns a SQLite database in dir.
func (e Engine) FileIn(dir string) Database {
	options := "?_busy_timeout=20000&_fk=1&_sync=0"
	if e.Driver == "sqlite" {
		options = "?_pragma=busy_timeout(20000)&_pragma=foreign_keys(1)&_pragma=synchronous(0)"
	}
	return Database{Engine: e, DSN: "file:" + filepath.Join(dir, "test.db") + options}
}

// Scratch makes a database on the server at dsn. PostgreSQL's is a URL.
func (e Engine) Scratch(dsn string) (d Database, drop func() error, err error) {
	d = Database{Engine: e, Schema: "idgen_" + strings.ToLower(rand.Text()[:12])}
	dropping := "DROP SCHEMA " + d.Schema
	if e.Dialect == schema.Postgres {
		u, err := url.Parse(dsn)
		if err != nil {
			return Database{}, nil, err
		}
		query := u.Query()
		query.Set("search_path", d.Schema)
		u.RawQuery = query.Encode()
		d.DSN, dropping = u.String(), dropping+" CASCADE"
	} else {
		cfg, err := mysql.ParseDSN(dsn)
		if err != nil {
			return Database{}, nil, err
		}
		cfg.DBName, cfg.ParseTime = d.Schema, true
		d.DSN = cfg.FormatDSN()
	}
	administer := func(statement string) error {
		admin, err := sql.Open(e.Driver, dsn)
		if err != nil {
			return err
		}
		_, err = admin.Exec(statement)
		return errors.Join(err, admin.Close())
	}
	drop = func() error {
		// It may lose a deadlock against a statement whose client has given up, but which the server still runs.
		err := administer(dropping)
		if sqldialect.For(e.Dialect).Classify(err) == sqldialect.Conflict {
			err = administer(dropping)
		}
		return err
	}
	return d, drop, administer("CREATE SCHEMA " + d.Schema)
}

// Open returns a new pool, which is closed after the test. One in memory is a new database.
func (d Database) Open(t testing.TB) *sql.DB {
	t.Helper()
	db, err := sql.Open(d.Driver, d.DSN)
	require.NoError(t, err)
	if d.Memory {
		db.SetMaxOpenConns(1)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Exec runs statements that must succeed.
func Exec(t testing.TB, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		require.NoError(t, err, statement)
	}
}

// Column returns the one column of a query.
func Column[T any](t testing.TB, db *sql.DB, query string) []T {
	t.Helper()
	rows, err := db.Query(query)
	require.NoError(t, err, query)
	defer func() { _ = rows.Close() }()
	var values []T
	for rows.Next() {
		var v T
		require.NoError(t, rows.Scan(&v))
		values = append(values, v)
	}
	require.NoError(t, rows.Err())
	return values
}

// Value returns the one value of a query.
func Value[T any](t testing.TB, db *sql.DB, query string) T {
	t.Helper()
	values := Column[T](t, db, query)
	require.Len(t, values, 1, query)
	return values[0]
}

// CreateCaselessCollation makes the collation "caseless" on PostgreSQL. It skips the test on a build that has no ICU.
func CreateCaselessCollation(t testing.TB, db *sql.DB) {
	t.Helper()
	if Value[int](t, db, "SELECT COUNT(*) FROM pg_collation WHERE collprovider = 'i'") == 0 {
		t.Skip("this build of PostgreSQL has no ICU, and so no collation that ignores letter case")
	}
	Exec(t, db, "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
}
