package sqldialect

import (
	"context"
	"database/sql"
	"regexp"
	"strconv"
)

// LastInSequence returns the highest value that the database may have given to a column by auto-increment, or from the
// sequence in its default. That covers rows which have since been deleted. It is 0 if the column has no sequence, or
// if this account may not read it.
func (d *Dialect) LastInSequence(ctx context.Context, conn Conn, t *Table, c Column) (int64, error) {
	if !c.MayHaveSequence {
		return 0, nil
	}
	last, err := d.catalog.lastInSequence(ctx, d.OnPrimary(conn), t.Name, c.Name)
	return max(last, 0), err
}

// mysqlNextValue finds the option on the line that closes a CREATE TABLE, before any comment there.
var mysqlNextValue = regexp.MustCompile(`(?m)^\)[^'\n]* AUTO_INCREMENT=(\d+)`)

// lastInMySQLSequence uses SHOW, because MySQL caches the value in information_schema for a day.
func lastInMySQLSequence(ctx context.Context, conn Conn, table, _ string) (last int64, err error) {
	err = show(ctx, conn, "SHOW CREATE TABLE "+table, func(row catalogRow) {
		if match := mysqlNextValue.FindStringSubmatch(row["create table"]); match != nil {
			next, _ := strconv.ParseInt(match[1], 10, 64) // beyond int64, this is the highest int64
			last = next - 1
		}
	})
	return last, err
}

// postgresSequence finds the sequence that a column owns, or that its default calls. It asks about the rights first,
// since a refusal would abort the caller's transaction.
const postgresSequence = `SELECT seqrelid::regclass::text, has_sequence_privilege(seqrelid, 'SELECT'),
	CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) END
FROM pg_sequence WHERE seqincrement > 0 AND seqrelid IN (
	SELECT to_regclass(pg_get_serial_sequence($1::text, $2::text))::oid
	UNION SELECT refobjid FROM pg_attribute JOIN pg_attrdef a ON adrelid = attrelid AND adnum = attnum
		JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = a.oid AND refclassid = 'pg_class'::regclass
	WHERE attrelid = to_regclass($1::text) AND attname = $2::text
) ORDER BY 3 NULLS FIRST`

func lastInPostgresSequence(ctx context.Context, conn Conn, table, column string) (int64, error) {
	var sequence string
	var maySelect bool
	var last sql.NullInt64
	err := ScanRow(ctx, conn, postgresSequence, []any{table, column}, &sequence, &maySelect, &last)
	if err == nil && !last.Valid && maySelect {
		// It has given no value since it was made or restarted, and only its own row tells where it would go on.
		err = ScanRow(ctx, conn, "SELECT last_value - 1 FROM "+sequence, nil, &last)
	}
	return last.Int64, err
}

// lastInSQLiteSequence finds a value only for a key that says AUTOINCREMENT. SQLite itself reuses any other.
func lastInSQLiteSequence(ctx context.Context, conn Conn, table, _ string) (last int64, err error) {
	sequences := "sqlite_sequence"
	schemaName, bare := SplitName(table)
	if schemaName != "" {
		sequences = standard.Quote(schemaName) + "." + sequences
	}
	err = ScanRow(ctx, conn, "SELECT seq FROM "+sequences+" WHERE name = ? COLLATE NOCASE", []any{bare}, &last)
	if reported, _ := findDriverError(err, readSQLiteError); classifySQLite(reported) == MissingTable {
		return 0, nil // no table of this database has such a key
	}
	return last, err
}
