package gormtests

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

// User has the common hook that takes an empty key to mean a new row.
type User struct {
	ID       int64  `idgen:"segment,start=5000"`
	Number   string `idgen:"segment,biz=user_no,prefix=U" gorm:"size:32;uniqueIndex"`
	Name     string
	Password string
	BossID   *int64
	Boss     *User
	Staff    []*User `gorm:"foreignKey:BossID"`
	Friends  []*User `gorm:"many2many:friends"`
	// Before runs in BeforeCreate.
	Before func(tx *gorm.DB, u *User) error `gorm:"-"`
}

func (u *User) BeforeSave(*gorm.DB) error {
	if u.ID == 0 && u.Number == "" {
		u.Password = "hashed"
	}
	return nil
}

func (u *User) BeforeCreate(tx *gorm.DB) error {
	if u.Before == nil {
		return nil
	}
	return u.Before(tx, u)
}

func TestHooksSeeAnEmptyID(t *testing.T) {
	inEveryMode(t, []any{&User{}}, func(t *testing.T, a *app) {
		var all []*User
		user := func() *User {
			all = append(all, &User{Name: fmt.Sprint(len(all)), Password: "plain"})
			return all[len(all)-1]
		}
		family := func() *User {
			u := user()
			u.Boss, u.Staff, u.Friends = user(), []*User{user(), user()}, []*User{user()}
			return u
		}
		ok(t, a.Create(family()))
		ok(t, a.Save(family()))
		ok(t, a.Save([]*User{family(), family()}))
		ok(t, a.CreateInBatches([]*User{family(), family()}, 1))
		ok(t, a.Clauses(clause.OnConflict{DoNothing: true}).Create(user()))
		require.NoError(t, a.Model(all[0]).Association("Staff").Append(user()))

		assert.Equal(t, []string{"hashed"}, a.texts(t, "SELECT DISTINCT password FROM users"))
		for _, u := range all {
			a.stored(t, "users", u.Name, u.ID)
		}
		assert.EqualValues(t, firstID+len(all)-1, a.value(t, "SELECT MAX(id) FROM users"), "no id was drawn in vain")
	})
}

func TestFillNow(t *testing.T) {
	once(t, []any{&User{}}, func(t *testing.T, a *app) {
		named := func(tx *gorm.DB, u *User) error {
			err := errors.Join(gormplugin.FillNow(tx), gormplugin.FillNow(tx.WithContext(t.Context())))
			u.Name = fmt.Sprint(u.ID, " ", u.Number)
			return err
		}
		users := []*User{{Before: named}, {Before: named, Staff: []*User{{Before: named}}}, {Before: named, ID: firstID}}
		ok(t, a.Create(users))
		assert.Equal(t, []int64{firstID}, a.integers(t, "SELECT id FROM users WHERE password = ''"),
			"one row's call fills no other row")

		chosen := &User{ID: 1 << 50, Before: named}
		ok(t, a.Select("Name").Create(chosen))
		assert.Less(t, chosen.ID, int64(2*firstID))
		for _, u := range append(users, chosen, users[1].Staff[0]) {
			a.stored(t, "users", fmt.Sprint(u.ID, " ", u.Number), u.ID)
		}

		rejected := []*User{{Before: named}, {Before: func(*gorm.DB, *User) error { return errRejected }}}
		require.ErrorIs(t, a.Create(rejected).Error, errRejected)
		assert.Zero(t, rejected[0].ID)

		// The first row's hook has used its id, so that must not be replaced in silence.
		first := &User{Before: named}
		thief := &User{Before: func(_ *gorm.DB, u *User) error { u.ID = first.ID; return nil }}
		require.ErrorIs(t, a.Create([]*User{first, thief}).Error, core.ErrIDTaken)

		ok(t, a.Session(&gorm.Session{DryRun: true}).Create(&User{Before: named}))
		assert.NoError(t, gormplugin.FillNow(a.DB))
		assert.ErrorIs(t, gormplugin.FillNow(nil), core.ErrInvalidConfig)
		assert.ErrorIs(t, gormplugin.FillNow(connect(t, a.database, a.pool, &gorm.Config{})), core.ErrInvalidConfig)
	})
}

type Sharded struct {
	ID    int64 `idgen:"snowflake,shard=Owner%4"`
	Owner int64
}

func (*Sharded) BeforeCreate(tx *gorm.DB) error { return gormplugin.FillNow(tx) }

func TestFillNowRefusesAKeyThatReadsItsRow(t *testing.T) {
	onEngines(t, []dbtest.Engine{dbtest.SQLite}, gormplugin.Config{}, []any{&Sharded{}}, func(t *testing.T, a *app) {
		assert.Regexp(t, "Sharded.ID: .*AfterCreate", a.Create(&Sharded{}).Error)
	})
}

func TestAnIDThatAHookSetsOrEmpties(t *testing.T) {
	once(t, []any{&User{}}, func(t *testing.T, a *app) {
		setTo := func(id int64) func(*gorm.DB, *User) error {
			return func(_ *gorm.DB, u *User) error { u.ID = id; return nil }
		}
		users := []*User{{Name: "drawn"}, {Name: "set", Before: setTo(firstID)}}
		ok(t, a.Create(users))
		a.stored(t, "users", "set", firstID)
		a.stored(t, "users", "drawn", users[0].ID)

		// Neither an id that a hook drops nor one in a create that it refuses leaves a trace.
		ok(t, a.Create(&User{ID: 1 << 50, Before: setTo(0)}))
		reject := func(*gorm.DB, *User) error { return errRejected }
		require.Error(t, a.Create(&User{ID: 1 << 50, Before: reject, Staff: []*User{{ID: 1 << 51}}}).Error)
		ok(t, a.Create(&User{}))
		assert.Less(t, a.value(t, "SELECT MAX(id) FROM users"), int64(firstID+10))
	})
}
