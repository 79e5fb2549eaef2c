package leafdao

import "errors"

func postgresDialect() dialect {
	return dialect{
		begin: []string{
			"BEGIN ISOLATION LEVEL READ COMMITTED",
			// For this transaction only: a frozen process must not keep the row locked,
			// and a crash of the server must not lose a reservation that it confirmed.
			"SELECT set_config('idle_in_transaction_session_timeout', '5s', true), " +
				"set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)",
		},
		forUpdate:     " FOR UPDATE",
		skipDuplicate: " ON CONFLICT (%s) DO NOTHING",
		nowMillis:     "CAST(EXTRACT(EPOCH FROM clock_timestamp()) * 1000 AS BIGINT)",
		numbered:      true,
		classify:      classifyPostgres,
	}
}

func classifyPostgres(err error) fault {
	var coded interface{ SQLState() string } // pgx and lib/pq
	if !errors.As(err, &coded) {
		return unavailable
	}
	switch state := coded.SQLState(); state {
	case "42P01":
		return missingTable
	case "42P07", "42710", "23505": // racing CREATE TABLEs give any of these
		return duplicate
	case "55P03": // lock_timeout
		return conflict
	default:
		return classifyState(state)
	}
}
