// Package gormtests runs the GORM plugin on real databases.
package gormtests

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	// GORM never stops the goroutine of its statement cache.
	goleak.VerifyTestMain(m, goleak.IgnoreTopFunction("gorm.io/gorm/internal/lru.NewLRU[...].func1"))
}

// firstID is the start of the test models' counters. No auto-increment column gets
// there by itself, so a higher id is one of ours.
const firstID = 5000

// app is an application with the plugin.
type app struct {
	*gorm.DB
	database dbtest.Database
	pool     *sql.DB
	ids      *gormplugin.Plugin
	sent     *recorder
	logged   *recorder
	prepared bool
}

type options struct {
	gorm    gorm.Config
	plugin  gormplugin.Config
	prepare bool
}

func connect(t *testing.T, d dbtest.Database, pool gorm.ConnPool, cfg *gorm.Config) *gorm.DB {
	t.Helper()
	cfg.Logger = logger.Discard
	db, err := gorm.Open(d.Dialector(pool), cfg)
	require.NoError(t, err)
	return db
}

func newApp(t *testing.T, d dbtest.Database, opts *options, models ...any) *app {
	t.Helper()
	a := &app{database: d, pool: d.Open(t), sent: &recorder{}, logged: &recorder{}, prepared: opts.prepare}
	cfg := opts.plugin
	cfg.Core.Logger = slog.New(slog.NewTextHandler(a.logged, nil))
	a.ids = gormplugin.New(cfg)
	a.DB = connect(t, d, recordedPool{recorded{a.pool, a.sent}, a.pool}, &opts.gorm)
	require.NoError(t, a.Use(a.ids))
	t.Cleanup(func() { assert.NoError(t, a.ids.Close()) })
	if opts.prepare {
		require.NoError(t, a.ids.Prepare(t.Context(), models...))
	}
	require.NoError(t, a.AutoMigrate(models...))
	return a
}

// each runs test on every engine, with auto-increment key columns and with plain ones.
func each(t *testing.T, models []any, test func(t *testing.T, a *app)) {
	t.Helper()
	t.Parallel()
	for name, prepare := range map[string]bool{"auto-increment": false, "plain": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				test(t, newApp(t, d, &options{prepare: prepare}, models...))
			})
		})
	}
}

// once runs test on every engine.
func once(t *testing.T, models []any, test func(t *testing.T, a *app)) {
	t.Helper()
	onEngines(t, dbtest.All(), gormplugin.Config{}, models, test)
}

// inEveryMode runs test on every engine, with GORM's defaults and with the settings that change how it sends SQL.
func inEveryMode(t *testing.T, models []any, test func(t *testing.T, a *app)) {
	t.Helper()
	t.Parallel()
	for _, tuned := range []bool{false, true} {
		t.Run(map[bool]string{false: "defaults", true: "tuned"}[tuned], func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				opts := options{gorm: gorm.Config{SkipDefaultTransaction: tuned, PrepareStmt: tuned, TranslateError: tuned}}
				a := newApp(t, d, &opts, models...)
				a.pool.SetMaxOpenConns(1)
				test(t, a)
			})
		})
	}
}

// onEngines runs test with a plugin that has cfg.
func onEngines(
	t *testing.T,
	engines []dbtest.Engine,
	cfg gormplugin.Config,
	models []any,
	test func(t *testing.T, a *app),
) {
	t.Helper()
	t.Parallel()
	dbtest.Each(
		t,
		engines,
		func(t *testing.T, d dbtest.Database) { test(t, newApp(t, d, &options{plugin: cfg}, models...)) },
	)
}

func ok(t *testing.T, db *gorm.DB) {
	t.Helper()
	require.NoError(t, db.Error)
}

// refusedAsStale tells whether MariaDB's snapshot isolation has refused a row that is newer than the transaction.
// The server then rolls that back, and an application runs it again.
func (a *app) refusedAsStale(err error) bool {
	var reported *mysql.MySQLError
	return a.database.Engine == dbtest.MariaDB && errors.As(err, &reported) && reported.Number == 1020
}

// afterSnapshot runs work in a transaction that has read from table before another one did meanwhile.
func (a *app) afterSnapshot(t *testing.T, table string, meanwhile func(), work func(tx *gorm.DB) error) error {
	t.Helper()
	err := a.Transaction(func(tx *gorm.DB) error {
		ok(t, tx.Table(table).Count(new(int64)))
		meanwhile()
		return work(tx)
	})
	if a.refusedAsStale(err) {
		return a.Transaction(work)
	}
	return err
}

// value reads around GORM.
func (a *app) value(t *testing.T, query string) int64 {
	t.Helper()
	return dbtest.Value[int64](t, a.pool, query)
}

func (a *app) integers(t *testing.T, query string) []int64 {
	t.Helper()
	return dbtest.Column[int64](t, a.pool, query)
}

func (a *app) texts(t *testing.T, query string) []string {
	t.Helper()
	return dbtest.Column[string](t, a.pool, query)
}

// stored checks that the one row of table with this name has id, and that id is one of ours.
func (a *app) stored(t *testing.T, table, name string, id int64) {
	t.Helper()
	assert.GreaterOrEqual(t, id, int64(firstID), name)
	assert.Equal(t, id, a.value(t, "SELECT id FROM "+table+" WHERE name = '"+name+"'"), name)
}

// recorder keeps the SQL that goes through GORM's pool and its transactions.
type recorder struct {
	mu         sync.Mutex
	statements []string
}

func (r *recorder) add(query string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.statements = append(r.statements, query)
}

// Write lets a recorder keep log lines.
func (r *recorder) Write(line []byte) (int, error) {
	r.add(string(line))
	return len(line), nil
}

// containing returns all that was recorded with text in it.
func (r *recorder) containing(text string) []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.statements), func(s string) bool { return !strings.Contains(s, text) })
}

// during returns the statements that run sends.
func (r *recorder) during(run func()) []string {
	r.mu.Lock()
	before := len(r.statements)
	r.mu.Unlock()
	run()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.statements[before:])
}

func notInserts(statements []string) []string {
	return slices.DeleteFunc(statements, func(s string) bool { return strings.HasPrefix(s, "INSERT") })
}

type recorded struct {
	gorm.ConnPool
	to *recorder
}

func (r recorded) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	r.to.add(query)
	return r.ConnPool.ExecContext(ctx, query, args...)
}

func (r recorded) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	r.to.add(query)
	return r.ConnPool.QueryContext(ctx, query, args...)
}

type recordedPool struct {
	recorded
	db *sql.DB
}

func (p recordedPool) GetDBConn() (*sql.DB, error) { return p.db, nil }

func (p recordedPool) BeginTx(ctx context.Context, opts *sql.TxOptions) (gorm.ConnPool, error) {
	tx, err := p.db.BeginTx(ctx, opts)
	if err != nil {
		return nil, err
	}
	return &recordedTx{recorded{tx, p.to}, tx}, nil
}

type recordedTx struct {
	recorded
	tx *sql.Tx
}

func (t *recordedTx) Commit() error   { return t.tx.Commit() }
func (t *recordedTx) Rollback() error { return t.tx.Rollback() }

func (t *recordedTx) StmtContext(ctx context.Context, stmt *sql.Stmt) *sql.Stmt {
	return t.tx.StmtContext(ctx, stmt)
}
