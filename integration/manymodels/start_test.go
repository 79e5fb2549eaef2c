package manymodels

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/relay"
	"github.com/idgen/idgen/schema"
)

var orms = map[string]ORM{"GORM": GORM, "ent": Ent}

// run runs a process to its first rows, and ends it.
func run(t *testing.T, orm ORM, d dbtest.Database, models []any, rows ...any) {
	t.Helper()
	stop, err := orm(t.Context(), d, models, rows...)
	require.NoError(t, err)
	require.NoError(t, stop())
}

const mostTrips, mostConnections = 80, 3

// costOf counts the traffic of a start up to a row of the given kind.
func costOf(t *testing.T, wire *relay.Relay, orm ORM, d dbtest.Database, models []any, kind int) relay.Counts {
	t.Helper()
	var stop func() error
	var err error
	counts := wire.Count(func() { stop, err = orm(t.Context(), d, models, Models()[kind]) })
	require.NoError(t, err)
	require.NoError(t, stop())
	return counts
}

func TestWhatAStartCosts(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		require.NoError(t, Install(t.Context(), d, Models()))
		wire, through := relay.Before(t, d, 0)
		for name, orm := range orms {
			for kind := range Kinds {
				for _, models := range [][]any{Models()[kind : kind+1], Models()} {
					// On a busy machine, a lease's renewal or a driver's ping may fall into a start. They only ever add.
					counts := costOf(t, wire, orm, through, models, kind)
					for tries := 1; counts.Trips > mostTrips && tries < 3; tries++ {
						counts = costOf(t, wire, orm, through, models, kind)
					}
					start := fmt.Sprintf("%s, %d models, first a %T", name, len(models), Models()[kind])
					t.Logf("%s: %+v", start, counts)
					assert.LessOrEqual(t, counts.Trips, int64(mostTrips), start)
					assert.LessOrEqual(t, counts.Connections, int64(mostConnections), start)
				}
			}
		}
	})
}

func TestTheFirstRowsOfManyTablesShareTheirConnections(t *testing.T) {
	eachInstalled(t, func(t *testing.T, d dbtest.Database, _ *sql.DB) {
		wire, through := relay.Before(t, d, 0)
		counts := wire.Count(func() { run(t, GORM, through, ten(), ten()...) })
		assert.LessOrEqual(t, counts.Connections, int64(mostConnections))
	})
}

func ten() []any { return Models()[:2*Kinds] }

// eachInstalled runs test on each server, on an existing database for ten models.
func eachInstalled(t *testing.T, test func(t *testing.T, d dbtest.Database, db *sql.DB)) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		require.NoError(t, Install(t.Context(), d, ten()))
		test(t, d, d.Open(t))
	})
}

func TestPrepareReservesNothingFromACounterThatExists(t *testing.T) {
	eachInstalled(t, func(t *testing.T, d dbtest.Database, db *sql.DB) {
		dbtest.Exec(t, db, "INSERT INTO receipts_00 (id) VALUES (70000)") // this counter is even behind its table
		const reserved = "SELECT SUM(max_id) FROM id_segment"
		before := dbtest.Value[int64](t, db, reserved)
		for _, orm := range orms {
			run(t, orm, d, ten())
		}
		assert.Equal(t, before, dbtest.Value[int64](t, db, reserved))
	})
}

func TestAfterPrepareACounterIsAboveAllTablesOfItsBiz(t *testing.T) {
	for name, ids := range map[string]string{"an import": "(80000)", "and a stray": "(80000), (9223372036854775807)"} {
		t.Run(name, func(t *testing.T) {
			eachInstalled(t, func(t *testing.T, d dbtest.Database, db *sql.DB) {
				dbtest.Exec(t, db, "INSERT INTO coupons_01 (id) VALUES "+ids)
				row := &coupon[[0]bool, [0]bool]{}
				run(t, GORM, d, ten(), row)
				assert.EqualValues(t, 80001, row.ID)
			})
		})
	}
}

