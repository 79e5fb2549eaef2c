package leafdao

import (
	"database/sql"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/core"
)

// These need a server that is reconfigured, or is not installed here.
func TestMySQLErrorsThatPass(t *testing.T) {
	for message, want := range map[string]fault{
		"Error 1461 (42000): too many prepared statements": unavailable,
		"Error 1290 (HY000): the server is read-only":      readOnly,
		"Error 9007 (HY000): write conflict":               conflict,
		"Error 8022 (HY000): the commit can be retried":    conflict,
		"Error 1142 (42000): command denied":               refused,
	} {
		assert.Equal(t, want, classifyMySQL(errors.New(message)), message)
	}
}

func TestAnUnsupportedDialectGetsAdvice(t *testing.T) {
	_, err := New(new(sql.DB), Config{Dialect: "sqlserver"})
	assert.ErrorIs(t, err, core.ErrUnsupported)
	assert.ErrorContains(t, err, "open one of those for idgen")
}
