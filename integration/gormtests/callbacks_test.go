package gormtests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

// Stub has a hook that asks for its id, if it is to have a path.
type Stub struct {
	ID       int64  `idgen:"segment,start=5000"`
	Number   string `idgen:"gapless,prefix=S" gorm:"size:16;uniqueIndex"`
	WantsID  bool
	SeenID   int64
	Children []Item `gorm:"foreignKey:OrderID"`
}

func (s *Stub) BeforeCreate(tx *gorm.DB) (err error) {
	if s.WantsID {
		err = gormplugin.FillNow(tx)
	}
	s.SeenID = s.ID
	return err
}

func TestRowsAreFilledWhicheverCallbacksAreGone(t *testing.T) {
	const begin, commit = "gorm:begin_transaction", "gorm:commit_or_rollback_transaction"
	nothing := func(*testing.T, *gorm.DB) {}
	skip := func(_ *testing.T, db *gorm.DB) { db.SkipDefaultTransaction = true }
	remove := func(names ...string) func(*testing.T, *gorm.DB) {
		return func(t *testing.T, db *gorm.DB) {
			for _, name := range names {
				require.NoError(t, db.Callback().Create().Remove(name))
			}
		}
	}
	for name, c := range map[string]struct {
		before, after func(*testing.T, *gorm.DB)
		noFillNow     bool
	}{
		"SkipDefaultTransaction before Use": {before: skip, after: nothing},
		"SkipDefaultTransaction after Use": {before: nothing, after: func(t *testing.T, db *gorm.DB) {
			skip(t, db)
			require.NoError(t, db.Callback().Create().Register("another_plugin", func(*gorm.DB) {}))
		}},
		"the transaction is removed before Use": {before: remove(begin, commit), after: nothing},
		"the transaction is removed after Use":  {before: nothing, after: remove(begin, commit)},
		"our first callback is removed":         {before: nothing, after: remove("idgen:before_" + begin), noFillNow: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
				pool, ids := d.Open(t), gormplugin.New(gormplugin.Config{})
				db := connect(t, d, pool, &gorm.Config{})
				c.before(t, db)
				require.NoError(t, db.Use(ids))
				t.Cleanup(func() { assert.NoError(t, ids.Close()) })
				c.after(t, db)
				require.NoError(t, db.AutoMigrate(&Stub{}, &Item{}))

				first, second := Stub{Children: []Item{{}}}, Stub{WantsID: !c.noFillNow}
				ok(t, db.Create(&first))
				ok(t, db.Create(&second))
				assert.Equal(t, []int64{5000, 5001}, dbtest.Column[int64](t, pool, "SELECT id FROM stubs ORDER BY id"))
				assert.Equal(t, []string{"S1", "S2"}, dbtest.Column[string](t, pool, "SELECT number FROM stubs ORDER BY id"))
				assert.Equal(t, first.Children[0].ID, dbtest.Value[int64](t, pool, "SELECT id FROM items WHERE order_id = 5000"))
				assert.Zero(t, first.SeenID)
				if second.WantsID {
					assert.Equal(t, second.ID, second.SeenID)
				}
			})
		})
	}
}
