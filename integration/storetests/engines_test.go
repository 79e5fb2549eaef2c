package storetests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// Logical replication copies rows, and no sequences.
func TestNewCountersAfterTheSequenceHasStartedAgain(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.Postgres, dbtest.PostgresPQ}, func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		store := newStore(t, d, db, leafdao.Config{})
		reserve(t, store, "order")
		dbtest.Exec(t, db, "INSERT INTO id_segment (business_type) SELECT n FROM generate_series(1, 5000) AS n",
			"ALTER TABLE id_segment ALTER id RESTART")
		for i := range 3 {
			assert.EqualValues(t, 1, reserve(t, store, fmt.Sprint("new", i)).First)
			assert.EqualValues(t, 1001, reserve(t, store, fmt.Sprint("new", i)).First)
		}
	})
}

func TestTheGuardTurnsOffWhenItsRightsAreRevoked(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		const rights = "SELECT, INSERT, UPDATE"
		admin := loadFormat1(t, d)
		var cfg leafdao.Config
		log := captureLog(&cfg)
		store := newStore(t, d, openAsAccount(t, d, map[string]string{"id_segment": rights, "id_worker": rights}), cfg)
		assert.EqualValues(t, 1001, reserve(t, store, "order").First)
		dbtest.Exec(t, admin, "REVOKE "+rights+" ON id_worker FROM "+d.Schema)
		assert.EqualValues(t, 2001, reserve(t, store, "order").First)
		log.await(t, "guard is off")
	})
}

func TestOneCallGetsPastConnectionsThatTheDriverRejects(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		const demote = "SET SESSION TRANSACTION READ ONLY"
		d.DSN += "&rejectReadOnly=true"
		db := d.Open(t)
		store := newStore(t, d, db, leafdao.Config{})
		reserve(t, store, "order")
		onEachConn(t, d, db, 30, demote)
		assert.EqualValues(t, 1001, reserve(t, store, "order").First)

		demoted := newStore(t, d, openWithHook(t, d, demote), leafdao.Config{})
		_, err := demoted.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
		assert.ErrorIs(t, err, core.ErrUnavailable, "where new connections are read-only too, it stops")
	})
}

// Vitess keeps SET TRANSACTION for the session. This is a stand-in for it.
func TestAReadLeavesNoIsolationBehind(t *testing.T) {
	t.Parallel()
	d, dialect := dbtest.MySQL.Create(t), sqldialect.For(schema.MySQL)
	db := openRewriting(t, d, func(query string, _ bool) string {
		return strings.Replace(query, "SET TRANSACTION", "SET SESSION TRANSACTION", 1)
	})
	db.SetMaxOpenConns(1)
	before := dbtest.Value[string](t, db, "SELECT @@transaction_isolation")
	conn, err := db.Conn(t.Context())
	require.NoError(t, err)
	require.NoError(t, dialect.ReadNewest(t.Context(), conn, func(sqldialect.Conn) error { return nil }))
	_ = conn.Close()
	assert.Equal(t, before, dbtest.Value[string](t, db, "SELECT @@transaction_isolation"))
}

// TiDB refuses shared locks with error 1235. This is a stand-in for it.
func TestTheLatestRowsAreReadWithoutSharedLocks(t *testing.T) {
	t.Parallel()
	d := dbtest.MySQL.Create(t)
	db := openRewriting(t, d, func(query string, _ bool) string {
		if strings.Contains(query, "SHARE") {
			return "SIGNAL SQLSTATE '42000' SET MYSQL_ERRNO = 1235"
		}
		return query
	})
	dbtest.Exec(t, db, "CREATE TABLE notes (n INTEGER)")
	tx := hold(t, db)
	require.NoError(t, tx.QueryRow("SELECT COUNT(*) FROM notes").Scan(new(int)))
	dbtest.Exec(t, db, "INSERT INTO notes VALUES (7)")
	var n int
	require.NoError(t, sqldialect.For(schema.MySQL).ReadLatest(func(latest func(string) string) error {
		query := latest("SELECT n FROM notes") + " UNION ALL " + latest("SELECT n FROM notes")
		if strings.Contains(query, "SHARE") {
			_, err := tx.Exec(query) // a SIGNAL cannot be prepared
			return err
		}
		return sqldialect.ScanRow(t.Context(), tx, query, nil, &n)
	}))
	assert.Equal(t, 7, n)
}

// ProxySQL answers one query about its version itself, and stops sharing a connection that has seen any other @.
// This is a stand-in for it.
func TestNoStatementBehindProxySQLHasAnAtSign(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		db := openRewriting(t, d, func(query string, _ bool) string {
			if query == "select @@version_comment limit 1" {
				return "SELECT '(ProxySQL)'"
			}
			assert.NotContains(t, query, "@")
			return query
		})
		reserve(t, newStore(t, d, d.Open(t), leafdao.Config{}), "order")
		store := newStore(t, d, db, leafdao.Config{})
		assert.EqualValues(t, 1001, reserve(t, store, "order").First, "it knows the primary by the same name")
		must(t)(newGenerator(t, store, core.Config{}).Snowflake().Next(t.Context()))
		_, err := sqldialect.For(d.Dialect).ReadTable(t.Context(), db, "id_segment")
		require.NoError(t, err)

		promote(t, db)
		assert.EqualValues(t, 102_001, reserve(t, newStore(t, d, db, leafdao.Config{}), "order").First)
	})
}
