package gormtests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/callbacks"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

type Member struct {
	ID     int64  `idgen:"segment"`
	Name   string `gorm:"size:64;uniqueIndex"`
	Note   string
	TeamID *int64
	// Before runs after the id is drawn, just ahead of the INSERT.
	Before func(tx *gorm.DB, m *Member) error `gorm:"-"`
}

func (m *Member) BeforeCreate(tx *gorm.DB) error {
	if m.Before == nil {
		return nil
	}
	if err := gormplugin.FillNow(tx); err != nil {
		return err
	}
	return m.Before(tx, m)
}

type Team struct {
	ID      int64 `idgen:"segment"`
	Members []*Member
	Guests  []*Member `gorm:"many2many:team_guests"`
	LeadID  *int64
	Lead    *Member `gorm:"foreignKey:LeadID;references:ID;constraint:-;belongsTo"`
}

// intruder is a row that raw SQL inserts under a member's id, after that id is drawn.
type intruder struct {
	id   int64
	name string
}

func (in *intruder) takeID(tx *gorm.DB, m *Member) error {
	in.id, in.name, m.Before = m.ID, "intruder of "+m.Name, nil
	return tx.Exec("INSERT INTO members (id, name, note) VALUES (?, ?, 'intact')", in.id, in.name).Error
}

func (in *intruder) isIntact(t *testing.T, a *app) {
	t.Helper()
	require.NotZero(t, in.id)
	assert.Equal(
		t,
		[]int64{in.id},
		dbtest.Column[int64](
			t,
			a.pool,
			"SELECT id FROM members WHERE note = 'intact' AND team_id IS NULL AND name = '"+in.name+"'",
		),
	)
	assert.Zero(t, a.value(t, fmt.Sprint("SELECT COUNT(*) FROM team_guests WHERE member_id = ", in.id)))
	assert.Zero(t, a.value(t, fmt.Sprint("SELECT COUNT(*) FROM teams WHERE lead_id = ", in.id)))
}

// memberUpserts are all the ways in which GORM sends members as an upsert.
func memberUpserts(d dbtest.Database) map[string]func(db *gorm.DB, members []*Member) error {
	byID, note := []clause.Column{{Name: "id"}}, clause.AssignmentColumns([]string{"note"})
	never := clause.Where{Exprs: []clause.Expression{gorm.Expr("members.note = 'never'")}}
	clauses := map[string]clause.Expression{
		"update by id":     clause.OnConflict{Columns: byID, DoUpdates: note},
		"update by name":   clause.OnConflict{Columns: byName, DoUpdates: note},
		"update some":      clause.OnConflict{Columns: byID, DoUpdates: note, Where: never},
		"nothing":          clause.OnConflict{DoNothing: true},
		"nothing by id":    clause.OnConflict{Columns: byID, DoNothing: true},
		"nothing by name":  clause.OnConflict{Columns: byName, DoNothing: true},
		"update all, name": clause.OnConflict{Columns: byName, UpdateAll: true},
	}
	switch d.Dialect {
	case schema.MySQL:
		clauses["ignore"] = clause.Insert{Modifier: "IGNORE"}
	case schema.Postgres:
		clauses["constraint"] = clause.OnConflict{OnConstraint: "members_pkey", DoUpdates: note}
	case schema.SQLite:
		clauses["ignore"], clauses["replace"] = clause.Insert{Modifier: "OR IGNORE"}, clause.Insert{Modifier: "or replace"}
		clauses["update by any key"] = clause.OnConflict{DoUpdates: note}
	}
	ways := map[string]func(*gorm.DB, []*Member) error{
		"Save":         func(db *gorm.DB, m []*Member) error { return db.Save(m).Error },
		"has many":     func(db *gorm.DB, m []*Member) error { return db.Create(&Team{Members: m}).Error },
		"many to many": func(db *gorm.DB, m []*Member) error { return db.Create(&Team{Guests: m}).Error },
		"full save": func(db *gorm.DB, m []*Member) error {
			return db.Session(&gorm.Session{FullSaveAssociations: true}).Create(&Team{Guests: m}).Error
		},
		"belongs to": func(db *gorm.DB, m []*Member) error {
			teams := make([]Team, len(m))
			for i := range m {
				teams[i].Lead = m[i]
			}
			return db.Create(teams).Error
		},
	}
	for name, upsert := range clauses {
		ways[name] = func(db *gorm.DB, m []*Member) error { return db.Clauses(upsert).Create(m).Error }
	}
	return ways
}

