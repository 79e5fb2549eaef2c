package leafdao

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/schema"
)

// dialect is all that differs between databases.
type dialect struct {
	// embedded is set for SQLite: one writer at a time, and perhaps one connection.
	embedded bool
	// begin starts a transaction that will write.
	begin []string
	// forUpdate makes a SELECT lock its rows.
	forUpdate string
	// skipDuplicate follows an INSERT; %s is the key column. Without it, a duplicate is an error.
	skipDuplicate string
	// nowMillis is the database's clock, in Unix milliseconds.
	nowMillis string
	// numbered is set if placeholders are $1, $2, ….
	numbered bool
	classify func(error) fault
}

// fault is what a driver's error means to us.
type fault int

const (
	unavailable  fault = iota // may pass; the generator tries again later
	conflict                  // lost against another transaction; try again at once
	missingTable              // create it
	duplicate                 // another process created the same table or row first
	refused                   // will not pass
)

func dialectOf(d schema.Dialect) (dialect, error) {
	switch d {
	case schema.MySQL:
		return mysqlDialect(), nil
	case schema.Postgres:
		return postgresDialect(), nil
	case schema.SQLite:
		return sqliteDialect(), nil
	}
	return dialect{}, fmt.Errorf("%w dialect %q: set Dialect to schema.MySQL, schema.Postgres or schema.SQLite", core.ErrUnsupported, string(d))
}

// bind rewrites the ? placeholders of one of our own statements.
func (d *dialect) bind(query string) string {
	for n := 1; d.numbered && strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", "$"+strconv.Itoa(n), 1)
	}
	return query
}

func (d *dialect) onDuplicate(key string) string {
	return strings.ReplaceAll(d.skipDuplicate, "%s", key)
}

// statementContext keeps SQLite's statements from being interrupted, which would
// roll back the caller's transaction or cost the connection that is a :memory:
// database. They are bounded by the busy timeout.
func (d *dialect) statementContext(ctx context.Context) context.Context {
	if d.embedded {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

// classifyState reads the standard part of a SQLSTATE.
func classifyState(state string) fault {
	switch state[:min(len(state), 2)] {
	case "40":
		return conflict
	case "0A", "22", "23", "28", "3D", "3F", "42":
		return refused
	}
	return unavailable
}
