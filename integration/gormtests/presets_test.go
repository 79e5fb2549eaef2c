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
)

type Role struct {
	ID   int64 `idgen:"segment"`
	Name string
}

func (a *app) roles(t *testing.T) []string {
	t.Helper()
	return a.texts(t, "SELECT name FROM roles ORDER BY id")
}

func TestAPresetInAnyPlaceOfABatch(t *testing.T) {
	once(t, []any{&Role{}}, func(t *testing.T, a *app) {
		ok(t, a.Save(&[]Role{{1, "admin"}, {0, "guest"}}))
		ok(t, a.Save(&[]Role{{0, "after"}, {3, "last in the batch"}}))
		ok(
			t,
			a.Model(&Role{}).Create([]map[string]any{{"name": "map"}, {"ID": 5, "name": "int"}, {"id": "6", "name": "text"}}),
		)
		assert.Equal(t, []string{"admin", "guest", "last in the batch", "after", "int", "text", "map"}, a.roles(t))
	})
}

func TestAPresetInALaterBatchTakesNoNewRow(t *testing.T) {
	once(t, []any{&Role{}}, func(t *testing.T, a *app) {
		upsert := func(rows any) *gorm.DB { return a.Clauses(clause.OnConflict{UpdateAll: true}).CreateInBatches(rows, 1) }
		roles := []Role{{0, "guest"}, {0, "editor"}, {1, "admin"}}
		require.ErrorIs(t, upsert(&roles).Error, gorm.ErrDuplicatedKey)
		assert.Empty(t, a.roles(t))
		ok(t, upsert(&roles))
		assert.Equal(t, []string{"admin", "editor", "guest"}, a.roles(t))

		twice := &Role{Name: "listed twice"}
		ok(t, upsert([]*Role{twice, twice}))
		assert.Len(t, a.roles(t), 4)
	})
}

func TestAPresetInHandIsNotIssued(t *testing.T) {
	once(t, []any{&Role{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Role{Name: "first"}))
		ok(t, a.Create(&Role{2, "imported"}))
		ok(t, a.Save(&[]Role{{Name: "new"}}))
		ok(t, a.Save(&Role{4, "saved"}))
		assert.Equal(t, []string{"first", "imported", "new", "saved"}, a.roles(t))

		for id := range int64(50) {
			ok(t, a.Create(&Role{ID: 5 + id}))
		}
		next := &Role{}
		ok(t, a.Create(next))
		assert.EqualValues(t, 55, next.ID)
	})
}

func TestAPresetAboveTheCounterRaisesIt(t *testing.T) {
	onEngines(t, dbtest.Shared(), gormplugin.Config{}, []any{&Role{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Role{ID: 70000}))
		peer, role := newApp(t, a.database, &options{plugin: gormplugin.Config{SkipAdoption: true}}), &Role{}
		ok(t, peer.Create(role))
		assert.Greater(t, role.ID, int64(70000))

		ok(t, peer.Create(&Role{ID: 900000}))
		assert.Less(t, a.value(t, "SELECT max_id FROM id_segment"), int64(900000), "with SkipAdoption nothing raises it")
	})
}

func TestSavingAPeersRowsCostsNoIDs(t *testing.T) {
	onEngines(t, dbtest.Shared(), gormplugin.Config{}, []any{&Role{}}, func(t *testing.T, a *app) {
		peer := newApp(t, a.database, &options{})
		mine, theirs := []Role{{}}, []Role{{}, {}}
		ok(t, a.Create(mine))
		ok(t, peer.Create(theirs))
		counter := a.value(t, "SELECT max_id FROM id_segment")
		ok(t, a.Save(theirs))
		next := &Role{}
		ok(t, a.Create(next))
		assert.Equal(t, mine[0].ID+1, next.ID)
		assert.Equal(t, counter, a.value(t, "SELECT max_id FROM id_segment"))
	})
}

func TestAFixtureWithAStoreInMemory(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		a, role := newApp(t, d, &options{plugin: gormplugin.Config{Store: core.NewMemoryStore()}}, &Role{}), &Role{}
		ok(t, a.Create(&Role{ID: 1}))
		ok(t, a.Create(role))
		assert.EqualValues(t, 2, role.ID)
	})
}

func TestAPresetTextInTheFieldsOwnForm(t *testing.T) {
	type Voucher struct {
		ID   int64
		Code string `idgen:"segment,prefix=V-,width=3" gorm:"size:20;uniqueIndex"`
	}
	once(t, []any{&Voucher{}}, func(t *testing.T, a *app) {
		vouchers := []Voucher{{}, {Code: "V-001"}, {Code: "OLD-900"}}
		ok(t, a.Create(vouchers))
		assert.Equal(t, "V-002", vouchers[0].Code)
	})
}

type Category struct {
	ID       int64 `idgen:"segment"`
	Name     string
	ParentID *int64
	Children []*Category `gorm:"foreignKey:ParentID"`
}

func TestAPresetInAnAssociationThatIsSavedLater(t *testing.T) {
	once(t, []any{&Category{}}, func(t *testing.T, a *app) {
		tree := func(name string, preset int64) []*Category {
			return []*Category{{Name: name + " child", Children: []*Category{{ID: preset, Name: name + " preset"}}}}
		}
		root := &Category{Name: "root", Children: tree("created", 1)}
		ok(t, a.Create(root))
		root.Children = tree("saved", 4)
		ok(t, a.Save(root))
		assert.Equal(
			t,
			[]string{"created preset", "root", "created child", "saved preset", "saved child"},
			a.texts(t, "SELECT name FROM categories ORDER BY id"),
		)
		assert.Equal(t, []int64{3, 0, 2, 5, 2}, a.integers(t, "SELECT COALESCE(parent_id, 0) FROM categories ORDER BY id"))
	})
}

type Hub struct {
	ID     int64 `idgen:"segment"`
	Spokes []*Spoke
}

type Spoke struct {
	ID    int64 `idgen:"segment"`
	HubID int64
	Hub   *Hub
}

func TestAssociationsThatFormACycle(t *testing.T) {
	once(t, []any{&Hub{}, &Spoke{}}, func(t *testing.T, a *app) {
		hub := &Hub{}
		hub.Spokes = []*Spoke{{Hub: hub}, {ID: 1, Hub: hub}}
		ok(t, a.Create(hub))
		assert.Equal(
			t,
			[]int64{1, 2},
			a.integers(t, fmt.Sprint("SELECT id FROM spokes WHERE hub_id = ", hub.ID, " ORDER BY id")),
		)
	})
}

func TestAPresetThatAHookSets(t *testing.T) {
	once(t, []any{&Team{}, &Member{}}, func(t *testing.T, a *app) {
		// The hook gives its row the id that the first row has drawn.
		members := []*Member{
			{Name: "drawn"},
			{Name: "hooked", Before: func(_ *gorm.DB, m *Member) error { m.ID = 1; return nil }},
		}
		ok(t, a.Save(members))
		require.EqualValues(t, 1, members[1].ID)
		assert.Equal(t, members[0].ID, a.value(t, "SELECT id FROM members WHERE name = 'drawn'"))

		ahead := members[0].ID + 2
		ok(t, a.Create(&Member{Name: "ahead", Before: func(_ *gorm.DB, m *Member) error { m.ID = ahead; return nil }}))
		ok(t, a.Save([]*Member{{Name: "next"}}))
		assert.EqualValues(t, 4, a.value(t, "SELECT COUNT(*) FROM members"))
	})
}
