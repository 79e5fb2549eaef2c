package audittests

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

type Invoice struct {
	ID       int64
	TenantID int64 `gorm:"uniqueIndex:,composite:number"`
	Note     string
	IssuedAt time.Time
	Number   string `idgen:"gapless,biz=docs,per=TenantID,reset=year,at=IssuedAt,zone=UTC,format={yyyy}-{n}" gorm:"size:20;uniqueIndex:,composite:number"` //nolint:lll // a tag cannot be split
}

// Credit has the invoices' series, in a table of its own.
type Credit Invoice

var (
	in2026      = time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
	in2027      = in2026.AddDate(1, 0, 0)
	errRollBack = errors.New("roll back")
)

// job is one process of an application. It knows only the models that it has used or prepared.
type job struct {
	*gorm.DB
	t     *testing.T
	ids   *gormplugin.Plugin
	store *countingStore
}

// countingStore counts the counters that are read, and the times that a table is recorded.
type countingStore struct {
	*leafdao.Store
	read, recorded int
}

func (s *countingStore) GaplessCounters(ctx context.Context) ([]store.GaplessCounter, error) {
	counters, err := s.Store.GaplessCounters(ctx)
	s.read += len(counters)
	return counters, err
}

func (s *countingStore) FindGapless(ctx context.Context, names []string) ([]store.GaplessCounter, error) {
	counters, err := s.Store.FindGapless(ctx, names)
	s.read += len(counters)
	return counters, err
}

func (s *countingStore) RecordGaplessTables(ctx context.Context, tables []store.GaplessTable) (bool, error) {
	s.recorded++
	return s.Store.RecordGaplessTables(ctx, tables)
}

// startJob migrates the models. It does not prepare them.
func startJob(t *testing.T, d dbtest.Database, cfg gormplugin.Config, models ...any) *job {
	t.Helper()
	pool, quiet := d.Open(t), slog.New(slog.DiscardHandler)
	dao, err := leafdao.New(pool, leafdao.Config{Dialect: d.Dialect, Logger: quiet})
	require.NoError(t, err)
	j := &job{t: t, store: &countingStore{Store: dao}}
	cfg.Store, cfg.Core.Logger = j.store, quiet
	j.ids = gormplugin.New(cfg)
	j.DB, err = gorm.Open(d.Dialector(pool), &gorm.Config{Logger: logger.Discard})
	require.NoError(t, err)
	require.NoError(t, j.Use(j.ids))
	t.Cleanup(func() { require.NoError(t, j.ids.Close()) })
	require.NoError(t, j.AutoMigrate(models...))
	return j
}

// eachJob runs test on every database, with the tables of invoices and credits.
func eachJob(t *testing.T, test func(t *testing.T, j *job, d dbtest.Database)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		test(t, startJob(t, d, gormplugin.Config{}, &Invoice{}, &Credit{}), d)
	})
}

func (j *job) must(db *gorm.DB) {
	j.t.Helper()
	require.NoError(j.t, db.Error)
}

func (j *job) issue(tenant int64, at time.Time, count int) {
	j.t.Helper()
	for range count {
		j.must(j.Create(&Invoice{TenantID: tenant, IssuedAt: at}))
	}
}

// setNext is for tenant 7 in 2027.
func (j *job) setNext(n int64) error {
	return j.ids.SetNext(j.DB, &Invoice{TenantID: 7, IssuedAt: in2027}, "Number", n)
}

// findings audits the invoices that db chooses.
func (j *job) findings(db *gorm.DB) (texts []string) {
	j.t.Helper()
	result, err := j.ids.Audit(db, &Invoice{}, "Number")
	require.NoError(j.t, err)
	for _, f := range result.Findings {
		texts = append(texts, f.String())
	}
	return texts
}

func (j *job) rollBack(work func(tx *gorm.DB) error) {
	j.t.Helper()
	err := j.Transaction(func(tx *gorm.DB) error { return errors.Join(work(tx), errRollBack) })
	require.EqualError(j.t, err, errRollBack.Error())
}

func (j *job) begin(level sql.IsolationLevel) *gorm.DB {
	j.t.Helper()
	tx := j.Begin(&sql.TxOptions{Isolation: level})
	j.must(tx)
	j.t.Cleanup(func() { tx.Rollback() })
	return tx
}

func importing(db *gorm.DB) *gorm.DB { return db.WithContext(core.WithImport(db.Statement.Context)) }
