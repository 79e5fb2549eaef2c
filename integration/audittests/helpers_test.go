package audittests

import (
	"context"
	"database/sql"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/model/adopt"
	"github.com/idgen/idgen/internal/model/audit"
	"github.com/idgen/idgen/internal/model/tagged"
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

// table describes a table whose numbers are in the column "number". The tag names its other columns, whose
// fields are bools if they start with "is_", integers if they are "tenant", and otherwise strings or the time.
func (b *books) table(name, tagText string) audit.Table {
	b.t.Helper()
	tag, err := core.ParseTag("gapless,unindexed" + strings.TrimPrefix(tagText, "gapless"))
	require.NoError(b.t, err)
	var columns []tagged.Column
	for _, column := range slices.Concat([]string{"number"}, tag.PerFields(), tag.FormatFields(), strings.Fields(tag.At)) {
		c := tagged.Column{Name: column, DBName: column, Quoted: b.dialect.Quote(column), Type: reflect.TypeFor[string]()}
		switch {
		case column == "number":
			c.Tag = tag
		case column == tag.At:
			c.Type = reflect.TypeFor[time.Time]()
		case column == "tenant":
			c.Type = reflect.TypeFor[int64]()
		case strings.HasPrefix(column, "is_"):
			c.Type = reflect.TypeFor[bool]()
		}
		columns = append(columns, c)
	}
	fields, err := tagged.NewFields(columns, core.Layout{})
	require.NoError(b.t, err)
	require.NoError(b.t, fields[0].Bind(b.gen, name))
	adopter := adopt.New(adopt.Config{Generator: b.gen, Dialect: b.dialect, SkipAdoption: true})
	b.t.Cleanup(adopter.Close)
	st := &adopt.Statement{Table: name, Conn: b.db}
	table, err := adopter.Tables(columns, fields, adopt.Declarations{}).Read(b.t.Context(), st)
	require.NoError(b.t, err)
	return audit.Table{Name: name, Field: table.Tagged[0].Field}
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

// setCounter makes a counter whose series began at first.
func (b *books) setCounter(name string, first, last int64) {
	b.t.Helper()
	require.NoError(b.t, b.store.PrepareGapless(b.t.Context()))
	b.insert("id_gapless", [][]any{{name, last}})
	if first > 1 {
		b.insert("id_gapless", [][]any{{"#first," + name, first}})
	}
}

// run audits through conn. req needs no dialect and no store, and its Where has ? for placeholders.
func (b *books) run(conn sqldialect.Conn, req audit.Request) (core.Audit, error) {
	req.Dialect, req.Store, req.Where = b.dialect, b.store, b.dialect.Bind(req.Where)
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
