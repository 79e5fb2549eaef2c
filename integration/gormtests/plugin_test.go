package gormtests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/utils/tests"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

func TestUntaggedModelsSendTheSameSQL(t *testing.T) {
	type Toy struct {
		ID   int64
		Name string `gorm:"size:64;unique"`
	}
	type Pet struct {
		ID   int64
		Name string
		Toys []Toy `gorm:"many2many:pet_toys"`
	}
	once(t, []any{&Pet{}}, func(t *testing.T, a *app) {
		bareSent, barePool := &recorder{}, a.database.Create(t).Open(t)
		bare := connect(t, a.database, recordedPool{recorded{barePool, bareSent}, barePool}, &gorm.Config{})
		require.NoError(t, bare.AutoMigrate(&Pet{}))
		work := func(db *gorm.DB, sent *recorder) (statements []string, pets []Pet) {
			pets = []Pet{{Toys: []Toy{{Name: "a"}, {Name: "b"}}}, {Name: "b"}, {Name: "c"}}
			return sent.during(func() {
				ok(t, db.Create(pets[:2]))
				ok(t, db.Select("Name").Create(&pets[2]))
				ok(t, db.Save(pets))
				ok(t, db.Clauses(clause.OnConflict{DoNothing: true}).Create(&Toy{Name: "a"}))
				ok(t, db.Model(&Pet{}).Create(map[string]any{"name": "map"}))
			}), pets
		}
		wantSQL, wantPets := work(bare, bareSent)
		gotSQL, gotPets := work(a.DB, a.sent)
		assert.NotEmpty(t, wantSQL)
		assert.Equal(t, wantSQL, gotSQL)
		assert.Equal(t, wantPets, gotPets)
		assert.False(t, a.Migrator().HasTable("id_segment") || a.Migrator().HasTable("id_worker"))
	})
}

func TestMemoryStoreSendsNoSQL(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{plugin: gormplugin.Config{Store: core.NewMemoryStore()}}, orderModels()...)
		order := newOrder("a")
		assert.Empty(t, notInserts(a.sent.during(func() { ok(t, a.Create(order)) })))
		a.agrees(t, order)
		assert.False(t, a.Migrator().HasTable("id_segment") || a.Migrator().HasTable("id_worker"))
	})
}

func TestGeneratorHandedIn(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		owner := newApp(t, d, &options{}, orderModels()...)
		guest := newApp(t, d, &options{plugin: gormplugin.Config{Generator: owner.ids.Generator()}})
		orders := []*Order{newOrder("a"), newOrder("b"), newOrder("c")}
		ok(t, owner.Create(orders[0]))
		require.NoError(t, guest.Transaction(func(tx *gorm.DB) error { return tx.Create(orders[1]).Error }))
		require.NoError(t, guest.ids.Close())
		assert.ErrorIs(t, guest.Create(&Order{}).Error, core.ErrClosed)
		ok(t, owner.Create(orders[2]))
		owner.agrees(t, orders...)
		assert.EqualValues(t, firstID+2, orders[2].ID)
	})
}

func TestPoolOfItsOwn(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		cfg := gormplugin.Config{DB: d.Open(t), DAO: leafdao.Config{StrictPool: true}}
		a := newApp(t, d, &options{plugin: cfg}, orderModels()...)
		a.pool.SetMaxOpenConns(1)
		order := newOrder("a")
		require.NoError(t, a.Transaction(func(tx *gorm.DB) error { return tx.Create(order).Error }))
		a.agrees(t, order)
	})
}

func TestUseAfterClose(t *testing.T) {
	once(t, orderModels(), func(t *testing.T, a *app) {
		ok(t, a.Create(newOrder("a")))
		require.NoError(t, a.ids.Close())
		assert.ErrorIs(t, a.Create(&Order{}).Error, core.ErrClosed)
		assert.ErrorIs(t, a.Create(&Item{OrderID: firstID}).Error, core.ErrClosed)
		assert.ErrorIs(t, a.ids.Prepare(t.Context(), &Order{}), core.ErrClosed)
		assert.EqualValues(t, 1, a.value(t, "SELECT COUNT(*) FROM orders"))
	})
}

func TestStoreErrorsPassThroughGORM(t *testing.T) {
	once(t, []any{&Customer{}}, func(t *testing.T, a *app) {
		_, err := a.ids.Generator().Segment("creates the table").Next(t.Context())
		require.NoError(t, err)
		dbtest.Exec(t, a.pool, "INSERT INTO id_segment (business_type, step) VALUES ('customers', 0)")
		err = a.Create(&Customer{}).Error
		assert.ErrorIs(t, err, core.ErrInvalidRow)
		assert.ErrorContains(t, err, "Customer.ID")
		assert.Zero(t, a.value(t, "SELECT COUNT(*) FROM customers"))
	})
}

func TestBadConfig(t *testing.T) {
	d := dbtest.SQLiteMemory.Create(t)
	db := connect(t, d, d.Open(t), &gorm.Config{})
	for _, c := range []struct {
		cfg  gormplugin.Config
		want error
	}{
		{gormplugin.Config{Core: core.Config{MaxLead: -1}}, core.ErrInvalidConfig},
		{gormplugin.Config{Core: core.Config{Workers: core.PinWorker(0, 32)}}, core.ErrInvalidWorker},
		{gormplugin.Config{DAO: leafdao.Config{SegmentTable: "a b"}}, core.ErrInvalidConfig},
		{gormplugin.Config{DAO: leafdao.Config{Dialect: schema.MySQL}}, core.ErrInvalidConfig},
		{gormplugin.Config{DAO: leafdao.Config{Dialect: "oracle"}}, core.ErrUnsupported},
		{gormplugin.Config{Store: core.NewMemoryStore(), DB: d.Open(t)}, core.ErrInvalidConfig},
	} {
		plugin := gormplugin.New(c.cfg)
		assert.ErrorIs(t, db.Use(plugin), c.want)
		assert.ErrorIs(t, plugin.Prepare(t.Context()), core.ErrInvalidConfig)
		assert.NoError(t, plugin.Close())
	}

	dummy, err := gorm.Open(tests.DummyDialector{})
	require.NoError(t, err)
	err = dummy.Use(gormplugin.New(gormplugin.Config{}))
	assert.ErrorIs(t, err, core.ErrUnsupported)
	assert.ErrorContains(t, err, `"dummy"`)
}

func TestOnePluginServesOneDatabase(t *testing.T) {
	d := dbtest.SQLiteMemory.Create(t)
	a := newApp(t, d, &options{}, &Customer{})
	assert.ErrorIs(t, connect(t, d, d.Open(t), &gorm.Config{}).Use(a.ids), core.ErrInvalidConfig)
	sharedConfig := connect(t, d, d.Open(t), &gorm.Config{Plugins: a.Plugins})
	assert.ErrorIs(t, sharedConfig.Create(&Customer{}).Error, core.ErrInvalidConfig)

	samePool, customer := connect(t, d, a.pool, &gorm.Config{}), &Customer{}
	require.NoError(t, samePool.Use(a.ids))
	ok(t, samePool.Create(customer))
	assert.EqualValues(t, 1000, a.value(t, "SELECT max_id FROM id_segment"))
}
