package storetests

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

func eachDialect(t *testing.T, test func(*testing.T, dbtest.Database, *sqldialect.Dialect, *sql.DB)) {
	t.Helper()
	dbtest.Each(t, append(dbtest.Shared(), dbtest.PostgresPQ), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		db.SetMaxOpenConns(1)
		test(t, d, sqldialect.For(d.Dialect), db)
	})
}

func failureOf(t *testing.T, db *sql.DB, statement string) error {
	t.Helper()
	_, err := db.Exec(statement)
	require.Error(t, err, statement)
	return fmt.Errorf("%w: %w", assert.AnError, err)
}

func TestErrorsAreJudgedByTheirCodes(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dbtest.Database, dialect *sqldialect.Dialect, db *sql.DB) {
		const create = "CREATE TABLE notes (id INTEGER PRIMARY KEY, body VARCHAR(150) NOT NULL UNIQUE)"
		const misleading = "Error 1146 (42S02): no such table; is locked; idgen: taken: ~0 + sql: Scan error"
		dbtest.Exec(t, db, create, "INSERT INTO notes VALUES (1, '"+misleading+"')")
		for statement, want := range map[string]sqldialect.Class{
			create:                                               sqldialect.TableExists,
			"SELECT 1 FROM absent":                               sqldialect.MissingTable,
			"SELECT absent FROM notes":                           sqldialect.Refused,
			"INSERT INTO notes VALUES (1, '')":                   sqldialect.Duplicate,
			"INSERT INTO notes VALUES (2,NULL)":                  sqldialect.Refused,
			"INSERT INTO notes VALUES (2, '" + misleading + "')": sqldialect.Duplicate,
		} {
			err := failureOf(t, db, statement)
			assert.Equal(t, want, dialect.Classify(err), statement)
			assert.False(t, dialect.MayPass(err) || dialect.GuardFired(err), statement)
			assert.Equal(t, dialect.FailureAbortsTx, dialect.Outcome(err) == sqldialect.TxAborted, statement)
			assert.Equal(t, !dialect.FailureAbortsTx, dialect.Outcome(err) == sqldialect.StatementFailed, statement)
		}
		if d.Dialect == schema.Postgres {
			assert.Equal(t, "notes_pkey", dialect.ViolatedIndex(failureOf(t, db, "INSERT INTO notes VALUES (1, '')")))
		}

		unread := db.QueryRow("SELECT body FROM notes").Scan(new(int))
		assert.Equal(t, sqldialect.NotReported, dialect.Classify(unread))
		assert.False(t, dialect.MayPass(unread))
		assert.Equal(t, sqldialect.Unknown, dialect.Outcome(context.DeadlineExceeded))
		require.NoError(t, db.Close())
		assert.True(t, dialect.MayPass(failureOf(t, db, "SELECT 1")))
	})
}

func TestTheUpsertGuardIsRecognisedInAnyLanguage(t *testing.T) {
	eachDialect(t, func(t *testing.T, _ dbtest.Database, dialect *sqldialect.Dialect, db *sql.DB) {
		dbtest.Exec(t, db, "CREATE TABLE notes (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER)",
			"INSERT INTO notes VALUES (1, NULL, 0), (2, 5, 0)")
		met := dialect.Same("notes.a", dialect.Incoming("a"))
		conflict := "ON CONFLICT (id) DO UPDATE SET b = 1 WHERE " + dialect.FailIf(met, "TRUE", "notes.a")
		if dialect.UpsertMeetsAnyKey {
			conflict = "ON DUPLICATE KEY UPDATE a = " + dialect.FailIf(met, "a", "a") + ", b = 1"
			dbtest.Exec(t, db, "SET lc_messages = 'zh_CN'")
			other := failureOf(t, db, "UPDATE notes SET b = CAST(b AS UNSIGNED) - 1")
			assert.Equal(t, !strings.Contains(other.Error(), "BIGINT"), dialect.GuardFired(other), "unless it has no text")
		}
		err := failureOf(t, db, "INSERT INTO notes VALUES (1, NULL, 0) "+conflict)
		assert.True(t, dialect.GuardFired(err), err)
		dbtest.Exec(t, db, "INSERT INTO notes VALUES (2, NULL, 0) "+conflict)
		assert.Equal(t, []int{0, 1}, dbtest.Column[int](t, db, "SELECT b FROM notes ORDER BY id"))
	})
}

