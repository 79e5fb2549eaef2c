// Package schema holds the DDL of idgen's tables. The .sql files beside it are
// plain SQL that can be pasted into a migration; [DDL] returns them under any
// table name. It imports only the standard library.
package schema

import (
	"embed"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Dialect is a family of databases.
type Dialect string

// The supported dialects. MySQL includes MariaDB.
const (
	MySQL    Dialect = "mysql"
	Postgres Dialect = "postgres"
	SQLite   Dialect = "sqlite"
)

// Table is one of idgen's tables. Its value is the table's default name.
type Table string

// The tables. An application has Segment or LeafAlloc, and needs each of the
// others only if it uses that kind of id.
const (
	// Segment holds a counter for each biz.
	Segment Table = "id_segment"
	// LeafAlloc holds the counters in the format of Meituan's Leaf.
	LeafAlloc Table = "leaf_alloc"
	// Worker holds the snowflakes' layout and the leases on worker ids.
	Worker Table = "id_worker"
	// Gapless holds the counters of gapless numbers.
	Gapless Table = "id_gapless"
	// Key holds the keys of scrambled ids.
	Key Table = "id_key"
)

var (
	// ErrDialect reports a dialect that is not supported.
	ErrDialect = errors.New("unknown dialect")
	// ErrTable reports an unknown table or a name that is not allowed.
	ErrTable = errors.New("invalid table")
)

//go:embed mysql postgres sqlite
var files embed.FS

const uniqueIndex = "uk_business_type"

// tableName leaves room for an index prefix within PostgreSQL's 63 bytes.
var tableName = regexp.MustCompile(`^([A-Za-z_]\w{0,62}\.)?([A-Za-z_]\w{0,59})$`)

// ParseDialect reads the name of a database or of its usual Go driver, in any letter case.
func ParseDialect(name string) (Dialect, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "mysql", "mariadb":
		return MySQL, nil
	case "postgres", "postgresql", "pgx", "pg":
		return Postgres, nil
	case "sqlite", "sqlite3":
		return SQLite, nil
	}
	return "", fmt.Errorf("%w %q: use mysql, postgres or sqlite", ErrDialect, name)
}

// QuoteTable checks and quotes a table name: up to 60 ASCII letters, digits and
// underscores, not starting with a digit. Except on SQLite, a schema's name and a
// dot may come first.
func QuoteTable(d Dialect, name string) (string, error) {
	quote := `"`
	switch d {
	case MySQL:
		quote = "`"
	case Postgres, SQLite:
	default:
		return "", fmt.Errorf("%w %q: use schema.MySQL, schema.Postgres or schema.SQLite", ErrDialect, string(d))
	}
	if !tableName.MatchString(name) || d == SQLite && strings.Contains(name, ".") {
		return "", fmt.Errorf("%w name %q: use up to 60 letters, digits and underscores, "+
			"after an optional \"schema.\" on MySQL and PostgreSQL", ErrTable, name)
	}
	return quote + strings.ReplaceAll(name, ".", quote+"."+quote) + quote, nil
}

// DDL returns the statements that create table under name, or under its default
// name if name is empty. They have no closing semicolon.
func DDL(d Dialect, table Table, name string) ([]string, error) {
	if name == "" {
		name = string(table)
	}
	quoted, err := QuoteTable(d, name)
	if err != nil {
		return nil, err
	}
	text, err := files.ReadFile(string(d) + "/" + string(table) + ".sql")
	if err != nil {
		return nil, fmt.Errorf("%w %q: use schema.Segment, schema.LeafAlloc, schema.Worker, schema.Gapless or schema.Key",
			ErrTable, string(table))
	}
	index := uniqueIndex
	if bare := tableName.FindStringSubmatch(name)[2]; bare != string(table) && d != MySQL {
		// Outside MySQL, the tables of a schema share one namespace for their indexes.
		index = `"uk_` + bare + `"`
	}
	renamed := strings.NewReplacer(string(table), quoted, uniqueIndex, index).Replace(string(text))
	var statements []string
	for statement := range strings.SplitSeq(renamed, ";") {
		if statement = strings.TrimSpace(statement); statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements, nil
}
