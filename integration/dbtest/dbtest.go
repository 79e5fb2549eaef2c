// Package dbtest gives each test an empty database on a real server or in SQLite.
// It extends internal/dbtest by the drivers and ORMs that the library's module must not require.
package dbtest

import (
	"context"
	"database/sql"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq" // the driver "postgres"
	"github.com/stretchr/testify/require"

	base "github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/schema"
)

// Engine is a kind of database, with its driver.
type Engine base.Engine

// The engines that need no cgo.
var (
	MySQL        = Engine(base.MySQL)
	MariaDB      = Engine(base.MariaDB)
	Postgres     = Engine(base.Postgres)
	SQLite       = Engine(base.SQLite)
	SQLiteMemory = Engine(base.SQLiteMemory)

	// PostgresPQ is PostgreSQL through lib/pq.
	PostgresPQ = Engine{Name: "postgres-pq", Dialect: schema.Postgres, Driver: "postgres", Variable: Postgres.Variable}
	// PostgresPool is PostgreSQL through a pgxpool of PoolSize connections, whose limit database/sql cannot see.
	PostgresPool = Engine{Name: "postgres-pgxpool", Dialect: schema.Postgres, Driver: "pgx", Variable: Postgres.Variable}
)

// PoolSize is the number of connections in each pool of PostgresPool.
const PoolSize = 8

// Servers are MySQL, MariaDB and PostgreSQL.
func Servers() []Engine { return []Engine{MySQL, MariaDB, Postgres} }

// OtherDrivers are the servers through their less common drivers. No other list has them.
func OtherDrivers() []Engine { return []Engine{PostgresPQ, PostgresPool} }

// SQLiteFiles are SQLite in a file, through each driver that this build has.
func SQLiteFiles() []Engine { return append([]Engine{SQLite}, cgoEngines()...) }

// Shared are the engines that more than one connection can open.
func Shared() []Engine { return append(Servers(), SQLiteFiles()...) }

// All are Shared, and SQLite in memory.
func All() []Engine { return append(Shared(), SQLiteMemory) }

// Database is an empty database (on PostgreSQL, a schema) that is dropped after its test.
type Database struct {
	Engine
	// Schema is its name on a server.
	Schema string
	DSN    string
}

func extend(d base.Database) Database { return Database{Engine(d.Engine), d.Schema, d.DSN} }

// Each runs test as a parallel subtest on a new database of each engine.
func Each(t *testing.T, engines []Engine, test func(t *testing.T, d Database)) {
	t.Helper()
	for _, e := range engines {
		base.Each(t, []base.Engine{base.Engine(e)}, func(t *testing.T, d base.Database) { test(t, extend(d)) })
	}
}

// Missing skips the test for want of a server or program, or fails it where those are required.
func Missing(t testing.TB, message string) {
	t.Helper()
	base.Missing(t, message)
}

// Create makes a database. If the server's variable is not set, it skips the test.
func (e Engine) Create(t testing.TB) Database {
	t.Helper()
	return extend(base.Engine(e).Create(t))
}

// FileIn returns a SQLite database in dir.
func (e Engine) FileIn(dir string) Database { return extend(base.Engine(e).FileIn(dir)) }

// Scratch makes a database on the server at dsn. PostgreSQL's is a URL.
func (e Engine) Scratch(dsn string) (d Database, drop func() error, err error) {
	made, drop, err := base.Engine(e).Scratch(dsn)
	return extend(made), drop, err
}

// Open returns a new pool, which is closed after the test. One in memory is a new database.
func (d Database) Open(t testing.TB) *sql.DB {
	t.Helper()
	if d.Engine != PostgresPool {
		return base.Database{Engine: base.Engine(d.Engine), DSN: d.DSN}.Open(t)
	}
	cfg, err := pgxpool.ParseConfig(d.DSN)
	require.NoError(t, err)
	cfg.MaxConns = PoolSize
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	db := stdlib.OpenDBFromPool(pool)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// Exec runs statements that must succeed.
func Exec(t testing.TB, db *sql.DB, statements ...string) {
	t.Helper()
	base.Exec(t, db, statements...)
}

// Column returns the one column of a query.
func Column[T any](t testing.TB, db *sql.DB, query string) []T {
	t.Helper()
	return base.Column[T](t, db, query)
}

// Value returns the one value of a query.
func Value[T any](t testing.TB, db *sql.DB, query string) T {
	t.Helper()
	return base.Value[T](t, db, query)
}

// CreateCaselessCollation makes the collation "caseless" on PostgreSQL. It skips the test on a build that has no ICU.
func CreateCaselessCollation(t testing.TB, db *sql.DB) {
	t.Helper()
	base.CreateCaselessCollation(t, db)
}
