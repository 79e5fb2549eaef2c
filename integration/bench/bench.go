package main

import (
	"database/sql"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// bench is one run's output and resources.
type bench struct {
	out   io.Writer
	quick bool
	// home is the database behind the generators.
	home     dbtest.Engine
	cleanups []func() error
}

func (b *bench) atEnd(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

// scaled is an amount of work.
func (b *bench) scaled(n int) int {
	if b.quick {
		return max(n/100, 1)
	}
	return n
}

func (b *bench) printf(format string, args ...any) { _, _ = fmt.Fprintf(b.out, format, args...) }

func (b *bench) table(title string, columns ...string) {
	b.printf("\n## %s\n\n", title)
	b.row(columns...)
	b.printf("|%s\n", strings.Repeat("---|", len(columns)))
}

func (b *bench) row(cells ...string) { b.printf("| %s |\n", strings.Join(cells, " | ")) }

// eachServer measures on MySQL and PostgreSQL, or writes a row that says which variable is missing.
func (b *bench) eachServer(measure func(dbtest.Engine)) {
	for _, e := range []dbtest.Engine{dbtest.MySQL, dbtest.Postgres} {
		if os.Getenv(e.Variable) == "" {
			b.row(e.Name, "skipped: set "+e.Variable)
		} else {
			measure(e)
		}
	}
}

// eachDatabase is eachServer, and SQLite.
func (b *bench) eachDatabase(measure func(dbtest.Engine)) {
	b.eachServer(measure)
	measure(dbtest.SQLite)
}

// database returns an empty database, which is dropped at the section's end.
func (b *bench) database(e dbtest.Engine) dbtest.Database {
	if e.Variable == "" {
		dir := must(os.MkdirTemp("", "idgen-bench-"))
		b.atEnd(func() error { return os.RemoveAll(dir) })
		return e.FileIn(dir)
	}
	d, drop, err := e.Scratch(os.Getenv(e.Variable))
	check(err)
	b.atEnd(drop)
	return d
}

func (b *bench) pool(d dbtest.Database) *sql.DB {
	pool := must(sql.Open(d.Driver, d.DSN))
	b.atEnd(pool.Close)
	return pool
}

func (b *bench) store(d dbtest.Database) core.Store {
	return must(leafdao.New(b.pool(d), leafdao.Config{Dialect: d.Dialect}))
}

func (b *bench) generator(store core.Store, cfg core.Config) *core.Generator {
	gen := must(core.New(store, cfg))
	b.atEnd(gen.Close)
	return gen
}
