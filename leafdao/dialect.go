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
	// numbered is set if placeholders are $1, $2, ….
	numbered bool
	// quote goes around an identifier.
	quote    string
	classify func(error) fault

	// begin starts a transaction.
	begin string
	// skipDuplicate follows an INSERT; %s is the key column. Without it, a duplicate is an error.
	skipDuplicate string
	// nowMillis is the database's clock in Unix milliseconds, and timestamp is its clock for a column.
	nowMillis, timestamp string
	// maybeEmpty is the placeholder of a text that may be empty.
	maybeEmpty string

	// The rest is for servers only.

	// commitIfOpen follows each write. The session may have autocommit off, or have
	// been left inside a transaction.
	commitIfOpen string
	// rollbackIfOpen ends a transaction that a statement may have started by itself.
	rollbackIfOpen string
	// addToCounter runs "SET max_id = max_id + amount" and returns the sum.
	addToCounter func(ctx context.Context, q session, u counterUpdate) (maxID, changed int64, err error)
	// countUniqueIndexes takes a schema, a table and a column. It is empty where an
	// INSERT with skipDuplicate fails by itself for want of such an index.
	countUniqueIndexes string
	// schemasWithTable lists the schemas that have a table of the given name.
	schemasWithTable string
	// sessionAge gives the seconds since the server's session began. It is empty where
	// no pool is known to lie between database/sql and the server's sessions.
	sessionAge string
	// inspect asks the server what it is, and where the session finds the tables.
	inspect func(ctx context.Context, q session, tables []*table) (server, error)
	// ddlHazard says why no table may be created here, and what to do. It is "" if one may.
	ddlHazard func(ctx context.Context, q session, table string) (string, error)
}

func dialectOf(d schema.Dialect) (dialect, error) {
	switch d {
	case schema.MySQL:
		return mysqlDialect(), nil
	case schema.Postgres:
		return postgresDialect(), nil
	case schema.SQLite:
		return sqliteDialect(), nil
	}
	return dialect{}, fmt.Errorf("%w dialect %q: idgen keeps its tables in MySQL, MariaDB, PostgreSQL or SQLite. "+
		"If the database is one of those, set Dialect to schema.MySQL, schema.Postgres or schema.SQLite. "+
		"If not, open one of those for idgen, make a generator on it with leafdao.New and core.New, "+
		"and set the keys yourself from Next", core.ErrUnsupported, string(d))
}

// bind rewrites the ? placeholders of one of our own statements. A quoted name may hold a ? too.
func (d *dialect) bind(query string) string {
	if !d.numbered {
		return query
	}
	var bound strings.Builder
	quoted, n := false, 0
	for _, c := range []byte(query) {
		if c == '"' {
			quoted = !quoted
		}
		if c == '?' && !quoted {
			n++
			bound.WriteString("$" + strconv.Itoa(n))
		} else {
			bound.WriteByte(c)
		}
	}
	return bound.String()
}

func (d *dialect) quoteName(name string) string {
	return d.quote + strings.ReplaceAll(name, d.quote, d.quote+d.quote) + d.quote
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
