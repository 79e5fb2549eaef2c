package leafdao

import (
	"context"
	"database/sql"
	"errors"
	"regexp"
)

func mysqlDialect() dialect {
	return dialect{
		quote:    "`",
		classify: classifyMySQL,
		begin:    "START TRANSACTION",
		// No skipDuplicate: IGNORE hides other errors, and with clientFoundRows
		// ON DUPLICATE KEY reports a skipped row as inserted.
		nowMillis: "TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)) DIV 1000",
		// A TIMESTAMP column holds no later day.
		timestamp: "LEAST(CURRENT_TIMESTAMP, TIMESTAMP '2038-01-18 00:00:00')",
		// MariaDB's mode EMPTY_STRING_IS_NULL changes literals and parameters, but not results.
		maybeEmpty: "COALESCE(?, SPACE(0))",

		commitIfOpen:   "COMMIT",
		rollbackIfOpen: "ROLLBACK",
		addToCounter:   addToMySQLCounter,
		countUniqueIndexes: "SELECT COUNT(*) FROM (SELECT 1 FROM information_schema.statistics " +
			"WHERE table_schema = ? AND table_name = ? AND non_unique = 0 " +
			"GROUP BY index_name HAVING COUNT(*) = 1 AND MAX(column_name) = ?) AS found",
		schemasWithTable: "SELECT table_schema FROM information_schema.tables WHERE table_name = ? ORDER BY 1",
		inspect:          inspectMySQL,
		ddlHazard:        mysqlDDLHazard,
	}
}

// addToMySQLCounter has the sum come back as the statement's insert id.
func addToMySQLCounter(ctx context.Context, q session, u counterUpdate) (maxID, changed int64, err error) {
	res, err := q.execResult(ctx, u.statement(q, "LAST_INSERT_ID(max_id + ?)"))
	if err != nil {
		return 0, 0, err
	}
	maxID, idErr := res.LastInsertId()
	changed, err = res.RowsAffected()
	return maxID, changed, errors.Join(err, idErr)
}

func inspectMySQL(ctx context.Context, q session, _ []*table) (server, error) {
	var srv server
	var database sql.NullString
	if err := q.row(ctx, statement{text: "SELECT DATABASE()"}, &database); err != nil {
		return server{}, err
	}
	if database.Valid {
		srv.searchPath = []string{database.String}
	}
	variables, err := mysqlVariables(ctx, q)
	srv.identity = "CONCAT('server ', @@server_id)"
	if _, exists := variables["server_uuid"]; exists {
		srv.identity = "CONCAT('server ', @@server_uuid)"
	}
	// The members of a synchronous cluster are one primary.
	if variables["wsrep_on"] == "ON" && variables["wsrep_provider"] != "none" {
		srv.identity = "IF(@@global.wsrep_on, CONCAT('galera ', @@wsrep_cluster_name), " + srv.identity + ")"
	} else if variables["group_replication_group_name"] != "" {
		srv.identity = "COALESCE(CONCAT('group ', @@group_replication_group_name), " + srv.identity + ")"
	}
	srv.replaysStatements = variables["binlog_format"] == "STATEMENT"
	return srv, err
}

func mysqlDDLHazard(ctx context.Context, q session, _ string) (string, error) {
	variables, err := mysqlVariables(ctx, q)
	if variables["group_replication_group_name"] != "" && variables["group_replication_single_primary_mode"] == "OFF" {
		return "in multi-primary Group Replication, DDL that meets another member's write takes both members offline; " +
			"create it on one member while nothing uses it", err
	}
	return "", err
}

// mysqlVariables leaves out those that the server does not have.
func mysqlVariables(ctx context.Context, q session) (map[string]string, error) {
	const query = "SHOW VARIABLES WHERE Variable_name IN ('server_uuid', 'binlog_format', 'wsrep_on', 'wsrep_provider', " +
		"'group_replication_group_name', 'group_replication_single_primary_mode')"
	variables := map[string]string{}
	err := q.query(ctx, statement{text: query}, func(rows *sql.Rows) error {
		var name, value sql.NullString
		err := rows.Scan(&name, &value)
		variables[name.String] = value.String
		return err
	})
	return variables, err
}

// mysqlError matches the message of go-sql-driver's error type, which has no methods to ask.
var mysqlError = regexp.MustCompile(`Error (\d{4,5})(?: \((\w{5})\))?:`)

func classifyMySQL(err error) fault {
	match := mysqlError.FindStringSubmatch(err.Error())
	if match == nil {
		return unavailable
	}
	switch match[1] {
	case "1146":
		return missingTable
	case "1050", "1062":
		return duplicate
	case "1020", "1180", "1205", "1213", "1412", "1615", "3101":
		// Changed row, failed cluster commit, lock timeout, deadlock, changed table (twice), group replication.
		return conflict
	case "8002", "8005", "8022", "8028", "9007": // TiDB's conflicts at commit
		return conflict
	case "1290", "1792", "1836":
		return readOnly
	case "1193": // an unknown variable
		return notOffered
	case "1203", "1226", "1461": // limits on connections and on prepared statements
		return unavailable
	case "1267", "1364", "1366", "3988": // a column that cannot take our value
		return refused
	}
	return classifyState(match[2])
}
