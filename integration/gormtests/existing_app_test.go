package gormtests

// These are the ways to adopt idgen in an application whose models have no tags.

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

type Product struct {
	gorm.Model
	Name   string `gorm:"size:64;unique"`
	Number string `gorm:"size:32;uniqueIndex"`
}

func TestDefault(t *testing.T) {
	type (
		Exempt struct {
			ID   int64 `idgen:"-"`
			Name string
		}
		OwnTag struct {
			ID int64 `idgen:"segment,start=9000"`
		}
		Manual struct {
			ID int64 `gorm:"autoIncrement:false"`
		}
		Basket struct {
			ID       int64
			Number   int64     `idgen:"segment,biz=basket_no" gorm:"uniqueIndex"`
			Products []Product `gorm:"many2many:basket_products"`
		}
	)
	cfg := gormplugin.Config{Default: " Segment, start=5000 "}
	onEngines(t, dbtest.All(), cfg, []any{&Exempt{}, &OwnTag{}, &Manual{}, &Basket{}}, func(t *testing.T, a *app) {
		exempt, own, manual, basket := &Exempt{}, &OwnTag{}, &Manual{}, &Basket{Products: []Product{{Name: "a"}}}
		for _, row := range []any{exempt, own, manual, basket} {
			ok(t, a.Create(row))
		}
		assert.Equal(t, []int64{1, 9000, 0, 5000, 1}, []int64{exempt.ID, own.ID, manual.ID, basket.ID, basket.Number})
		a.stored(t, "products", "a", int64(basket.Products[0].ID))

		// Neither Prepare, which turns auto-increment off, nor a later Register loses the default.
		require.NoError(t, a.ids.Prepare(t.Context(), &Basket{}))
		require.NoError(t, a.ids.Register(&Product{}, "Number", "segment,biz=product_no"))
		product := &Product{Name: "b"}
		ok(t, a.Create(product))
		assert.EqualValues(t, 5001, product.ID)

		anonymous := &struct{ ID int64 }{}
		ok(t, a.Table("exempts").Create(anonymous))
		assert.EqualValues(t, 5000, anonymous.ID)
	})
}

func TestAKeyThatCannotHoldTheDefault(t *testing.T) {
	type Tiny struct {
		ID   int32
		Name string
	}
	onEngines(
		t,
		[]dbtest.Engine{dbtest.SQLite},
		gormplugin.Config{Default: "snowflake"},
		[]any{&Tiny{}},
		func(t *testing.T, a *app) {
			for _, err := range []error{a.Create(&Tiny{}).Error, a.ids.Prepare(t.Context(), &Tiny{})} {
				assert.ErrorIs(t, err, core.ErrInvalidTag)
				assert.ErrorContains(t, err, `tag it idgen:"-" or call Register(&Tiny{}, "ID", "-")`)
			}
			require.NoError(t, a.ids.Register(&Tiny{}, "ID", "-"))
			tiny := &Tiny{}
			ok(t, a.Create(tiny))
			assert.EqualValues(t, 1, tiny.ID)

			db := connect(t, a.database, a.pool, &gorm.Config{})
			assert.ErrorIs(t, db.Use(gormplugin.New(gormplugin.Config{Default: "snowflak"})), core.ErrInvalidConfig)
		},
	)
}

// withProducts registers Product, and then creates its table.
func withProducts(t *testing.T, test func(t *testing.T, a *app)) {
	t.Helper()
	once(t, nil, func(t *testing.T, a *app) {
		require.NoError(t, a.ids.Register(&Product{}, "ID", "segment,start=5000"))
		require.NoError(t, a.ids.Register(Product{}, "number", "gapless,biz=product_no,prefix=P"))
		assert.NotRegexp(
			t,
			"(?i)auto_?increment|serial",
			a.sent.during(func() { require.NoError(t, a.AutoMigrate(&Product{})) }),
		)
		test(t, a)
	})
}

