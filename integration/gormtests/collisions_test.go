package gormtests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

// insertUnseen adds members with the ids from first to last, by raw SQL.
func (a *app) insertUnseen(t *testing.T, first, last int64) {
	t.Helper()
	query := "INSERT INTO members (id, name, note) VALUES "
	for id := first; id <= last; id++ {
		query += fmt.Sprintf("(%d, 'unseen %[1]d', 'intact'),", id)
	}
	dbtest.Exec(t, a.pool, query[:len(query)-1])
}

func TestAtMostOneCreateFailsForUnseenRows(t *testing.T) {
	once(t, []any{&Team{}, &Member{}}, func(t *testing.T, a *app) {
		ways := memberUpserts(a.database)
		ways["Create"] = func(db *gorm.DB, m []*Member) error { return db.Create(m).Error }
		ways["in a transaction"] = func(db *gorm.DB, m []*Member) error {
			return db.Transaction(func(tx *gorm.DB) error { return tx.Create(m).Error })
		}
		for way, create := range ways {
			first := &Member{Name: way}
			ok(t, a.Create(first))
			a.insertUnseen(t, first.ID+1, first.ID+50)
			failures := 0
			for i := range 3 {
				if err := create(a.DB, []*Member{{Name: fmt.Sprint(way, i)}}); err != nil {
					assert.ErrorIs(t, err, core.ErrIDTaken, way)
					assert.ErrorIs(t, err, gorm.ErrDuplicatedKey, way)
					failures++
				}
			}
			assert.LessOrEqual(t, failures, 1, way)
			assert.EqualValues(
				t,
				4-failures,
				a.value(t, fmt.Sprint("SELECT COUNT(*) FROM members WHERE note = '' AND id >= ", first.ID)),
				way,
			)
		}
		assert.EqualValues(
			t,
			50*len(ways),
			a.value(t, "SELECT COUNT(*) FROM members WHERE note = 'intact' AND team_id IS NULL"),
		)
		assert.Positive(t, a.ids.Generator().Stats().Collisions)
		assert.NotEmpty(t, a.logged.containing("raw SQL"))
	})
}

func TestAnOrdinaryDuplicateDropsNoIDs(t *testing.T) {
	t.Parallel()
	for _, translate := range []bool{false, true} {
		t.Run(fmt.Sprint("TranslateError ", translate), func(t *testing.T) {
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				a := newApp(t, d, &options{gorm: gorm.Config{TranslateError: translate}}, &Team{}, &Member{})
				ok(t, a.Create(&Member{Name: "a"}))
				require.Error(t, a.Create(&Member{Name: "a"}).Error)
				next := &Member{Name: "b"}
				ok(t, a.Create(next))
				assert.EqualValues(t, 3, next.ID)
				assert.Zero(t, a.ids.Generator().Stats().Collisions)
			})
		})
	}
}

// The two models stand for one whose TableName has the month in it, in processes that started in different months.
type (
	MayLog struct {
		ID int64 `idgen:"segment"`
	}
	JuneLog struct {
		ID int64 `idgen:"segment"`
	}
)

func TestTwoCountersForOneTable(t *testing.T) {
	onEngines(t, dbtest.Shared(), gormplugin.Config{}, []any{&JuneLog{}}, func(t *testing.T, june *app) {
		may := newApp(t, june.database, &options{})
		failures := 0
		for range 30 {
			for _, db := range []*gorm.DB{june.Create(&JuneLog{}), may.Table("june_logs").Create(&MayLog{})} {
				if db.Error != nil {
					failures++
				}
			}
		}
		assert.LessOrEqual(t, failures, 2)
		assert.NotEmpty(t, append(may.logged.containing("naming the biz"), june.logged.containing("naming the biz")...))
	})
}

type QualifiedRole Role

func (QualifiedRole) TableName() string { return "main.roles" }

func TestATableWithAndWithoutItsSchemaIsWarnedOf(t *testing.T) {
	onEngines(t, []dbtest.Engine{dbtest.SQLite}, gormplugin.Config{}, []any{&Role{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Role{}))
		assert.Empty(t, a.logged.containing("the same biz"))
		ok(t, a.Create(&QualifiedRole{}))
		assert.Len(t, a.logged.containing("the same biz"), 1)
	})
}