// refusal returns the error of a start that has to fail.
func refusal(t *testing.T, orm ORM, d dbtest.Database) string {
	t.Helper()
	stop, err := orm(t.Context(), d, ten())
	require.NoError(t, stop())
	require.Error(t, err)
	return err.Error()
}

func TestEachFaultIsFoundInItsOwnTable(t *testing.T) {
	eachInstalled(t, func(t *testing.T, d dbtest.Database, db *sql.DB) {
		dbtest.Exec(t, db, "INSERT INTO orders_01 (id) VALUES (8123456789123456789)",
			"INSERT INTO tickets_00 (id, tenant, number) VALUES ('tic_99', 1, 1)",
			"DROP TABLE receipts_01", "CREATE TABLE receipts_01 (id BIGINT PRIMARY KEY, number BIGINT)")
		faults := refusal(t, Ent, d) // GORM's model declares the index that receipts_01 lacks
		assert.Regexp(t, `^.*tickets_00.*width=1.*\n.*orders_01.*Core.Layout.*\n.*receipts_01.*no unique index.*$`, faults)
	})
}

func TestPrepareReportsAChangedScrambleKey(t *testing.T) {
	eachInstalled(t, func(t *testing.T, d dbtest.Database, db *sql.DB) {
		dbtest.Exec(t, db, "UPDATE id_key SET digits = 9 WHERE biz = 'coupons_01'")
		assert.Contains(t, refusal(t, GORM, d), `"coupons_01" was first used with scramble=9`)
	})
}

// MySQL shows an account nothing of a table that it has no right to, and an INSERT right is none to read the rows.
func TestATableThatMayNotBeReadHidesNoFaultOfAnother(t *testing.T) {
	eachInstalled(t, func(t *testing.T, d dbtest.Database, db *sql.DB) {
		if d.Dialect != schema.MySQL {
			return
		}
		account := d.Schema
		dbtest.Exec(t, db, "CREATE USER "+account, "GRANT INSERT ON orders_00 TO "+account,
			"INSERT INTO orders_01 (id) VALUES (8123456789123456789)", "DELETE FROM coupons_00",
			"ALTER TABLE coupons_00 MODIFY code SMALLINT")
		t.Cleanup(func() { dbtest.Exec(t, db, "DROP USER "+account) })
		for _, table := range []string{"id_gapless", "orders_01", "coupons_00", "tickets_00", "tickets_01"} {
			dbtest.Exec(t, db, "GRANT ALL ON "+table+" TO "+account)
		}
		d.DSN = account + d.DSN[strings.LastIndex(d.DSN, "@"):]
		assert.Regexp(t, `(?s)coupons_00.*orders_01.*Core.Layout`, refusal(t, GORM, d))
	})
}

func withPlugin(t *testing.T, d dbtest.Database) (*gorm.DB, *gormplugin.Plugin) {
	t.Helper()
	db, err := openGORM(d, d.Open(t))
	require.NoError(t, err)
	ids := gormplugin.New(gormplugin.Config{Core: patient})
	require.NoError(t, db.Use(ids))
	t.Cleanup(func() { require.NoError(t, ids.Close()) })
	return db, ids
}

func TestAMigrationAndAnImportMayFollowPrepare(t *testing.T) {
	eachInstalled(t, func(t *testing.T, d dbtest.Database, pool *sql.DB) {
		db, ids := withPlugin(t, d)
		require.NoError(t, ids.Prepare(t.Context(), ten()...))

		dbtest.Exec(t, pool, "INSERT INTO receipts_00 (id) VALUES (1001), (70000)",
			"DROP TABLE receipts_01", "CREATE TABLE receipts_01 (id BIGINT PRIMARY KEY, number BIGINT)")
		row := &receipt[[0]bool, [0]bool]{}
		require.NoError(t, db.Create(row).Error)
		assert.EqualValues(t, 70001, row.ID)
		assert.ErrorContains(t, db.Create(&receipt[[0]bool, [1]bool]{}).Error, "no unique index")
	})
}
