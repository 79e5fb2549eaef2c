package leafdao

import "strings"

func sqliteDialect() dialect {
	return dialect{
		embedded: true,
		// A transaction that reads first fails at once, with no busy wait, if another writes meanwhile.
		begin:         "BEGIN IMMEDIATE",
		skipDuplicate: " ON CONFLICT (%s) DO NOTHING",
		nowMillis:     "CAST((julianday('now') - 2440587.5) * 86400000 AS INTEGER)",
		classify:      classifySQLite,
		timestamp:     "CURRENT_TIMESTAMP",
		maybeEmpty:    "?",
	}
}

// classifySQLite reads SQLite's own messages, which every driver passes on.
func classifySQLite(err error) fault {
	has := func(text string) bool { return strings.Contains(err.Error(), text) }
	switch {
	case has("no such table"):
		return missingTable
	case has("already exists"):
		return duplicate
	case has("is locked"):
		return conflict
	case has("readonly"), has("no such column"), has("has no column"), has("constraint"), has("not a database"):
		return refused
	}
	return unavailable
}
