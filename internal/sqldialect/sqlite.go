package sqldialect

import (
	"context"
	"database/sql"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

var sqlite = Dialect{
	Known: true, SingleWriter: true,

	quote:     `"`,
	incoming:  "excluded.%s",
	exactText: "CAST(%s AS TEXT) COLLATE BINARY",
	same:      "%s IS %s",
	failIf:    "CASE WHEN %[1]s THEN abs(-9223372036854775807 - 1) ELSE %[2]s END",

	errors: errorRules{
		read: readSQLiteError, classify: classifySQLite, outcome: sqliteOutcome,
		isGuard: func(e driverError) bool { return sqliteSays(e, "integer overflow") },
	},
	catalog: catalogReader{
		tables: eachSQLiteTable(readSQLiteTable), indexes: eachSQLiteTable(readSQLiteIndexes),
		lastInSequence: lastInSQLiteSequence,
	},
	reads: readRules{beginNewest: []string{"BEGIN"}, beginSnapshot: []string{"BEGIN"}},
	// A driver parses only what a column of a time's type returns, and a UNION has the types of its first SELECT.
	times: timeSQL{defaultDigits: 9, dateDigits: 9, trial: func(table, column string) string {
		return "SELECT " + column + ", " + column + ", '' FROM " + table + " WHERE 0 UNION ALL SELECT ?, ?, 'UTC'"
	}},
	Store: StoreSQL{
		// A transaction that reads first fails at once, with no busy wait, if another writes meanwhile.
		Begin:         "BEGIN IMMEDIATE",
		SkipDuplicate: " ON CONFLICT (%s) DO NOTHING",
		NowMillis:     "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
		Timestamp:     "CURRENT_TIMESTAMP",
		MaybeEmpty:    "?",
		Greatest:      "MAX",
		inTransaction: inSQLiteTransaction,
	},
}

// SQLite's result codes. An extended code has its primary one in the lowest byte.
const (
	sqliteError      = 1
	sqlitePermission = 3
	sqliteBusy       = 5
	sqliteLocked     = 6
	sqliteReadOnly   = 8
	sqliteSchema     = 17
	sqliteTooBig     = 18
	sqliteConstraint = 19
	sqliteMismatch   = 20
	sqliteNotADB     = 26
	sqlitePrimaryKey = sqliteConstraint | 6<<8
	sqliteUnique     = sqliteConstraint | 8<<8
	sqliteRowID      = sqliteConstraint | 10<<8
)

const sqliteInTransaction = "cannot start a transaction within a transaction"

// sqliteSays tells apart the errors that share the code sqliteError, by the start of SQLite's own message.
// That is never translated, and no value comes before it.
func sqliteSays(e driverError, start string) bool {
	message := strings.TrimPrefix(strings.TrimPrefix(e.message, "sqlite3: "), "SQL logic error: ")
	return e.number == sqliteError && strings.HasPrefix(message, start)
}

func classifySQLite(e driverError) Class {
	switch e.number {
	case sqlitePrimaryKey, sqliteUnique, sqliteRowID:
		return Duplicate
	}
	switch e.number & 0xff {
	case sqliteBusy, sqliteLocked:
		return Conflict
	case sqliteSchema: // another connection changed it while the statement was prepared
		if strings.HasPrefix(strings.TrimPrefix(e.message, "database schema has changed: "), "no such table") {
			return MissingTable
		}
		return Conflict
	case sqlitePermission, sqliteReadOnly, sqliteTooBig, sqliteConstraint, sqliteMismatch, sqliteNotADB:
		return Refused
	case sqliteError:
		if sqliteSays(e, "no such table") {
			return MissingTable
		}
		if (sqliteSays(e, "table ") || sqliteSays(e, "index ")) && strings.Contains(e.message, " already exists") {
			return TableExists
		}
		if sqliteSays(e, sqliteInTransaction) {
			return Unavailable
		}
		return Refused
	}
	return Unavailable
}

// sqliteOutcome cannot see a table's ON CONFLICT ROLLBACK, or a trigger's RAISE(ROLLBACK). The store finds
// those out when it is asked for the next gapless number, or to take one back.
func sqliteOutcome(e driverError) Outcome {
	if classifySQLite(e) == Unavailable { // an interrupt, or no memory, disk or file
		return TxEnded
	}
	return StatementFailed
}

// inSQLiteTransaction tries to begin one, as SQL has no other way to ask.
func inSQLiteTransaction(ctx context.Context, tx Conn, _ string) (bool, error) {
	_, err := tx.ExecContext(ctx, "BEGIN")
	if reported, _ := findDriverError(err, readSQLiteError); sqliteSays(reported, sqliteInTransaction) {
		return true, nil
	}
	if err == nil {
		_, err = tx.ExecContext(ctx, "ROLLBACK")
	}
	return false, err
}

// eachSQLiteTable reads tables one by one, since a query costs no round trip here.
func eachSQLiteTable(read func(context.Context, Conn, *Table) error) func(context.Context, Conn, []*Table) error {
	return func(ctx context.Context, conn Conn, tables []*Table) error {
		for _, t := range tables {
			err := read(ctx, conn, t)
			if reported, _ := findDriverError(err, readSQLiteError); err != nil && classifySQLite(reported) != MissingTable {
				return err
			}
		}
		return nil
	}
}

// sqlitePragma returns the call of a pragma's function for a table, and its values.
func sqlitePragma(name, table string) (call string, args []any) {
	schemaName, bare := SplitName(table)
	if schemaName == "" {
		return "pragma_" + name + "(?)", []any{bare}
	}
	return "pragma_" + name + "(?, ?)", []any{bare, schemaName}
}

// SQLite converts a value to a number or to a text if its column's type has one of these words in it.
var (
	sqliteNumeric = regexp.MustCompile(`(?i)int|numeric|decimal`)
	sqliteTextual = regexp.MustCompile(`(?i)char|clob|text`)
)

// plainSQLiteName gives one spelling to the names of a table. SQLite ignores the case of ASCII letters, and needs no
// schema for a table in main.
func plainSQLiteName(table string) string {
	schemaName, bare := SplitName(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, table))
	if schemaName == "" || schemaName == "main" {
		return standard.Quote(bare)
	}
	return standard.Quote(schemaName) + "." + standard.Quote(bare)
}

