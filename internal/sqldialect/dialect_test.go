package sqldialect

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBindLeavesQuotedMarksAlone(t *testing.T) {
	const query = `SELECT ?, '?"' FROM "a?'" WHERE b = ?`
	assert.Equal(t, `SELECT $1, '?"' FROM "a?'" WHERE b = $2`, postgres.Bind(query))
	assert.Equal(t, query, mysql.Bind(query))
}

func TestSplitName(t *testing.T) {
	for name, want := range map[string][2]string{
		"":                   {"", ""},
		"orders AS o":        {"", "orders"},
		"`my shop`.`a``b` o": {"my shop", "a`b"},
		`db.app."a.""b"""`:   {"app", `a."b"`},
	} {
		schemaName, bare := SplitName(name)
		assert.Equal(t, want, [2]string{schemaName, bare}, name)
	}
}
