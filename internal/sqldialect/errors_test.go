package sqldialect

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// These need a server that is reconfigured, or is not installed here.
func TestRareMySQLErrors(t *testing.T) {
	for _, c := range []struct {
		err     driverError
		class   Class
		outcome Outcome
	}{
		{driverError{number: 1461, state: "42000"}, Unavailable, StatementFailed}, // too many prepared statements
		{driverError{number: 1290, state: "HY000"}, ReadOnly, StatementFailed},
		{driverError{number: 1020, state: "HY000"}, Conflict, TxEnded},
		{driverError{number: 9007, state: "HY000"}, Conflict, TxEnded},
		{driverError{number: 2013, state: "HY000"}, Unavailable, Unknown}, // a proxy has lost its server
		{driverError{number: 1142, state: "42000"}, Denied, StatementFailed},
	} {
		assert.Equal(t, c.class, classifyMySQL(c.err), c.err.number)
		assert.Equal(t, c.outcome, mysqlOutcome(c.err), c.err.number)
	}
}
