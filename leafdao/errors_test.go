package leafdao

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/core"
)

func TestAnUnsupportedDialectGetsAdvice(t *testing.T) {
	_, err := New(new(sql.DB), Config{Dialect: "sqlserver"})
	assert.ErrorIs(t, err, core.ErrUnsupported)
	assert.ErrorContains(t, err, "open one of those for idgen")
}
