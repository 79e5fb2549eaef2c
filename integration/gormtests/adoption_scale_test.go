package gormtests

import (
	"database/sql"
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

func TestColdStartOfManyTransactionsOnACompositeKey(t *testing.T) {
	type Line struct {
		Tenant int64 `gorm:"primaryKey;autoIncrement:false"`
		ID     int64 `gorm:"primaryKey;autoIncrement:false" idgen:"segment,unindexed"`
	}
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Line{}}, func(t *testing.T, a *app) {
		ok(t, a.Exec("INSERT INTO ? VALUES (1, 70000), (2, 5)", gorm.Expr(a.Statement.Quote("lines"))))
		a.pool.SetMaxOpenConns(4)
		var wg sync.WaitGroup
		for range 40 {
			wg.Go(func() {
				line := &Line{Tenant: 2}
				assert.NoError(t, a.Transaction(func(tx *gorm.DB) error { return tx.Create(line).Error }))
				assert.Greater(t, line.ID, int64(70000))
			})
		}
		wg.Wait()
		assert.Empty(t, a.sent.containing("MAX("), "the scan runs on the pool, apart from the callers' transactions")
	})
}

func TestManyTablesAndPeersBurnNoIDs(t *testing.T) {
	const tables, processes = 8, 4
	onEngines(t, dbtest.Shared(), gormplugin.Config{}, nil, func(t *testing.T, a *app) {
		for table := range tables {
			require.NoError(t, a.Table(fmt.Sprint("roles_", table)).AutoMigrate(&Role{}))
		}
		var fleet []*app
		for range processes {
			fleet = append(fleet, newApp(t, a.database, &options{}))
		}
		for table := range tables {
			for i := range fleet {
				ok(t, fleet[(i+table)%processes].Table(fmt.Sprint("roles_", table)).Create(&Role{}))
			}
		}
		withoutAdoption := int64(processes * 1000)
		assert.LessOrEqual(t, a.value(t, "SELECT max_id FROM id_segment"), 3*withoutAdoption)
	})
}

func TestASentinelRowDoesNotRuinTheCounter(t *testing.T) {
	onEngines(t, dbtest.Shared(), gormplugin.Config{}, []any{&Role{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Role{}))
		ok(t, a.Create(&Role{ID: 1 << 60})) // as from a request's body
		ok(t, a.Exec("INSERT INTO roles (id) VALUES (?)", int64(math.MaxInt64)))
		for _, process := range []*app{a, newApp(t, a.database, &options{})} {
			role := &Role{}
			ok(t, process.Create(role))
			assert.Less(t, role.ID, int64(1_000_000))
			assert.NotEmpty(t, process.logged.containing("far above its counter"))
		}
	})
}

func TestAMissingTableIsNoPassingFault(t *testing.T) {
	once(t, nil, func(t *testing.T, a *app) {
		err := a.Create(&Role{}).Error
		require.ErrorContains(t, err, "roles")
		assert.NotErrorIs(t, err, core.ErrUnavailable)
		require.NoError(t, a.AutoMigrate(&Role{}))
		ok(t, a.Create(&Role{}))
	})
}

// Visit has no table of its own.
type Visit struct {
	ID int64 `idgen:"segment"`
}

func (*Visit) BeforeCreate(tx *gorm.DB) error {
	tx.Statement.Table = "roles"
	return nil
}

func TestATableThatAHookPicksIsAdopted(t *testing.T) {
	once(t, []any{&Role{}}, func(t *testing.T, a *app) {
		dbtest.Exec(t, a.pool, "INSERT INTO roles (id) VALUES (1), (41)")
		visit := &Visit{}
		ok(t, a.Create(visit))
		assert.EqualValues(t, 42, visit.ID)
	})
}

func TestAdoptionInSerializableTransactions(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Role{}}, func(t *testing.T, a *app) {
		var wg sync.WaitGroup
		for range 3 {
			process := newApp(t, a.database, &options{})
			for range 4 {
				wg.Go(func() {
					create := func(tx *gorm.DB) error { return tx.Create(&Role{}).Error }
					assert.NoError(t, process.Transaction(create, &sql.TxOptions{Isolation: sql.LevelSerializable}))
				})
			}
		}
		wg.Wait()
		assert.EqualValues(t, 12, a.value(t, "SELECT COUNT(*) FROM roles"))
	})
}

func TestRowsThatRowLevelSecurityHides(t *testing.T) {
	t.Parallel()
	a := newApp(t, dbtest.Postgres.Create(t), &options{}, &Team{}, &Member{})
	role := a.database.Schema + "_role"
	dbtest.Exec(t, a.pool, "CREATE ROLE "+role, "GRANT USAGE ON SCHEMA "+a.database.Schema+" TO "+role,
		"GRANT ALL ON members, teams, team_guests TO "+role, "ALTER TABLE members ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY own ON members USING (note <> 'intact')")
	t.Cleanup(func() { dbtest.Exec(t, a.pool, "DROP OWNED BY "+role, "DROP ROLE "+role) })
	restricted := func(work func(tx *gorm.DB) error) error {
		return a.Transaction(func(tx *gorm.DB) error {
			ok(t, tx.Exec("SET LOCAL ROLE "+role))
			return work(tx)
		})
	}

	a.insertUnseen(t, 1, 50)
	create := func(tx *gorm.DB) error { return tx.Create(&Member{Name: "first"}).Error }
	assert.Regexp(t, "Member.ID: .*row-level security.*start", restricted(create))
	require.NoError(t, a.ids.Register(&Member{}, "ID", "segment,start=100"))
	require.NoError(t, restricted(create))

	for way, upsert := range memberUpserts(a.database) {
		var in intruder
		member := &Member{Name: way, Before: func(_ *gorm.DB, m *Member) error { return in.takeID(a.DB, m) }}
		err := restricted(func(tx *gorm.DB) error { return upsert(tx, []*Member{{Name: way + " new"}, member}) })
		if way != "nothing" { // which cannot tell this row from one that an undeclared index has met
			assert.Error(t, err, way)
		}
		assert.Zero(t, member.ID, way)
		in.isIntact(t, a)
	}
}
