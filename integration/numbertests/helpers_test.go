package numbertests

import (
	"context"
	"database/sql"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	_ "time/tzdata" // the tests name zones

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// process is what one process of an application has: a pool, a store and a generator of its own.
type process struct {
	dialect schema.Dialect
	db      *sql.DB
	store   *leafdao.Store
	gen     *core.Generator
}

func start(t testing.TB, d dbtest.Database, cfg core.Config) *process {
	t.Helper()
	return startOn(t, d.Dialect, d.Open(t), cfg)
}

func startOn(t testing.TB, dialect schema.Dialect, db *sql.DB, cfg core.Config) *process {
	t.Helper()
	quiet := slog.New(slog.DiscardHandler)
	if cfg.Logger == nil {
		cfg.Logger = quiet
	}
	if cfg.WaitTimeout == 0 {
		cfg.WaitTimeout = time.Minute // for a busy machine
	}
	store, err := leafdao.New(db, leafdao.Config{Dialect: dialect, Logger: quiet})
	require.NoError(t, err)
	gen, err := core.New(store, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = gen.Close() })
	return &process{dialect, db, store, gen}
}

func (p *process) series(t testing.TB, text string) *core.Series {
	t.Helper()
	tag, err := core.ParseTag(text)
	require.NoError(t, err)
	series, err := p.gen.Series(tag)
	require.NoError(t, err)
	return series
}

// begin returns a transaction, and a context that carries it.
func (p *process) begin(t testing.TB) (context.Context, *sql.Tx) {
	t.Helper()
	return p.beginAt(t, sql.LevelDefault)
}

func (p *process) beginAt(t testing.TB, level sql.IsolationLevel) (context.Context, *sql.Tx) {
	t.Helper()
	tx, err := p.db.BeginTx(context.Background(), &sql.TxOptions{Isolation: level})
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	return leafdao.WithTx(context.Background(), tx), tx
}

// commitText draws one number in a transaction of its own.
func (p *process) commitText(t testing.TB, s *core.Series, row core.Row) string {
	t.Helper()
	ctx, tx := p.begin(t)
	text, err := s.NextText(ctx, row)
	require.NoError(t, err)
	require.NoError(t, tx.Commit())
	return text
}

// bind rewrites ? placeholders for the database.
func (p *process) bind(query string) string {
	for n := 1; p.dialect == schema.Postgres && strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(n), 1)
	}
	return query
}

func next(ctx context.Context, t testing.TB, s *core.Series, row core.Row) int64 {
	t.Helper()
	n, err := s.Next(ctx, row)
	require.NoError(t, err)
	return n
}

func scope(values ...string) (row core.Row) {
	for _, text := range values {
		row.Per = append(row.Per, core.Value{Text: text})
	}
	return row
}

func instant(t testing.TB, text string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339Nano, text)
	require.NoError(t, err)
	return at
}

// together runs count calls of work at once.
func together(t *testing.T, count int, work func(i int) error) {
	t.Helper()
	var all sync.WaitGroup
	ready := make(chan struct{})
	for i := range count {
		all.Go(func() {
			<-ready
			assert.NoError(t, work(i))
		})
	}
	close(ready)
	all.Wait()
}

func oneTo(n int) []int64 {
	numbers := make([]int64, n)
	for i := range numbers {
		numbers[i] = int64(i + 1)
	}
	return numbers
}