func TestNoUpsertTakesARowThatHoldsADrawnID(t *testing.T) {
	each(t, []any{&Team{}, &Member{}}, func(t *testing.T, a *app) {
		db := a.Session(&gorm.Session{SkipDefaultTransaction: true}) // a rollback would hide the damage
		for way, upsert := range memberUpserts(a.database) {
			for _, mixed := range []bool{false, true} {
				t.Run(fmt.Sprint(way, ", mixed ", mixed), func(t *testing.T) {
					var in intruder
					name := fmt.Sprint(way, mixed)
					members := []*Member{{Name: name, Before: in.takeID}}
					if mixed {
						old := &Member{Name: name + " old"}
						ok(t, a.Create(old))
						members = []*Member{old, members[0], {Name: name + " new"}}
					}
					require.Error(t, upsert(db, members))
					in.isIntact(t, a)

					require.NoError(t, upsert(db, members), "the same structs, again")
					in.isIntact(t, a)
					for _, m := range members {
						assert.Equal(t, m.ID, a.value(t, "SELECT id FROM members WHERE name = '"+m.Name+"'"))
					}
				})
			}
		}
	})
}

// The row is not inserted, since its name is stored; that its drawn id is in the table must not mislead.
func TestUpsertMeetsOneRowWhileAnotherHoldsItsID(t *testing.T) {
	each(t, []any{&Team{}, &Member{}}, func(t *testing.T, a *app) {
		db := a.Session(&gorm.Session{SkipDefaultTransaction: true})
		for way, upsert := range memberUpserts(a.database) {
			var in intruder
			old, again := &Member{Name: way}, &Member{Name: way, Before: in.takeID}
			ok(t, a.Create(old))
			if err := upsert(db, []*Member{{Name: way + " new"}, again}); err == nil {
				assert.Equal(t, old.ID, again.ID, way)
			}
			assert.NotEqual(t, in.id, again.ID, way)
			in.isIntact(t, a)
		}
	})
}

func TestUpsertSparesARowNewerThanItsSnapshot(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{}, &Team{}, &Member{})
		for way, upsert := range memberUpserts(d) {
			var in intruder
			old := &Member{Name: way + " old"}
			ok(t, a.Create(old))
			tx := a.Begin()
			ok(t, tx.Find(&[]Member{}))
			elsewhere := func(_ *gorm.DB, m *Member) error { return in.takeID(a.DB, m) }
			assert.Error(t, upsert(tx, []*Member{old, {Name: way, Before: elsewhere}}), way)
			tx.Commit() // PostgreSQL refuses, after most of these errors
			in.isIntact(t, a)
		}
	})
}

func TestUpsertSparesARowThatHoldsADrawnNumber(t *testing.T) {
	type Coupon struct {
		ID   int64
		Code string `idgen:"segment,prefix=C" gorm:"size:20;uniqueIndex"`
		Note string
	}
	once(t, []any{&Coupon{}}, func(t *testing.T, a *app) {
		byCode := []clause.Column{{Name: "code"}}
		for _, upsert := range []clause.OnConflict{{Columns: byCode, UpdateAll: true}, {DoNothing: true}} {
			old := &Coupon{}
			ok(t, a.Create(old))
			var number int
			_, err := fmt.Sscanf(old.Code, "C%d", &number)
			require.NoError(t, err)
			next := fmt.Sprint("C", number+1)
			ok(t, a.Exec("INSERT INTO coupons (code, note) VALUES (?, 'intact')", next))

			rows := []map[string]any{{"code": old.Code, "note": "changed"}, {"note": "new"}}
			require.Error(
				t,
				a.Session(&gorm.Session{SkipDefaultTransaction: true}).Model(&Coupon{}).Clauses(upsert).Create(rows).Error,
			)
			assert.Equal(t, "intact", dbtest.Value[string](t, a.pool, "SELECT note FROM coupons WHERE code = '"+next+"'"))
			assert.NotContains(t, rows[1], "code")
		}
	})
}