// readSQLiteTable finds no limits, since a column holds any value whatever its type.
func readSQLiteTable(ctx context.Context, conn Conn, t *Table) error {
	t.Name = plainSQLiteName(t.Name)
	// A missing table fails here with no lock. The catalog would leave the transaction a reader; see LockForWrite.
	if err := EachRow(ctx, conn, "SELECT 1 FROM "+t.Name+" WHERE 0", nil, nil); err != nil {
		return err
	}
	columns, args := sqlitePragma("table_xinfo", t.Name)
	query := `SELECT name, type, "notnull", hidden > 1, pk = 1 AND upper(type) = 'INTEGER' FROM ` + columns
	var found []Column
	var names []string
	err := EachRow(ctx, conn, query, args, func(rows *sql.Rows) error {
		var c Column
		err := rows.Scan(&c.Name, &c.Declared, &c.NotNull, &c.Computed, &c.MayHaveSequence)
		c.Numeric, c.Textual = sqliteNumeric.MatchString(c.Declared), sqliteTextual.MatchString(c.Declared)
		found, names = append(found, c), append(names, standard.Quote(c.Name))
		return err
	})
	if err != nil || found == nil {
		return err
	}
	// The catalog does not tell a column's collation, but the columns of a UNION take it from their first SELECT.
	query = "SELECT " + strings.Join(names, " = 'A', ") + " = 'A' FROM (SELECT " + strings.Join(names, ", ") +
		" FROM " + t.Name + " WHERE 0 UNION SELECT 'a'" + strings.Repeat(", 'a'", len(names)-1) + ")"
	foldsCase := make([]any, len(found))
	for i := range found {
		foldsCase[i] = &found[i].FoldsCase
	}
	err = ScanRow(ctx, conn, query, nil, foldsCase...)
	for _, c := range found {
		t.Columns[strings.ToLower(c.Name)] = c
	}
	return err
}

// sqlitePredicate finds the WHERE of a CREATE INDEX, outside quotes.
var sqlitePredicate = regexp.MustCompile(
	"(?is)^(?:'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^\\]]*\\]|[^'\"`\\[])*?\\bWHERE\\b\\s*(.*)$")

// readSQLiteIndexes adds an integer primary key, which is the row's own id and has no index.
func readSQLiteIndexes(ctx context.Context, conn Conn, t *Table) error {
	columns, args := sqlitePragma("table_info", t.Name)
	list, _ := sqlitePragma("index_list", t.Name)
	parts, args := "pragma_index_xinfo(l.name)", slices.Repeat(args, 3)
	definitions := "(SELECT * FROM sqlite_temp_master UNION ALL SELECT * FROM sqlite_master)"
	if schemaName, _ := SplitName(t.Name); schemaName != "" {
		parts, definitions = "pragma_index_xinfo(l.name, ?)", standard.Quote(schemaName)+".sqlite_master"
		args = append(args, schemaName)
	}
	query := `SELECT '' AS index_name, 1, 1 AS is_primary, name, 0, '', 0 AS part FROM ` + columns + `
WHERE pk > 0 AND NOT EXISTS (SELECT 1 FROM ` + list + ` WHERE origin = 'pk')
UNION ALL SELECT l.name, l."unique", l.origin = 'pk', COALESCE(c.name, ''), upper(c.coll) = 'NOCASE',
	COALESCE((SELECT sql FROM ` + definitions + ` m WHERE l.partial AND m.name = l.name), ''), c.seqno
FROM ` + list + ` l, ` + parts + ` c WHERE c.key ORDER BY is_primary DESC, index_name, part`
	return EachRow(ctx, conn, query, args, func(rows *sql.Rows) error {
		part := Index{Columns: make([]string, 1)}
		var foldsCase bool
		var definition string
		err := rows.Scan(&part.Name, &part.Unique, &part.Primary, &part.Columns[0], &foldsCase, &definition, new(int))
		if foldsCase {
			part.FoldsCase = []string{part.Columns[0]}
		}
		if match := sqlitePredicate.FindStringSubmatch(definition); match != nil {
			part.Where = match[1]
		}
		t.addIndexPart(part)
		return err
	})
}
