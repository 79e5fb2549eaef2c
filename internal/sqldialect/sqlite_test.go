package sqldialect

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Only a race gives this code, so no database is asked for it here.
func TestASchemaThatChangesUnderAStatementEndsNoTransaction(t *testing.T) {
	for message, want := range map[string]Class{
		"database schema has changed: no such table: id_gapless (17)": MissingTable,
		"no such table: id_gapless":                                   MissingTable,
		"database schema has changed":                                 Conflict,
	} {
		reported := driverError{number: sqliteSchema, message: message}
		assert.Equal(t, want, classifySQLite(reported), message)
		assert.Equal(t, StatementFailed, sqliteOutcome(reported), message)
	}
}
