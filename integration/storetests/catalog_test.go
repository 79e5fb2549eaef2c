package storetests

import (
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

func TestTablesReadTogetherAreAsEachAlone(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dbtest.Database, dialect *sqldialect.Dialect, db *sql.DB) {
		db.SetMaxOpenConns(1) // for the temporary table
		odd := dialect.Quote("Odd's ?")
		dbtest.Exec(t, db,
			"CREATE TABLE notes (id INTEGER PRIMARY KEY, a VARCHAR(8) NOT NULL, b NUMERIC(18), made TIMESTAMP(3) NULL, "+
				"c INTEGER GENERATED ALWAYS AS (b + 1) STORED)",
			"CREATE UNIQUE INDEX one ON notes (b, a)", "CREATE INDEX two ON notes (a)",
			"CREATE TABLE "+odd+" (id SERIAL, code CHAR(4))", "CREATE TABLE bare (n SMALLINT)",
			"CREATE VIEW seen AS SELECT id, a FROM notes", "CREATE TEMPORARY TABLE passing (id BIGINT PRIMARY KEY)")
		names := []string{"notes", "absent", odd + " AS o", "passing", "bare", "seen", dialect.Quote("BARE"), "notes n"}
		if !dialect.SingleWriter {
			other := d.Create(t).Schema
			dbtest.Exec(t, db, "CREATE TABLE "+other+".notes (n BIGINT UNIQUE)", "CREATE TABLE "+other+".bare (m TEXT)")
			names = append(names, other+".notes", other+".bare")
		}
		if d.Dialect == schema.Postgres {
			dbtest.Exec(t, db, "ALTER TABLE notes ENABLE ROW LEVEL SECURITY", "ALTER TABLE bare ENABLE ROW LEVEL SECURITY",
				"INSERT INTO bare VALUES (1)")
		}

		together, err := dialect.ReadTables(t.Context(), db, names)
		require.NoError(t, err)
		require.NoError(t, dialect.ReadIndexes(t.Context(), db, together...))
		for i, name := range names {
			alone, err := dialect.ReadTable(t.Context(), db, name)
			require.NoError(t, err)
			require.NoError(t, dialect.ReadIndexes(t.Context(), db, alone))
			assert.Equal(t, alone, together[i], name)
		}
		assert.True(t, together[1].Missing)
		assert.Len(t, together[3].Indexes, 1)
	})
}
