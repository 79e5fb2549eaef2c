package schema_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/schema"
)

func TestDDLUnderAnotherName(t *testing.T) {
	for dialect, want := range map[schema.Dialect][]string{
		schema.MySQL:    {"EXISTS `ops`.`id_segment_2` (", "UNIQUE KEY uk_business_type ("},
		schema.Postgres: {`EXISTS "ops"."id_segment_2" (`, `EXISTS "uk_id_segment_2" ON "ops"."id_segment_2" (`},
	} {
		statements, err := schema.DDL(dialect, schema.Segment, "ops.id_segment_2")
		require.NoError(t, err)
		for _, text := range want {
			assert.Contains(t, strings.Join(statements, "\n"), text)
		}
	}
}

func TestRefusals(t *testing.T) {
	_, err := schema.DDL("oracle", schema.Segment, "")
	assert.ErrorIs(t, err, schema.ErrDialect)
	_, err = schema.ParseDialect("sqlserver")
	assert.ErrorIs(t, err, schema.ErrDialect)
	_, err = schema.DDL(schema.MySQL, "users", "")
	assert.ErrorIs(t, err, schema.ErrTable)
	for _, name := range []string{"1a", "a b", `a"b`, "a;b", "a?", "a\n", "main.a", ".a", strings.Repeat("a", 61)} {
		_, err = schema.DDL(schema.SQLite, schema.Worker, name)
		assert.ErrorIs(t, err, schema.ErrTable, name)
	}
}

func TestParseDialect(t *testing.T) {
	for name, want := range map[string]schema.Dialect{
		"MariaDB": schema.MySQL, "pgx": schema.Postgres, "PostgreSQL": schema.Postgres, "sqlite3": schema.SQLite,
	} {
		got, err := schema.ParseDialect(" " + name + "\n")
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func FuzzQuoteTable(f *testing.F) {
	f.Add("ops.id_segment")
	f.Add(`a"; --`)
	f.Fuzz(func(t *testing.T, name string) {
		quoted, err := schema.QuoteTable(schema.Postgres, name)
		if err != nil {
			require.ErrorIs(t, err, schema.ErrTable)
			return
		}
		require.Regexp(t, `^"\w+"(\."\w+")?$`, quoted)
		require.Equal(t, name, strings.ReplaceAll(quoted, `"`, ""))
	})
}
