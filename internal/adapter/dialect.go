package adapter

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"time"

	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// dialect is all that differs between databases in reading an application's tables.
// The zero value is for a database that we do not know, of which only MAX is asked.
type dialect struct {
	// describe fills t from the catalog. It is nil where columns have no limits.
	describe func(ctx context.Context, conn leafdao.Tx, name string, t *table) error
	// indexes calls add for each column of each unique index.
	indexes func(ctx context.Context, conn leafdao.Tx, t *table, add func(index, column string, foldsCase bool)) error
	// server is an expression that differs between database servers.
	server string
	// surveyIsolation is that of a read in the background.
	surveyIsolation sql.IsolationLevel
	// hasWritten is a query that tells whether this transaction has changed the table
	// that it is given. It is needed where a read in the background cannot see that.
	hasWritten string
	// bytewise wraps a text expression so that it sorts by its bytes.
	bytewise func(expression string) string
	// numbered is set if placeholders are $1, $2, ….
	numbered bool
	// storesWallClock is set if a column with no zone takes a time as its own clock
	// reads. Otherwise the driver converts it to the zone in which it is read back.
	storesWallClock bool
}

func dialectOf(d schema.Dialect) dialect {
	switch d {
	case schema.MySQL:
		return dialect{
			describe: describeMySQL, indexes: indexesMySQL, server: serverMySQL,
			// Uncommitted rows have taken their keys too, and may be the caller's own.
			surveyIsolation: sql.LevelReadUncommitted,
			bytewise:        func(expression string) string { return "CAST(" + expression + " AS BINARY)" },
		}
	case schema.Postgres:
		return dialect{
			describe: describePostgres, indexes: indexesPostgres, server: serverPostgres,
			surveyIsolation: sql.LevelReadCommitted,
			hasWritten: "SELECT COUNT(*) > 0 FROM pg_locks WHERE pid = pg_backend_pid() AND relation = to_regclass($1) " +
				"AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'SIReadLock')",
			bytewise: func(expression string) string { return expression + ` COLLATE "C"` },
			numbered: true, storesWallClock: true,
		}
	case schema.SQLite:
		return dialect{indexes: indexesSQLite, bytewise: func(expression string) string { return expression + " COLLATE BINARY" }}
	}
	return dialect{}
}

// placeholder returns the mark of a query's nth value, counted from 1.
func (d *dialect) placeholder(n int) string {
	if d.numbered {
		return "$" + strconv.Itoa(n)
	}
	return "?"
}

// timeAsGiven returns the time that an application gave for what a column has stored.
// What the column has dropped, the zone or the time of day, is taken from like, a time that it gives now.
func (d *dialect) timeAsGiven(column columnType, stored, like time.Time) time.Time {
	year, month, day := stored.Date()
	switch {
	case column.declared == "date":
		sent := like
		if !d.storesWallClock {
			sent = like.In(stored.Location())
		}
		days := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Sub(time.Date(sent.Year(), sent.Month(), sent.Day(), 0, 0, 0, 0, time.UTC))
		return like.AddDate(0, 0, int(days/(24*time.Hour)))
	case strings.HasSuffix(column.declared, "without time zone"):
		return time.Date(year, month, day, stored.Hour(), stored.Minute(), stored.Second(), stored.Nanosecond(), like.Location())
	}
	return stored
}

const serverMySQL = "CONCAT(@@hostname, ':', @@port)"

// describeMySQL uses SHOW, which unlike information_schema knows temporary tables.
func describeMySQL(ctx context.Context, conn leafdao.Tx, name string, t *table) error {
	t.columns = map[string]columnType{}
	err := eachNamed(ctx, conn, "SHOW FULL COLUMNS FROM "+name, func(row map[string]string) {
		c := parseColumnType(row["type"])
		c.computed = strings.Contains(row["extra"], " GENERATED")
		c.foldsCase = strings.HasSuffix(row["collation"], "_ci")
		t.columns[strings.ToLower(row["field"])] = c
	})
	if t.missing = isMissingTable(err); t.missing {
		return nil
	}
	var database sql.NullString
	if err == nil {
		err = scanRow(ctx, conn, "SELECT DATABASE(), "+serverMySQL, nil, &database, &t.server)
	}
	if t.name = name; len(namePart.FindAllString(name, 2)) == 1 {
		t.name = "`" + strings.ReplaceAll(database.String, "`", "``") + "`." + name
	}
	return err
}

func indexesMySQL(ctx context.Context, conn leafdao.Tx, t *table, add func(string, string, bool)) error {
	return eachNamed(ctx, conn, "SHOW INDEX FROM "+t.name, func(row map[string]string) {
		if row["non_unique"] == "0" {
			add(row["key_name"], row["column_name"], false)
		}
	})
}

const serverPostgres = "concat(current_database(), '@', inet_server_addr(), ':', inet_server_port())"

// describePostgres does not fail for a missing table, which would abort the caller's transaction.
func describePostgres(ctx context.Context, conn leafdao.Tx, name string, t *table) error {
	const query = "SELECT quote_ident(n.nspname) || '.' || quote_ident(c.relname), " + serverPostgres + ", c.relrowsecurity, " +
		"a.attname, format_type(a.atttypid, a.atttypmod), a.attidentity = 'a' OR a.attgenerated = 's', l.collisdeterministic IS FALSE " +
		"FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid " +
		"LEFT JOIN pg_collation l ON l.oid = a.attcollation WHERE c.oid = to_regclass($1) AND a.attnum > 0 AND NOT a.attisdropped"
	t.columns = map[string]columnType{}
	err := eachRow(ctx, conn, query, []any{name}, func(rows *sql.Rows) error {
		var column, declared string
		var computed, foldsCase bool
		err := rows.Scan(&t.name, &t.server, &t.rowSecurity, &column, &declared, &computed, &foldsCase)
		c := parseColumnType(declared)
		c.computed, c.foldsCase = computed, foldsCase || strings.HasSuffix(declared, "citext")
		t.columns[strings.ToLower(column)] = c
		return err
	})
	t.missing = len(t.columns) == 0
	return err
}

func indexesPostgres(ctx context.Context, conn leafdao.Tx, t *table, add func(string, string, bool)) error {
	const query = "SELECT i.relname, a.attname, false FROM pg_index x JOIN pg_class i ON i.oid = x.indexrelid " +
		"JOIN pg_attribute a ON a.attrelid = x.indrelid AND a.attnum = ANY (x.indkey) WHERE x.indrelid = to_regclass($1) AND x.indisunique"
	return scanIndexes(ctx, conn, query, leadingName.FindString(t.name), add)
}

func indexesSQLite(ctx context.Context, conn leafdao.Tx, t *table, add func(string, string, bool)) error {
	const query = `SELECT l.name, c.name, upper(c.coll) = 'NOCASE' FROM pragma_index_list(?) l, pragma_index_xinfo(l.name) c ` +
		`WHERE l."unique" AND c.key AND c.name IS NOT NULL`
	return scanIndexes(ctx, conn, query, bareName(t.name), add)
}

func scanIndexes(ctx context.Context, conn leafdao.Tx, query, table string, add func(string, string, bool)) error {
	return eachRow(ctx, conn, query, []any{table}, func(rows *sql.Rows) error {
		var index, column string
		var foldsCase bool
		err := rows.Scan(&index, &column, &foldsCase)
		add(index, column, foldsCase)
		return err
	})
}
