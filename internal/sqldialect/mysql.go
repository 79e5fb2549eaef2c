package sqldialect

import (
	"cmp"
	"context"
	"strings"
)

// mysql is MySQL and MariaDB, and what speaks their protocol, such as TiDB and Vitess.
var mysql = Dialect{
	Known: true, LocksGaps: true, MayTruncate: true, HidesNewTables: true, UpsertMeetsAnyKey: true, ReportsInsertID: true,
	MayReadUncommitted: true, ForUpdate: " FOR UPDATE", ForNoKeyUpdate: " FOR UPDATE",
	ByPrimaryKey: " FORCE INDEX (PRIMARY)",

	quote:     "`",
	incoming:  "VALUES(%s)",
	exactText: "CAST(CONVERT(%s USING utf8mb4) AS BINARY)",
	same:      "%s <=> %s",
	// Adding 1 to ~0 overflows. Unlike most errors, neither IGNORE nor a lax sql_mode makes that one a warning.
	failIf:        "IF(~0 + ((%[1]s) IS TRUE), %[2]s, NULL)",
	resetVariable: "SET %s = NULL",
	skipsLocked:   mysqlSkipsLocked,

	errors: errorRules{read: readMySQLError, classify: classifyMySQL, outcome: mysqlOutcome, isGuard: isMySQLGuard},
	catalog: catalogReader{
		tables: readMySQLTables, indexes: readMySQLIndexes, server: readMySQLServer, lastInSequence: lastInMySQLSequence,
		schemasWithTable: "SELECT table_schema FROM information_schema.tables WHERE table_name = ? ORDER BY 1",
	},
	reads: readRules{
		beginNewest:       []string{"SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", "START TRANSACTION"},
		beginSnapshot:     []string{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION"},
		isolationIsUndone: mysqlIsolationIsUndone,
		shareLock:         " LOCK IN SHARE MODE",
		// Only MariaDB runs what is in such a comment.
		allowNewerRows: "/*M! SET STATEMENT innodb_snapshot_isolation = OFF FOR */ ",
	},
	// MySQL rounds a fraction of a second, even on its way into a DATE. MariaDB cuts it off.
	// Each has a mode in which it does as the other.
	times: timeSQL{trial: func(_, _ string) string {
		return "SELECT CAST(? AS DATETIME), CAST(? AS DATETIME(6)), SPACE(0)"
	}},
	Store: StoreSQL{
		Begin: "START TRANSACTION",
		// No SkipDuplicate: IGNORE hides other errors, and with clientFoundRows ON DUPLICATE KEY reports a
		// skipped row as inserted.
		NowMillis: "TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)) DIV 1000",
		// A TIMESTAMP column holds no later day.
		Timestamp: "LEAST(CURRENT_TIMESTAMP, TIMESTAMP '2038-01-18 00:00:00')",
		// MariaDB's mode EMPTY_STRING_IS_NULL changes literals and parameters, but not results.
		MaybeEmpty:   "COALESCE(?, SPACE(0))",
		Greatest:     "GREATEST",
		CommitIfOpen: "COMMIT", RollbackIfOpen: "ROLLBACK",
		Inspect: inspectMySQL, DDLHazard: mysqlDDLHazard,
		CommitsCounterFirst:  true,
		LockDuplicateCounter: " ON DUPLICATE KEY UPDATE counter = counter",
		inTransaction:        inMySQLTransaction,
		forRowLocks:          func(tx Conn, srv *Server) Conn { return mysqlRowLocks{tx, srv} },
	},
}

func classifyMySQL(e driverError) Class {
	switch e.number {
	case 1146:
		return MissingTable
	case 1050:
		return TableExists
	case 1062, 1586:
		return Duplicate
	case 1020, 1180, 1205, 1213, 1412, 1615, 3101:
		// Changed row, failed cluster commit, lock timeout, deadlock, changed table (twice), group replication.
		return Conflict
	case 8002, 8005, 8022, 8028, 9007: // TiDB's conflicts at commit
		return Conflict
	case 1290, 1792, 1836:
		return ReadOnly
	case 1193, 1235: // an unknown variable, a clause that is not supported
		return NotOffered
	case 1044, 1142, 1143:
		return Denied
	case 1203, 1226, 1461: // limits on connections and on prepared statements
		return Unavailable
	case 1267, 1364, 1366, 3988: // a column that cannot take the value
		return Refused
	}
	return classifyState(e.state)
}

func mysqlOutcome(e driverError) Outcome {
	switch e.number {
	case 1020, 1180, 1205, 1206, 1213, 3101, 8002, 8005, 8022, 8028, 9007:
		// A lock timeout, 1205, is among them because of innodb_rollback_on_timeout.
		return TxEnded
	case 1105, 1317, 1927, 1969, 3024: // a proxy's own error, a kill, a time limit
		return Unknown
	}
	// A proxy passes on as 2000 to 2999 what it met as a client, and has errors of its own from 9000.
	if strings.HasPrefix(e.state, "08") || e.number/1000 == 2 || e.number >= 9000 {
		return Unknown
	}
	return StatementFailed
}

// isMySQLGuard tells the guard from other overflows by its SQL, which the message quotes in every language.
// A server that lacks its file of messages quotes nothing, and then the code must do.
func isMySQLGuard(e driverError) bool {
	says := func(text string) bool { return strings.Contains(e.message, text) }
	return e.number == 1690 && (says("~0 + ") || says("~(0) + ") || says("Unknown error"))
}

// mysqlIsolationIsUndone looks at the session's level, since a proxy may have applied a transaction's to that. Vitess
// is known to, and its SHOW may be answered by a session other than the next statement's.
func mysqlIsolationIsUndone(ctx context.Context, conn Conn, begin string) bool {
	variables, err := mysqlVariables(ctx, conn, "transaction_isolation", "tx_isolation", "version")
	level := strings.ReplaceAll(cmp.Or(variables["transaction_isolation"], variables["tx_isolation"]), "-", " ")
	return err == nil && !strings.HasSuffix(begin, level) && !strings.Contains(variables["version"], "Vitess")
}

func inspectMySQL(ctx context.Context, conn Conn, _ []string) (srv Server, err error) {
	database, err := currentMySQLDatabase(ctx, conn)
	if err != nil {
		return srv, err
	}
	if database != "" {
		srv.SearchPath = []string{database}
	}
	variables, err := mysqlVariables(ctx, conn,
		"server_uuid", "binlog_format", "wsrep_on", "wsrep_provider", "group_replication_group_name",
		"max_statement_time", "innodb_snapshot_isolation")
	// With it, MariaDB ends a transaction that locks a row which is newer than its snapshot. A session may turn it on.
	if variables["innodb_snapshot_isolation"] != "" {
		srv.moreStatementSettings = ", innodb_snapshot_isolation = OFF"
	}
	srv.ReplaysStatements = variables["binlog_format"] == "STATEMENT"
	var product string
	if err == nil { // ProxySQL answers exactly this text itself
		err = ScanRow(ctx, conn, "select @@version_comment limit 1", nil, &product)
	}
	isMariaDB, isProxySQL := variables["max_statement_time"] != "", product == "(ProxySQL)"
	srv.Identity = mysqlIdentity(variables, isProxySQL)
	// ProxySQL cannot parse SET STATEMENT, and so would tie the session to one host group for the rest of its life.
	srv.LocksBySelect, srv.waitClause = !isMariaDB || isProxySQL, isMariaDB && isProxySQL
	return srv, err
}

// mysqlIdentity returns [Server.Identity]. With withoutAt it reads variables the slow way, from a table.
func mysqlIdentity(variables map[string]string, withoutAt bool) string {
	id, table := "server_id", "information_schema.session_variables"
	if _, isMySQL := variables["server_uuid"]; isMySQL {
		id, table = "server_uuid", "performance_schema.session_variables"
	}
	read := func(name string) string {
		if withoutAt {
			return "(SELECT NULLIF(variable_value, '') FROM " + table + " WHERE variable_name = '" + name + "')"
		}
		return "@@" + name
	}
	server := "CONCAT('server ', " + read(id) + ")"
	// The members of a synchronous cluster are one primary.
	switch {
	case variables["wsrep_on"] == "ON" && variables["wsrep_provider"] != "none":
		cluster := "CONCAT('galera ', " + read("wsrep_cluster_name") + ")"
		if withoutAt {
			return "IF(" + read("wsrep_on") + " = 'ON', " + cluster + ", " + server + ")"
		}
		return "IF(@@global.wsrep_on, " + cluster + ", " + server + ")"
	case variables["group_replication_group_name"] != "":
		return "COALESCE(CONCAT('group ', " + read("group_replication_group_name") + "), " + server + ")"
	}
	return server
}

func mysqlDDLHazard(ctx context.Context, conn Conn, _ string) (string, error) {
	const group, singlePrimary = "group_replication_group_name", "group_replication_single_primary_mode"
	variables, err := mysqlVariables(ctx, conn, group, singlePrimary)
	if variables[group] != "" && variables[singlePrimary] == "OFF" {
		return "in multi-primary Group Replication, DDL that meets another member's write takes both members " +
			"offline; create it on one member while nothing uses it", err
	}
	return "", err
}