func TestRegister(t *testing.T) {
	withProducts(t, func(t *testing.T, a *app) {
		for cause, err := range map[string]error{
			`no field or column "Nope"`: a.ids.Register(&Product{}, "Nope", "segment"),
			"segmnet":                   a.ids.Register(&Product{}, "ID", "segmnet"),
			"need a string":             a.ids.Register(&Product{}, "ID", "segment,prefix=P"),
			"cannot hold an id":         a.ids.Register(&Product{}, "CreatedAt", "segment"),
			"never inserts":             a.ids.Register(&Order{}, "Items", "segment"),
		} {
			assert.ErrorIs(t, err, core.ErrInvalidTag, cause)
			assert.ErrorContains(t, err, cause)
		}
		assert.ErrorIs(t, a.ids.Register(nil, "ID", "segment"), core.ErrInvalidConfig)
		assert.ErrorIs(t, a.ids.Register(7, "ID", "segment"), core.ErrInvalidConfig)
		assert.ErrorContains(t, gormplugin.New(gormplugin.Config{}).Register(&Product{}, "ID", "segment"), "db.Use")

		product := &Product{Name: "a"}
		ok(t, a.Create(product))
		a.stored(t, "products", "a", int64(product.ID))
		assert.Equal(t, "P1", product.Number)
	})
}

func TestMapsAndOtherStructsInAKnownTable(t *testing.T) {
	type (
		WithKey struct {
			Key  int64 `gorm:"column:id"`
			Name string
		}
		WithoutKey struct{ Name string }
	)
	withProducts(t, func(t *testing.T, a *app) {
		products := a.Table("products").Session(&gorm.Session{})
		row, rows, withKey := map[string]any{
			"name": "a",
		}, []map[string]any{
			{"name": "c"},
			{"name": "b", "id": 5001},
		}, &WithKey{
			Name: "d",
		}
		ok(t, products.Create(row))
		ok(t, products.Create(&rows))
		ok(t, products.Create(withKey))
		ok(t, products.Create([]WithoutKey{{"e"}, {"f"}}))
		ok(
			t,
			products.Clauses(clause.OnConflict{Columns: byName, DoUpdates: clause.AssignmentColumns([]string{"name"})}).
				Create([]WithoutKey{{"a"}, {"g"}}),
		)
		ok(t, a.Create(&Product{Name: "h"}))

		assert.Equal(t, map[string]any{"name": "a", "id": uint(5000), "number": "P1"}, withoutLastInsertID(row))
		require.Len(t, rows, 2)
		a.stored(t, "products", "d", withKey.Key)
		assert.Equal(
			t,
			[]int64{5000, 5001, 5002, 5003, 5004, 5005, 5007, 5008},
			a.integers(t, "SELECT id FROM products ORDER BY name"),
		)
		assert.Equal(
			t,
			[]string{"P1", "P3", "P2", "P4", "P5", "P6", "P7", "P8"},
			a.texts(t, "SELECT number FROM products ORDER BY name"),
		)
	})
}

func withoutLastInsertID(row map[string]any) map[string]any {
	delete(row, "@id")
	return row
}

func TestMapsInAPreparedTableThatHasAutoIncrement(t *testing.T) {
	onEngines(t, dbtest.All(), gormplugin.Config{}, []any{&Label{}}, func(t *testing.T, a *app) {
		require.NoError(t, a.ids.Prepare(t.Context(), &Label{}))
		rows := []map[string]any{{"name": "a"}, {"name": "b", "id": 20000}}
		ok(t, a.Table("labels").Create(rows))
		a.stored(t, "labels", "a", 20001)
		if a.database.Dialect != schema.Postgres {
			assert.Equal(t, []any{int64(20001), int64(20000)}, []any{rows[0]["@id"], rows[1]["@id"]})
		}

		again := map[string]any{"name": "a"}
		ok(
			t,
			a.Table("labels").
				Clauses(clause.OnConflict{Columns: byName, DoUpdates: clause.AssignmentColumns([]string{"name"})}).
				Create(again),
		)
		assert.Equal(t, int64(20001), again["id"])
	})
}

func TestShardTablesGetPlainKeys(t *testing.T) {
	once(t, nil, func(t *testing.T, a *app) {
		require.NoError(t, a.ids.Prepare(t.Context(), &Role{}))
		for i, table := range []string{"roles", "roles_01", "roles2", "roles_2026_05"} {
			created := a.sent.during(func() { require.NoError(t, a.Table(table).AutoMigrate(&Role{})) })
			assert.Regexp(t, "CREATE TABLE ."+table, created)
			assert.NotRegexp(t, "(?i)auto_?increment|serial", fmt.Sprint(created[len(created)-1]))
			ok(t, a.Table(table).Create(&Role{}))
			assert.EqualValues(t, i+1, a.value(t, "SELECT id FROM "+table))
		}
		type Other struct{ ID int64 }
		assert.Regexp(
			t,
			"(?i)auto_?increment|serial",
			a.sent.during(func() { require.NoError(t, a.Table("roles_03").AutoMigrate(&Other{})) }),
		)
	})
}
