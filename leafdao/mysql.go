package leafdao

import "regexp"

func mysqlDialect() dialect {
	return dialect{
		// At the session's isolation level: READ COMMITTED is refused under statement-based replication.
		begin:     []string{"START TRANSACTION"},
		forUpdate: " FOR UPDATE",
		// No skipDuplicate: IGNORE hides other errors, and with clientFoundRows
		// ON DUPLICATE KEY reports a skipped row as inserted.
		nowMillis: "TIMESTAMPDIFF(MICROSECOND, '1970-01-01 00:00:00', UTC_TIMESTAMP(6)) DIV 1000",
		classify:  classifyMySQL,
	}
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
	case "1203", "1226": // the account's connection limits
		return unavailable
	case "1267", "1364", "1366", "3988": // a column that cannot take our value
		return refused
	}
	return classifyState(match[2])
}
