package sqldialect

import (
	"context"
	"database/sql"
	"strings"
)

var postgres = Dialect{
	Known: true, FailureAbortsTx: true, NumberedPlaceholders: true, VariablesPickRows: true,
	ForUpdate: " FOR UPDATE", ForNoKeyUpdate: " FOR NO KEY UPDATE",

	quote:           `"`,
	storesWallClock: true,
	incoming:        "excluded.%s",
	same:            "%s IS NOT DISTINCT FROM %s",
	// It asks for a setting that cannot exist, an error that no value of a user's gives. The column keeps the
	// planner from trying that ahead of time, and CASE, unlike AND, is evaluated in order.
	failIf: "CASE WHEN %[1]s THEN CAST(current_setting(concat('" + postgresGuardMark + "', excluded.%[3]s)) AS boolean) " +
		"ELSE %[2]s END",
	resetVariable: "RESET %s",

	errors: errorRules{
		read: readPostgresError, classify: classifyPostgres,
		outcome: func(driverError) Outcome { return TxAborted },
		isGuard: func(e driverError) bool { return e.state == "42704" && strings.Contains(e.message, postgresGuardMark) },
	},
	catalog: catalogReader{
		table: readPostgresTable, indexes: readPostgresIndexes, server: readPostgresServer,
		schemasWithTable: "SELECT nspname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace " +
			"WHERE relname = $1 AND relkind IN ('r', 'p', 'v', 'f') ORDER BY 1",
	},
	reads: readRules{
		beginNewest:   []string{"BEGIN ISOLATION LEVEL READ COMMITTED"},
		beginSnapshot: []string{"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"},
		hasWritten: "SELECT COUNT(*) > 0 FROM pg_locks WHERE pid = pg_backend_pid() AND relation = to_regclass($1) " +
			"AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'SIReadLock')",
		rollbackResetsVariables: true,
	},
}

const (
	postgresGuardMark = "idgen: taken: "
	postgresServer    = "concat(current_database(), ' on ', inet_server_addr(), ':', inet_server_port())"
)

func classifyPostgres(e driverError) Class {
	switch e.state {
	case "42P01":
		return MissingTable
	case "42P07", "42710":
		return TableExists
	case "23505":
		return Duplicate
	case "42501":
		return Denied
	case "55P03": // lock_timeout
		return Conflict
	case "55000", "XX000": // services that have no write-ahead log of the usual kind
		return NotOffered
	case "0A000":
		// A prepared statement fails once after a column's type has changed. pgx then prepares it anew.
		if e.routine == "RevalidateCachedQuery" {
			return Conflict
		}
	}
	return classifyState(e.state)
}

// postgresColumns follows each domain down to the type behind it. In tgtype, 7 is BEFORE INSERT for each row;
// a partitioned table or a view may have such triggers in the tables behind it.
const postgresColumns = `WITH RECURSIVE typed AS (
	SELECT attrelid, attname, atttypid AS typid, atttypmod AS typmod, attnotnull AS required, attcollation,
		attidentity = 'a' OR attgenerated <> '' AS computed
	FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
UNION ALL
	SELECT attrelid, attname, typbasetype, typtypmod, required OR typnotnull, attcollation, computed
	FROM typed JOIN pg_type t ON t.oid = typid AND typtype = 'd'
)
SELECT nspname, quote_ident(nspname) || '.' || quote_ident(relname), ` + postgresServer + `, relrowsecurity,
	relkind <> 'r' OR EXISTS (SELECT 1 FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 7 = 7),
	attname, format_type(typid, typmod), required, computed, COALESCE(collname, ''), collisdeterministic IS FALSE
FROM typed JOIN pg_type t ON t.oid = typid AND typtype <> 'd' JOIN pg_class c ON c.oid = attrelid
	JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_collation l ON l.oid = attcollation`

// postgresRowSecurity goes by the size of the table's files, which no policy hides.
const postgresRowSecurity = `SELECT row_security_active(oid), pg_relation_size(oid) > 0
	OR EXISTS (SELECT 1 FROM pg_partition_tree(oid) WHERE pg_relation_size(relid) > 0)
FROM pg_class WHERE oid = to_regclass($1)`

func readPostgresTable(ctx context.Context, conn Conn, t *Table) error {
	err := EachRow(ctx, conn, postgresColumns, []any{t.Name}, func(rows *sql.Rows) error {
		var name, declared, collation string
		var notNull, computed, foldsCase bool
		err := rows.Scan(&t.Schema, &t.Name, &t.Server, &t.RowSecurity, &t.MayHaveTriggers,
			&name, &declared, &notNull, &computed, &collation, &foldsCase)
		c := ParseColumn(declared)
		c.NotNull, c.Computed = notNull, computed
		c.Collation, c.FoldsCase = collation, foldsCase || strings.HasSuffix(declared, "citext")
		t.Columns[strings.ToLower(name)] = c
		return err
	})
	if err != nil || !t.RowSecurity {
		return err
	}
	return ScanRow(ctx, conn, postgresRowSecurity, []any{t.Name}, &t.RowSecurity, &t.HasHeldRows)
}

func readPostgresServer(ctx context.Context, conn Conn) (server string, err error) {
	err = ScanRow(ctx, conn, "SELECT "+postgresServer, nil, &server)
	return server, err
}

// postgresIndexes stops at indnkeyatts, after which indkey lists the columns of INCLUDE.
const postgresIndexes = `SELECT relname, indisunique, indisprimary, COALESCE(attname, ''),
	COALESCE(pg_get_expr(indpred, indrelid), '')
FROM pg_index JOIN pg_class c ON c.oid = indexrelid CROSS JOIN generate_series(0, indnkeyatts - 1) AS part
	LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[part]
WHERE indrelid = to_regclass($1) ORDER BY indisprimary DESC, relname, part`

func readPostgresIndexes(ctx context.Context, conn Conn, table string, add func(Index)) error {
	return EachRow(ctx, conn, postgresIndexes, []any{table}, func(rows *sql.Rows) error {
		part := Index{Columns: make([]string, 1)}
		err := rows.Scan(&part.Name, &part.Unique, &part.Primary, &part.Columns[0], &part.Where)
		add(part)
		return err
	})
}
