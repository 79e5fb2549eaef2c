package sqldialect

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

var postgres = Dialect{
	Known: true, FailureAbortsTx: true, numberedPlaceholders: true, VariablesPickRows: true,
	ForUpdate: " FOR UPDATE", ForNoKeyUpdate: " FOR NO KEY UPDATE",
	PrimaryHint: "/*NO LOAD BALANCE*/",

	quote:     `"`,
	incoming:  "excluded.%s",
	exactText: `CAST(%s AS text) COLLATE "C"`,
	same:      "%s IS NOT DISTINCT FROM %s",
	// It asks for a setting that cannot exist, an error that no value of a user's gives. The column keeps the
	// planner from trying that ahead of time, and CASE, unlike AND, is evaluated in order.
	failIf: "CASE WHEN %[1]s THEN CAST(current_setting(concat('" + postgresGuardMark + "', %[3]s)) AS boolean) " +
		"ELSE %[2]s END",
	resetVariable: "RESET %s",
	skipsLocked:   func(string) bool { return true },

	errors: errorRules{
		read: readPostgresError, classify: classifyPostgres,
		outcome: func(driverError) Outcome { return TxAborted },
		isGuard: func(e driverError) bool { return e.state == "42704" && strings.Contains(e.message, postgresGuardMark) },
	},
	catalog: catalogReader{
		tables: readPostgresTables, indexes: readPostgresIndexes, server: readPostgresServer,
		lastInSequence: lastInPostgresSequence,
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
	times: timeSQL{hasWallClock: true, defaultDigits: 6, dateDigits: 9, trial: func(_, _ string) string {
		return "SELECT CAST($1 AS timestamp(0)), CAST($2 AS timestamp), current_setting('TimeZone')"
	}},
	Store: StoreSQL{
		Begin:         postgresBegin,
		SkipDuplicate: " ON CONFLICT (%s) DO NOTHING",
		NowMillis:     "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
		Timestamp:     "CURRENT_TIMESTAMP",
		MaybeEmpty:    "?",
		Greatest:      "GREATEST",
		CommitIfOpen:  "BEGIN; COMMIT", // a COMMIT alone would put a warning in the server's log each time
		SessionAge:    postgresSessionAge,
		Inspect:       inspectPostgres, DDLHazard: postgresDDLHazard,
		inTransaction: inPostgresTransaction,
	},
}

const (
	postgresGuardMark = "idgen: taken: "
	postgresServer    = "concat(current_database(), ' on ', inet_server_addr(), ':', inet_server_port())"
	// postgresBegin has the server end the transaction of a process that freezes.
	postgresBegin = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '5s'"
	// postgresDurable turns synchronous_commit on for one transaction: a crash of the server must not lose a
	// reservation that it has confirmed.
	postgresDurable = "set_config('synchronous_commit', " +
		"replace(current_setting('synchronous_commit'), 'off', 'on'), true)"
	// postgresIdentity is the cluster and its timeline, which each promotion raises. A standby has none.
	postgresIdentity = "CASE WHEN pg_is_in_recovery() THEN '' " +
		"ELSE 'cluster ' || (SELECT system_identifier FROM pg_control_system()) " +
		"|| ' timeline ' || left(pg_walfile_name(pg_current_wal_lsn()), 8) END"
	postgresSessionAge = "SELECT COALESCE(MAX(EXTRACT(EPOCH FROM clock_timestamp() - backend_start)), 0)::float8 " +
		"FROM pg_stat_activity WHERE pid = pg_backend_pid()"
	postgresIsCitus = "to_regclass('pg_dist_local_group') IS NOT NULL"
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

// inPostgresTransaction takes the lock that any UPDATE takes, by a statement that works only in a transaction.
func inPostgresTransaction(ctx context.Context, tx Conn, table string) (bool, error) {
	_, err := tx.ExecContext(ctx, "LOCK TABLE "+table+" IN ROW EXCLUSIVE MODE")
	if reported, _ := findDriverError(err, readPostgresError); reported.state == "25P01" {
		return false, nil
	}
	return err == nil, err
}

// eachOfPostgresTables runs a query that reads from asked, a list of tables with the columns place and id. Each row of
// the result starts with a place, which is a position in tables.
func eachOfPostgresTables(
	ctx context.Context, conn Conn, tables []*Table, query string, visit func(*sql.Rows) error,
) error {
	list, names := make([]string, len(tables)), make([]any, len(tables))
	for i, t := range tables {
		list[i], names[i] = fmt.Sprintf("(%d, to_regclass($%d)::oid)", i, i+1), t.Name
	}
	asked := "WITH RECURSIVE asked (place, id) AS (VALUES " + strings.Join(list, ", ") + ")"
	return EachRow(ctx, conn, asked+query, names, visit)
}

// postgresColumns follows each domain down to the type behind it. In tgtype, 7 is BEFORE INSERT for each row;
// a partitioned table or a view may have such triggers in the tables behind it.
const postgresColumns = `, typed AS (
	SELECT place, attrelid, attname, atttypid AS typid, atttypmod AS typmod, attnotnull AS required, attcollation,
		attidentity = 'a' OR attgenerated <> '' AS computed, attidentity <> '' OR atthasdef AS defaulted
	FROM asked JOIN pg_attribute ON attrelid = id WHERE attnum > 0 AND NOT attisdropped
UNION ALL
	SELECT place, attrelid, attname, typbasetype, typtypmod, required OR typnotnull, attcollation, computed, defaulted
	FROM typed JOIN pg_type t ON t.oid = typid AND typtype = 'd'
)
SELECT place, nspname, quote_ident(nspname) || '.' || quote_ident(relname), ` + postgresServer + `, relrowsecurity,
	relkind <> 'r' OR EXISTS (SELECT 1 FROM pg_trigger WHERE tgrelid = c.oid AND tgtype & 7 = 7),
	attname, format_type(typid, typmod), required, computed, COALESCE(collname, ''), collisdeterministic IS FALSE,
	defaulted, NOT has_column_privilege(c.oid, attname, 'SELECT')
FROM typed JOIN pg_type t ON t.oid = typid AND typtype <> 'd' JOIN pg_class c ON c.oid = attrelid
	JOIN pg_namespace n ON n.oid = relnamespace LEFT JOIN pg_collation l ON l.oid = attcollation`

// postgresRowSecurity goes by the size of the table's files, which no policy hides.
const postgresRowSecurity = ` SELECT place, row_security_active(oid), pg_relation_size(oid) > 0
	OR EXISTS (SELECT 1 FROM pg_partition_tree(oid) WHERE pg_relation_size(relid) > 0)
FROM asked JOIN pg_class ON oid = id`

func readPostgresTables(ctx context.Context, conn Conn, tables []*Table) error {
	err := eachOfPostgresTables(ctx, conn, tables, postgresColumns, func(rows *sql.Rows) error {
		var place int
		var t Table
		var name, declared, collation string
		var notNull, computed, foldsCase, defaulted, unreadable bool
		err := rows.Scan(&place, &t.Schema, &t.Name, &t.Server, &t.RowSecurity, &t.MayHaveTriggers,
			&name, &declared, &notNull, &computed, &collation, &foldsCase, &defaulted, &unreadable)
		c := parseColumn(declared)
		c.Name, c.NotNull, c.Computed = name, notNull, computed
		c.Collation, c.FoldsCase = collation, foldsCase || strings.HasSuffix(declared, "citext")
		c.MayHaveSequence, c.Unreadable, c.RefusesLike = defaulted, unreadable, foldsCase
		t.Columns = tables[place].Columns
		t.Columns[strings.ToLower(name)], *tables[place] = c, t
		return err
	})
	secured := slices.DeleteFunc(slices.Clone(tables), func(t *Table) bool { return !t.RowSecurity })
	if err != nil || len(secured) == 0 {
		return err
	}
	return eachOfPostgresTables(ctx, conn, secured, postgresRowSecurity, func(rows *sql.Rows) error {
		var place int
		var binds, hasHeldRows bool
		err := rows.Scan(&place, &binds, &hasHeldRows)
		secured[place].RowSecurity, secured[place].HasHeldRows = binds, hasHeldRows
		return err
	})
}

func readPostgresServer(ctx context.Context, conn Conn) (server string, err error) {
	err = ScanRow(ctx, conn, "SELECT "+postgresServer, nil, &server)
	return server, err
}

// postgresIndexes stops at indnkeyatts, after which indkey lists the columns of INCLUDE. An index that is not
// ready, as after a failed CREATE INDEX CONCURRENTLY, enforces nothing.
const postgresIndexes = ` SELECT place, relname, indisunique, indisprimary, COALESCE(attname, ''),
	COALESCE(pg_get_expr(indpred, indrelid), '')
FROM asked JOIN pg_index ON indrelid = id JOIN pg_class c ON c.oid = indexrelid
	CROSS JOIN generate_series(0, indnkeyatts - 1) AS part
	LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[part]
WHERE indisready ORDER BY indisprimary DESC, relname, part`

func readPostgresIndexes(ctx context.Context, conn Conn, tables []*Table) error {
	return eachOfPostgresTables(ctx, conn, tables, postgresIndexes, func(rows *sql.Rows) error {
		var place int
		part := Index{Columns: make([]string, 1)}
		err := rows.Scan(&place, &part.Name, &part.Unique, &part.Primary, &part.Columns[0], &part.Where)
		tables[place].addIndexPart(part)
		return err
	})
}

// postgresInspection takes the names of tables with commas between them.
const postgresInspection = `SELECT array_to_json(current_schemas(false))::text,
	(SELECT COALESCE(json_object_agg(relname, nspname), '{}')::text
		FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
		WHERE relname = ANY (string_to_array($1, ',')::name[]) AND pg_table_is_visible(c.oid)),
	CASE WHEN EXISTS (SELECT 1 FROM pg_settings WHERE name = 'search_path' AND source = 'session')
		THEN (` + postgresSessionAge + `) ELSE 0 END, ` + postgresIsCitus

func inspectPostgres(ctx context.Context, conn Conn, tables []string) (Server, error) {
	var path, homes []byte
	var age float64
	var citus bool
	err := ScanRow(ctx, conn, postgresInspection, []any{strings.Join(tables, ",")}, &path, &homes, &age, &citus)
	if err != nil {
		return Server{}, err
	}
	srv := Server{Identity: postgresIdentity, DurableResult: postgresDurable}
	if citus {
		// Each node has an identity of its own, and a write to a shared table may call no volatile function.
		srv = Server{BeforeWrite: postgresBegin + "; SELECT " + postgresDurable}
	}
	srv.PathSetWithin = time.Duration(age * float64(time.Second))
	err = errors.Join(json.Unmarshal(path, &srv.SearchPath), json.Unmarshal(homes, &srv.Homes))
	return srv, err
}

func postgresDDLHazard(ctx context.Context, conn Conn, table string) (string, error) {
	var citus, worker bool
	err := ScanRow(ctx, conn, "SELECT "+postgresIsCitus, nil, &citus)
	if citus {
		err = ScanRow(ctx, conn, "SELECT EXISTS (SELECT 1 FROM pg_dist_local_group WHERE groupid <> 0)", nil, &worker)
	}
	if worker {
		return "a table made on a Citus worker is that node's alone; create it on the coordinator, " +
			"and there run SELECT create_reference_table('" + table + "')", err
	}
	return "", err
}