// replaceInto is how applications get MySQL's REPLACE out of GORM.
type replaceInto struct{}

func (replaceInto) ModifyStatement(stmt *gorm.Statement) {
	stmt.Clauses["INSERT"] = clause.Clause{Name: "REPLACE", Expression: clause.Insert{}}
}

func (replaceInto) Build(clause.Builder) {}

func TestReplaceIsRefusedForDrawnIDsOnMySQL(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{}, &Customer{})
		assert.ErrorIs(t, a.Clauses(replaceInto{}).Create(&Customer{}).Error, core.ErrUnsupported)
		ok(t, a.Clauses(replaceInto{}).Create(&Customer{ID: 7}))
		assert.EqualValues(t, 7, a.value(t, "SELECT id FROM customers"))
	})
}

func TestIgnoreStillCountsInsertedRows(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{}, &Label{})
		ok(t, a.Create(&Label{Name: "old"}))
		res := a.Clauses(clause.Insert{Modifier: "IGNORE"}).Create([]Label{{Name: "old"}, {Name: "new"}})
		ok(t, res)
		assert.EqualValues(t, 1, res.RowsAffected)
	})
}

func TestAnUpsertsOwnOverflowIsNotTakenForTheGuard(t *testing.T) {
	type Stock struct {
		ID    int64  `idgen:"segment"`
		Name  string `gorm:"size:64;unique"`
		Count uint64
	}
	onEngines(
		t,
		[]dbtest.Engine{dbtest.MySQL, dbtest.MariaDB},
		gormplugin.Config{},
		[]any{&Stock{}},
		func(t *testing.T, a *app) {
			ok(t, a.Create(&Stock{Name: "a"}))
			takeOne := clause.OnConflict{DoUpdates: clause.Assignments(map[string]any{"count": gorm.Expr("count - 1")})}
			assert.ErrorContains(t, a.Clauses(takeOne).Create(&Stock{Name: "a"}).Error, "out of range")
		},
	)
}

// Without RETURNING, only a look before the INSERT can tell.
func TestUpsertSparesARowWhereThereIsNoReturning(t *testing.T) {
	t.Parallel()
	d := dbtest.SQLite.Create(t)
	a := newApp(t, d, &options{}, &Team{}, &Member{})
	// This is how GORM sets itself up for a SQLite before 3.35.
	db := connect(t, d, d.Open(t), &gorm.Config{SkipDefaultTransaction: true})
	require.NoError(
		t,
		db.Callback().Create().Replace("gorm:create", callbacks.Create(&callbacks.Config{LastInsertIDReversed: true})),
	)
	db.Callback().Create().Clauses = []string{"INSERT", "VALUES", "ON CONFLICT"}
	ids := gormplugin.New(gormplugin.Config{})
	require.NoError(t, db.Use(ids))
	defer func() { assert.NoError(t, ids.Close()) }()
	for way, upsert := range memberUpserts(d) {
		var in intruder
		old, again := &Member{Name: way}, &Member{Name: way}
		ok(t, db.Create(old))
		require.Error(t, upsert(db, []*Member{old, {Name: way + " new", Before: in.takeID}}), way)
		in.isIntact(t, a)
		if upsert(db, []*Member{again}) == nil {
			assert.Equal(t, a.value(t, "SELECT id FROM members WHERE name = '"+way+"'"), again.ID, way)
		}
	}
}
