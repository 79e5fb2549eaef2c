package datatests

import (
	"database/sql"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// site is a database, as the application left it before it had idgen.
type site struct {
	*testing.T
	dbtest.Database
	pool *sql.DB
	// plain has no plugin.
	plain *gorm.DB
}

// process is one start of the application with idgen.
type process struct {
	*gorm.DB
	ids *gormplugin.Plugin
}

func each(t *testing.T, test func(s site)) { on(t, dbtest.Shared(), test) }

func on(t *testing.T, engines []dbtest.Engine, test func(s site)) {
	t.Helper()
	dbtest.Each(t, engines, func(t *testing.T, d dbtest.Database) { test(newSite(t, d)) })
}

func newSite(t *testing.T, d dbtest.Database) site {
	t.Helper()
	s := site{T: t, Database: d, pool: d.Open(t)}
	s.plain = s.connect()
	return s
}

func (s site) connect() *gorm.DB {
	s.Helper()
	db, err := gorm.Open(s.Dialector(s.pool), &gorm.Config{Logger: logger.Discard})
	require.NoError(s, err)
	return db
}

func (s site) start() process { return s.startWith(gormplugin.Config{}) }

func (s site) startWith(cfg gormplugin.Config) process {
	s.Helper()
	cfg.Core.WaitTimeout = time.Minute // for a busy machine
	p := process{s.connect(), gormplugin.New(cfg)}
	require.NoError(s, p.Use(p.ids))
	s.Cleanup(func() { _ = p.ids.Close() })
	return p
}

// startTagged starts a process in which one field of model has the given tag.
func (s site) startTagged(cfg gormplugin.Config, model any, field, tag string) process {
	s.Helper()
	p := s.startWith(cfg)
	require.NoError(s, p.ids.Register(model, field, tag))
	return p
}

func (s site) exec(statements ...string) {
	s.Helper()
	dbtest.Exec(s, s.pool, statements...)
}

// holds makes the table of T, and stores rows in it behind idgen's back.
func holds[T any](s site, rows ...T) {
	s.Helper()
	require.NoError(s, s.plain.AutoMigrate(new(T)))
	if len(rows) > 0 {
		require.NoError(s, s.plain.Create(&rows).Error)
	}
}

// create returns row as a create that must succeed leaves it.
func create[T any](s site, p process, row T) T {
	s.Helper()
	require.NoError(s, p.Create(&row).Error)
	return row
}

// requireRefusal checks that err matches sentinel, and has each of the words.
func (s site) requireRefusal(err, sentinel error, words ...string) {
	s.Helper()
	require.ErrorIs(s, err, sentinel)
	for _, word := range words {
		require.ErrorContains(s, err, word)
	}
}

// Name is the test's, and not the engine's.
func (s site) Name() string { return s.T.Name() }