func TestReadingATable(t *testing.T) {
	eachDialect(t, func(t *testing.T, d dbtest.Database, dialect *sqldialect.Dialect, db *sql.DB) {
		name := dialect.Quote("My Notes")
		dbtest.Exec(t, db, "CREATE TABLE "+name+" (id INTEGER PRIMARY KEY, a VARCHAR(8) NOT NULL, b NUMERIC(18), "+
			"c INTEGER GENERATED ALWAYS AS (b + 1) STORED)",
			"CREATE UNIQUE INDEX one ON "+name+" (b, a)", "CREATE INDEX two ON "+name+" (a)")
		names := []string{name + " AS n", dialect.Quote(cmp.Or(d.Schema, "main")) + "." + name}
		for _, name := range names {
			table, err := dialect.ReadTable(t.Context(), db, name)
			require.NoError(t, err)
			assert.False(t, table.Missing || table.Column("b").Computed || table.Column("b").NotNull)
			assert.True(t, table.Column("C").Computed && table.Column("a").NotNull)
			assert.Equal(t, d.Schema, table.Schema)
			assert.Equal(t, d.Dialect == schema.MySQL, table.MayHaveTriggers)
			assert.Equal(t, !dialect.SingleWriter, dialect.Reaches(t.Context(), db, table))
			if !dialect.SingleWriter {
				assert.Equal(t, 8, table.Column("a").Length)
				assert.EqualValues(t, int64(1e18-1), table.Column("b").Limit)
			}
			require.NoError(t, dialect.ReadIndexes(t.Context(), db, table))
			indexes := table.Indexes
			require.Len(t, indexes, 3)
			assert.Equal(t, []sqldialect.Index{
				{Name: indexes[0].Name, Unique: true, Primary: true, Columns: []string{"id"}},
				{Name: "one", Unique: true, Columns: []string{"b", "a"}},
				{Name: "two", Columns: []string{"a"}},
			}, indexes)
		}
		table, err := dialect.ReadTable(t.Context(), db, "absent")
		require.NoError(t, err)
		assert.True(t, table.Missing)
		schemas, err := dialect.SchemasWithTable(t.Context(), db, "My Notes")
		require.NoError(t, err)
		assert.Equal(t, !dialect.SingleWriter, slices.Contains(schemas, d.Schema))

		if !dialect.UpsertMeetsAnyKey {
			dbtest.Exec(t, db, `CREATE UNIQUE INDEX "z where" ON `+name+" (b, lower(a)) WHERE b > 7")
			for _, name := range names {
				table, err := dialect.ReadTable(t.Context(), db, name)
				require.NoError(t, err)
				require.NoError(t, dialect.ReadIndexes(t.Context(), db, table))
				indexes := table.Indexes
				assert.Equal(t, []string{"b", ""}, indexes[3].Columns)
				assert.Equal(t, "b > 7", strings.NewReplacer("(", "", ")", "", "::numeric", "").Replace(indexes[3].Where))
			}
		}
	})
}

func TestSQLiteTellsWhichColumnsFoldCase(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteFiles(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		dbtest.Exec(t, db, "CREATE TABLE notes (id INTEGER PRIMARY KEY, a TEXT, b TEXT COLLATE NOCASE)")
		table, err := sqldialect.For(d.Dialect).ReadTable(t.Context(), db, "notes")
		require.NoError(t, err)
		assert.False(t, table.Column("id").FoldsCase || table.Column("a").FoldsCase)
		assert.True(t, table.Column("b").FoldsCase)
	})
}

func TestPostgresDomainsIncludedAndVirtualColumns(t *testing.T) {
	db, dialect := dbtest.Postgres.Create(t).Open(t), sqldialect.For(schema.Postgres)
	dbtest.Exec(t, db, "CREATE DOMAIN small AS integer NOT NULL", "CREATE DOMAIN smaller AS small",
		"CREATE DOMAIN code AS varchar(6)", "CREATE TABLE users (id smaller, email code, UNIQUE (email) INCLUDE (id))")
	dbtest.Exec(t, db, "CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'",
		"CREATE TRIGGER keep BEFORE INSERT ON users FOR EACH ROW EXECUTE FUNCTION keep()")
	hasVirtual := dbtest.Value[int](t, db, "SELECT current_setting('server_version_num')::int") >= 180000
	if hasVirtual {
		dbtest.Exec(t, db, "ALTER TABLE users ADD twice bigint GENERATED ALWAYS AS (2) VIRTUAL")
	}
	table, err := dialect.ReadTable(t.Context(), db, "users")
	require.NoError(t, err)
	assert.EqualValues(t, math.MaxInt32, table.Column("id").Limit)
	assert.True(t, table.Column("id").NotNull && table.MayHaveTriggers)
	assert.Equal(t, 6, table.Column("email").Length)
	assert.Equal(t, hasVirtual, table.Column("twice").Computed)
	require.NoError(t, dialect.ReadIndexes(t.Context(), db, table))
	assert.Equal(t, []string{"email"}, table.Indexes[0].Columns)
}

func TestRowSecurityCountsOnlyForARoleThatItBinds(t *testing.T) {
	d := dbtest.Postgres.Create(t)
	db, dialect := d.Open(t), sqldialect.For(schema.Postgres)
	db.SetMaxOpenConns(1)
	dbtest.Exec(t, db, "CREATE TABLE notes (id integer) PARTITION BY RANGE (id)",
		"CREATE TABLE rest PARTITION OF notes DEFAULT", "ALTER TABLE notes ENABLE ROW LEVEL SECURITY")
	read := func(role string) [2]bool {
		dbtest.Exec(t, db, "SET ROLE "+role)
		defer dbtest.Exec(t, db, "RESET ROLE")
		table, err := dialect.ReadTable(t.Context(), db, "notes")
		require.NoError(t, err)
		return [2]bool{table.RowSecurity, table.HasHeldRows}
	}
	dbtest.Exec(t, db, "GRANT USAGE ON SCHEMA "+d.Schema+" TO pg_monitor")
	assert.Equal(t, [2]bool{false, false}, read("NONE"))
	assert.Equal(t, [2]bool{true, false}, read("pg_monitor"))
	dbtest.Exec(t, db, "INSERT INTO notes VALUES (1)")
	assert.Equal(t, [2]bool{true, true}, read("pg_monitor"))
}

func TestASnapshotDoesNotSeeLaterCommits(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		db, dialect := d.Open(t), sqldialect.For(d.Dialect)
		if dialect.SingleWriter {
			dbtest.Exec(t, db, "PRAGMA journal_mode = WAL")
		}
		dbtest.Exec(t, db, "CREATE TABLE notes (n INTEGER)")
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
		require.NoError(t, dialect.ReadSnapshot(t.Context(), conn, func(tx sqldialect.Conn) error {
			for range 2 {
				count := -1
				require.NoError(t, sqldialect.ScanRow(t.Context(), tx, "SELECT COUNT(*) FROM notes", nil, &count))
				assert.Zero(t, count)
				dbtest.Exec(t, db, "INSERT INTO notes VALUES (1)")
			}
			return nil
		}))
	})
}