func TestRoundTripsOnceWarm(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Team{}, &Member{}}, func(t *testing.T, a *app) {
		old := &Member{Name: "old"}
		ok(t, a.Create(&Team{Members: []*Member{old}, Guests: []*Member{{Name: "guest"}}, Lead: &Member{Name: "lead"}}))
		ok(t, a.Create(&Member{Name: "is checked for triggers"}))
		assert.Len(t, a.sent.during(func() { ok(t, a.Create(&Member{Name: "plain"})) }), 1)
		assert.Len(t, a.sent.during(func() {
			require.NoError(
				t,
				a.Transaction(func(tx *gorm.DB) error { return tx.Create(&Member{Name: "in a transaction"}).Error }),
			)
		}), 1)
		for way, upsert := range memberUpserts(a.database) {
			reads := func(members ...*Member) int {
				return len(notInserts(a.sent.during(func() { require.NoError(t, upsert(a.DB, members), way) })))
			}
			if a.database.Engine != dbtest.MySQL { // RETURNING reports every row that is written
				assert.Zero(t, reads(&Member{Name: way + " alone"}), way)
				assert.LessOrEqual(t, reads(old, &Member{Name: way}), 1, way)
				continue
			}
			// One read finds the inserted rows, and one the others.
			assert.Equal(t, 1, reads(&Member{Name: way + " alone"}), way)
			assert.Equal(t, 2, reads(old, &Member{Name: way}), way)
		}
	})
}

func TestABypassedInsertStep(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		pool := d.Open(t)
		db, ids := connect(t, d, pool, &gorm.Config{SkipDefaultTransaction: true}), gormplugin.New(gormplugin.Config{})
		require.NoError(t, db.AutoMigrate(&Label{}))
		gormsOwn, gormsUpdate := db.Callback().Create().Get("gorm:create"), db.Callback().Update().Get("gorm:update")
		require.NoError(t, db.Use(ids))
		defer func() { assert.NoError(t, ids.Close()) }()
		require.NoError(t, db.Callback().Create().Replace("gorm:create", gormsOwn))

		require.NoError(t, db.Callback().Update().Replace("gorm:update", gormsUpdate))
		assert.ErrorContains(t, db.Save(&Label{ID: 1}).Error, "gorm:update")
		upserted, selected := &Label{Name: "a"}, &Label{Name: "b"}
		for _, refused := range []*gorm.DB{
			db.Clauses(clause.OnConflict{DoNothing: true}).Create(upserted),
			db.Create(&Label{Name: "plain"}),
			db.Select("Name").Create(selected),
			db.Model(&Label{}).Create([]map[string]any{{"name": "c"}}),
		} {
			assert.ErrorIs(t, refused.Error, core.ErrUnsupported)
			assert.ErrorContains(t, refused.Error, "gorm:create")
		}
		assert.Zero(t, upserted.ID)
		assert.Zero(t, selected.ID)
		assert.Empty(t, dbtest.Column[int64](t, pool, "SELECT id FROM labels"))

		require.NoError(t, db.Callback().Create().Replace("gorm:create", func(*gorm.DB) {})) // one that builds its own SQL
		assert.ErrorIs(t, db.Clauses(clause.OnConflict{DoNothing: true}).Create(upserted).Error, core.ErrUnsupported)
		assert.Zero(t, upserted.ID)
	})
}

func TestTenantsTablesOfTheSameName(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Role{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Role{}))
		enter, leave := "USE %s", "USE "+a.database.Schema
		if a.database.Dialect == schema.Postgres {
			enter, leave = "SET LOCAL search_path TO %s", "SELECT 1"
		}
		newTenant := func(first int64) dbtest.Database {
			d := a.database.Create(t)
			tenant := connect(t, d, d.Open(t), &gorm.Config{})
			require.NoError(t, tenant.AutoMigrate(&Role{}))
			ok(t, tenant.Create(&[]Role{{ID: first}, {ID: first + 1}, {ID: first + 2}, {ID: first + 5000}}))
			return d
		}
		createIn := func(enter string) (*Role, error) {
			role := &Role{}
			return role, a.Transaction(func(tx *gorm.DB) error {
				defer tx.Session(&gorm.Session{}).Exec(leave)
				ok(t, tx.Exec(enter))
				return tx.Save([]*Role{role}).Error
			})
		}

		seen := fmt.Sprintf(enter, newTenant(2).Schema)
		role, err := createIn(seen)
		require.NoError(t, err)
		assert.Greater(t, role.ID, int64(5002))
		assert.Len(t, a.sent.during(func() { role, err = createIn(seen) }), 3, "the switch, the INSERT and the way back")
		require.NoError(t, err)

		unseen := "/* a form that the plugin does not know */ " + fmt.Sprintf(enter, newTenant(role.ID+1).Schema)
		_, err = createIn(unseen)
		require.Error(t, err)
		for range 3 {
			_, err = createIn(unseen)
			require.NoError(t, err)
		}
	})
}
