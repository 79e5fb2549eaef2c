package audittests

import (
	"context"
	"database/sql"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/model/audit"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// books is a database with a store and a generator.
type books struct {
	t       testing.TB
	db      *sql.DB
	dialect *sqldialect.Dialect
	// timeType is a column type for an instant.
	timeType string
	store    *leafdao.Store
	gen      *core.Generator
}

func openBooks(t testing.TB, d dbtest.Database) *books {
	t.Helper()
	b := &books{t: t, db: d.Open(t), dialect: sqldialect.For(d.Dialect), timeType: "DATETIME"}
	switch d.Dialect {
	case schema.Postgres:
		b.timeType = "TIMESTAMPTZ"
	case schema.SQLite:
		b.exec("PRAGMA journal_mode = WAL") // otherwise any reader holds a writer up
	}
	var err error
	b.store, err = leafdao.New(b.db, leafdao.Config{Dialect: d.Dialect, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	b.gen, err = core.New(b.store, core.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, b.gen.Close()) })
	return b
}

func (b *books) exec(statements ...string) {
	b.t.Helper()
	dbtest.Exec(b.t, b.db, statements...)
}

// table describes a table whose numbers are in the column "number". The tag names its other columns.
func (b *books) table(name, tagText string) audit.Table {
	b.t.Helper()
	tag, err := core.ParseTag(tagText)
	require.NoError(b.t, err)
	series, err := b.gen.Series(tag)
	require.NoError(b.t, err)
	t := audit.Table{Name: name, Number: "number", At: tag.At, Tag: tag, Series: series}
	for _, field := range tag.PerFields() {
		t.Per = append(t.Per, audit.Column{Name: field, Bool: strings.HasPrefix(field, "is_")})
	}
	return t
}

func (b *books) insert(table string, rows [][]any) {
	b.t.Helper()
	for batch := range slices.Chunk(rows, 100) {
		row := "(?" + strings.Repeat(", ?", len(batch[0])-1) + ")"
		query := "INSERT INTO " + table + " VALUES " + row + strings.Repeat(", "+row, len(batch)-1)
		_, err := b.db.Exec(b.dialect.Bind(query), slices.Concat(batch...)...)
		require.NoError(b.t, err)
	}
}

func (b *books) setCounter(name string, last int64) {
	b.t.Helper()
	_, err := b.store.RaiseGapless(b.t.Context(), name, last)
	require.NoError(b.t, err)
}

// run audits through conn. req needs no dialect and no counters, and its Where has ? for placeholders.
func (b *books) run(conn sqldialect.Conn, req audit.Request) (core.Audit, error) {
	req.Dialect, req.Counters, req.Where = b.dialect, b.store.GaplessCounters, b.dialect.Bind(req.Where)
	return audit.Run(b.t.Context(), conn, req)
}

func (b *books) inSnapshot(read func(sqldialect.Conn) error) error {
	conn, err := b.db.Conn(b.t.Context())
	require.NoError(b.t, err)
	defer func() { _ = conn.Close() }()
	return b.dialect.ReadSnapshot(b.t.Context(), conn, read)
}

func (b *books) tryAudit(req audit.Request) (result core.Audit, err error) {
	err = b.inSnapshot(func(conn sqldialect.Conn) (err error) {
		result, err = b.run(conn, req)
		return err
	})
	return result, err
}

func (b *books) audit(req audit.Request) core.Audit {
	b.t.Helper()
	result, err := b.tryAudit(req)
	require.NoError(b.t, err)
	return result
}

// watched calls before with each query.
type watched struct {
	sqldialect.Conn
	before func(query string)
}

func (w watched) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	w.before(query)
	return w.Conn.QueryContext(ctx, query, args...)
}
