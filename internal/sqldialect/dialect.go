// Package sqldialect holds all that idgen knows of each database: how it quotes and locks, what its errors
// mean, and how its catalog is read. mysql.go (with mysql_*.go), postgres.go and sqlite.go each fill in
// one [Dialect]; another engine needs one more such file, a line in [For], and its DDL in package schema.
//
// Callers ask a Dialect, and never branch on its name or read an error's text. This package judges an error by
// its driver's code, so that neither a user's values nor the server's language decide anything. It looks at the text
// only where the code does not say enough: for a guard's own mark, for SQLite's errors that share one code, and for
// the errors that drivers and database/sql do not export. Nothing here leaves a setting on a connection.
//
// It may import schema and internal/overflow, and no driver or ORM.
package sqldialect

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/idgen/idgen/schema"
)

// Dialect is one family of databases. It is shared, and must not be changed.
type Dialect struct {
	// Known is false for a database that idgen has no file for. Only standard SQL may be sent there.
	Known bool
	// SingleWriter is set if the database lives in the process and has one write lock. A second connection
	// would wait for the caller's, so all work is done in the caller's transaction, and may be rolled back.
	SingleWriter bool
	// FailureAbortsTx is set if a transaction can only be rolled back once a statement has failed.
	FailureAbortsTx bool
	// HidesNewTables is set if a transaction cannot use a table that is newer than its first read.
	HidesNewTables bool
	// LocksGaps is set if a locking read that finds no row keeps others from inserting it.
	LocksGaps bool
	// MayReadUncommitted is set if a transaction can see the unfinished writes of others.
	MayReadUncommitted bool
	// MayTruncate is set if a value that is too big for its column may be cut, with no error.
	MayTruncate bool
	// UpsertMeetsAnyKey is set if an upsert has no conflict target and no WHERE, and acts on every unique key.
	UpsertMeetsAnyKey bool
	// ReportsInsertID is set if an INSERT reports its key as LastInsertId, since it may have no RETURNING.
	ReportsInsertID bool
	// VariablesPickRows is set if a session's variables can choose the table, or the rows that are visible.
	VariablesPickRows bool
	// ForUpdate follows a SELECT, to make it wait for, lock and read the latest version of its rows. It is
	// empty for a SingleWriter, where [Dialect.LockForWrite] does that.
	ForUpdate string
	// ForNoKeyUpdate is ForUpdate for rows whose keys will not change. Where it can, it lets other
	// transactions insert rows that refer to them.
	ForNoKeyUpdate string
	// ByPrimaryKey follows the table's name in a statement that lists its rows by their keys. Without it the database
	// may read a small table whole, and then lock, or wait for, rows that are not listed.
	ByPrimaryKey string
	// PrimaryHint goes before a query that a proxy could send to a replica; see [Dialect.OnPrimary].
	PrimaryHint string
	// Store is for package leafdao.
	Store StoreSQL

	quote string
	// numberedPlaceholders is set if placeholders are $1, $2, ….
	numberedPlaceholders bool
	// These are formats, for the methods of the same names.
	incoming, same, failIf, resetVariable string
	// exactText is the format of a text that equals only the very same characters.
	exactText string

	// skipsLocked tells by a server's version whether it has [SkipLocked].
	skipsLocked func(version string) bool

	errors  errorRules
	catalog catalogReader
	reads   readRules
	times   timeSQL
}

// For returns the dialect of the given name. It is never nil; see [Dialect.Known].
func For(name schema.Dialect) *Dialect {
	switch name {
	case schema.MySQL:
		return &mysql
	case schema.Postgres:
		return &postgres
	case schema.SQLite:
		return &sqlite
	}
	return &standard
}

var standard = Dialect{quote: `"`, same: "%s = %s"}

// Quote quotes one identifier.
func (d *Dialect) Quote(name string) string {
	return d.quote + strings.ReplaceAll(name, d.quote, d.quote+d.quote) + d.quote
}

// Placeholder returns the mark of a statement's nth value, counted from 1.
func (d *Dialect) Placeholder(n int) string {
	if d.numberedPlaceholders {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

// Bind turns each ? outside quotes into the dialect's placeholder.
func (d *Dialect) Bind(query string) string {
	if !d.numberedPlaceholders {
		return query
	}
	var bound strings.Builder
	var quote byte
	n := 0
	for _, c := range []byte(query) {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '?':
			n++
			bound.WriteString(d.Placeholder(n))
			continue
		}
		bound.WriteByte(c)
	}
	return bound.String()
}

// StatementContext returns the context to run a statement with. A SingleWriter's statements are not
// interrupted, since that would roll back the caller's transaction, or cost the connection that is a database
// in memory. Its busy timeout bounds them.
func (d *Dialect) StatementContext(ctx context.Context) context.Context {
	if d.SingleWriter {
		return context.WithoutCancel(ctx)
	}
	return ctx
}

var (
	namePart    = regexp.MustCompile("`(?:[^`]|``)+`|\"(?:[^\"]|\"\")+\"|[^\\s.`\"]+")
	leadingName = regexp.MustCompile(`^(?:` + namePart.String() + `)(?:\.(?:` + namePart.String() + `))*`)
)

// withoutAlias returns a table's name as a statement has it, with its schema and without what follows it.
func withoutAlias(table string) string { return leadingName.FindString(table) }

// Qualifier returns the name by which a statement refers to a table's columns: its alias, or else its own bare name.
func Qualifier(table string) string {
	parts := namePart.FindAllString(table, -1)
	if len(parts) == 0 {
		return table
	}
	return parts[len(parts)-1]
}

// SplitName returns the parts of a table's name as a statement has it, without their quotes.
// schemaName is "" if the name has none.
func SplitName(table string) (schemaName, bare string) {
	for _, part := range namePart.FindAllString(withoutAlias(table), -1) {
		if quote := part[:1]; quote == "`" || quote == `"` {
			part = strings.ReplaceAll(part[1:len(part)-1], quote+quote, quote)
		}
		schemaName, bare = bare, part
	}
	return schemaName, bare
}
