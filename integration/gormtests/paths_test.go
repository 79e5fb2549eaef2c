package gormtests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
)

func newOrder(name string) *Order {
	return &Order{Name: name, Items: []Item{{Name: name + "/1"}, {Name: name + "/2"}}}
}

// agrees checks an order and its items against their rows.
func (a *app) agrees(t *testing.T, orders ...*Order) {
	t.Helper()
	for _, o := range orders {
		a.stored(t, "orders", o.Name, o.ID)
		for _, item := range o.Items {
			a.stored(t, "items", item.Name, item.ID)
			assert.Equal(t, o.ID, item.OrderID)
			assert.Equal(t, o.ID, a.value(t, "SELECT order_id FROM items WHERE name = '"+item.Name+"'"))
		}
	}
}

// structPaths create the two orders that they are given.
var structPaths = map[string]func(db *gorm.DB, x, y *Order) error{
	"pointer": func(db *gorm.DB, x, y *Order) error {
		return db.Create(x).Session(&gorm.Session{NewDB: true}).Create(&y).Error
	},
	"slice": func(db *gorm.DB, x, y *Order) error {
		rows := []Order{*x, *y}
		defer func() { *x, *y = rows[0], rows[1] }()
		return db.Create(rows).Error
	},
	"array": func(db *gorm.DB, x, y *Order) error {
		rows := [2]Order{*x, *y}
		defer func() { *x, *y = rows[0], rows[1] }()
		return db.Create(&rows).Error
	},
	"pointers":        func(db *gorm.DB, x, y *Order) error { return db.Create(&[]*Order{x, y}).Error },
	"CreateInBatches": func(db *gorm.DB, x, y *Order) error { return db.CreateInBatches([]*Order{x, y}, 1).Error },
	"CreateBatchSize": func(db *gorm.DB, x, y *Order) error {
		return db.Session(&gorm.Session{CreateBatchSize: 1}).Create([]*Order{x, y}).Error
	},
	"Save": func(db *gorm.DB, x, y *Order) error {
		if err := db.Save(x).Error; err != nil {
			return err
		}
		return db.Save([]*Order{x, y}).Error
	},
	"FullSaveAssociations": func(db *gorm.DB, x, y *Order) error {
		return db.Session(&gorm.Session{FullSaveAssociations: true}).Create([]*Order{x, y}).Error
	},
	"SkipHooks": func(db *gorm.DB, x, y *Order) error {
		return db.Session(&gorm.Session{SkipHooks: true}).Create([]*Order{x, y}).Error
	},
	"Select": func(db *gorm.DB, x, y *Order) error { return db.Select("Name", "Items").Create([]*Order{x, y}).Error },
	"Select in children": func(db *gorm.DB, x, y *Order) error {
		return db.Select("Name", "Items", "Items.Name", "Items.OrderID").Create([]*Order{x, y}).Error
	},
	"Omit": func(db *gorm.DB, x, y *Order) error { return db.Omit("Note").Create([]*Order{x, y}).Error },
	"nested transactions": func(db *gorm.DB, x, y *Order) error {
		return db.Transaction(func(tx *gorm.DB) error {
			_ = tx.Transaction(
				func(tx *gorm.DB) error { return tx.Create([]*Order{newOrder("undone"), {Name: "reject"}}).Error },
			)
			return tx.Transaction(func(tx *gorm.DB) error { return tx.Create([]*Order{x, y}).Error })
		})
	},
	"Connection": func(db *gorm.DB, x, y *Order) error {
		return db.Connection(func(conn *gorm.DB) error { return conn.Create([]*Order{x, y}).Error })
	},
}

func TestStructPaths(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]func() *options{
		"default":                func() *options { return &options{} },
		"Prepare":                func() *options { return &options{prepare: true} },
		"SkipDefaultTransaction": func() *options { return &options{gorm: gorm.Config{SkipDefaultTransaction: true}} },
		"PrepareStmt":            func() *options { return &options{gorm: gorm.Config{PrepareStmt: true}} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				a := newApp(t, d, opts(), orderModels()...)
				a.pool.SetMaxOpenConns(1)
				for path, create := range structPaths {
					x, y := newOrder(path+" x"), newOrder(path+" y")
					require.NoError(t, create(a.DB, x, y), path)
					a.agrees(t, x, y)
					assert.Zero(t, y.SeenByHook, path)
				}
				assert.EqualValues(t, 2*len(structPaths), a.value(t, "SELECT COUNT(*) FROM orders"))
			})
		})
	}
}

// Every path is also the first, with no tables and no ids in hand, on a pool of one.
func TestColdStartOnAPoolOfOne(t *testing.T) {
	once(t, orderModels(), func(t *testing.T, first *app) {
		for path, create := range structPaths {
			a := newApp(t, first.database, &options{}, orderModels()...)
			a.pool.SetMaxOpenConns(1)
			dbtest.Exec(t, a.pool, "DROP TABLE IF EXISTS id_segment", "DROP TABLE IF EXISTS id_worker")
			x, y := newOrder(path+" x"), newOrder(path+" y")
			require.NoError(t, create(a.DB, x, y), path)
			a.agrees(t, x, y)
			require.NoError(t, a.ids.Close())
		}
	})
}

func TestPresetIDsAreKept(t *testing.T) {
	each(t, orderModels(), func(t *testing.T, a *app) {
		orders := []*Order{{Name: "a"}, {ID: 777777, Name: "b"}, {Name: "c"}, {ID: 888888, Name: "d"}}
		ok(t, a.Create(orders))
		a.agrees(t, orders...)
		assert.Equal(
			t,
			[]int64{888889, 777777, 888890, 888888},
			[]int64{orders[0].ID, orders[1].ID, orders[2].ID, orders[3].ID},
		)
	})
}

func TestFirstOrCreate(t *testing.T) {
	each(t, orderModels(), func(t *testing.T, a *app) {
		var created, found Order
		ok(t, a.FirstOrCreate(&created, Order{Name: "a"}))
		ok(t, a.FirstOrCreate(&found, Order{Name: "a"}))
		a.agrees(t, &created, &found)
	})
}

func TestMaps(t *testing.T) {
	each(t, orderModels(), func(t *testing.T, a *app) {
		ok(t, a.Create(&Order{Name: "seed"}))
		check := func(rows ...map[string]any) {
			t.Helper()
			for _, row := range rows {
				require.Len(t, row, 2)
				id, isInt := row["id"].(int64)
				if !isInt {
					id, _ = row["ID"].(int64)
				}
				a.stored(t, "orders", fmt.Sprint(row["name"]), id)
			}
		}
		one, pointed := map[string]any{"name": "one"}, map[string]any{"name": "pointed", "ID": 0}
		ok(t, a.Model(&Order{}).Create(one))
		ok(t, a.Model(&Order{}).Select("Name").Create(&pointed))
		check(one, pointed)

		for i, create := range []func([]map[string]any) []map[string]any{
			func(rows []map[string]any) []map[string]any { ok(t, a.Model(&Order{}).Create(rows)); return rows },
			func(rows []map[string]any) []map[string]any { ok(t, a.Model(&Order{}).Create(&rows)); return rows },
			func(rows []map[string]any) []map[string]any {
				ok(t, a.Model(&Order{}).CreateInBatches(rows, 3))
				return rows
			},
		} {
			preset := int64(700000 * (i + 1))
			rows := create([]map[string]any{
				{"name": fmt.Sprint("a", i)}, {"name": fmt.Sprint("b", i), "ID": preset},
				{"name": fmt.Sprint("c", i), "id": nil}, {"name": fmt.Sprint("d", i), "id": 0.0},
			})
			require.Len(t, rows, 4)
			assert.Equal(t, preset, rows[1]["ID"])
			check(rows...)
		}
	})
}

func TestSelectsAreNotChanged(t *testing.T) {
	once(t, orderModels(), func(t *testing.T, a *app) {
		columns := append(make([]string, 0, 4), "Name")
		session := a.Select(columns).Session(&gorm.Session{})
		ok(t, session.Create(&Order{Name: "a"}))
		assert.Equal(t, []string{"Name", ""}, columns[:2])
		assert.Equal(t, []string{"Name"}, session.Statement.Selects)
	})
}

func TestDryRun(t *testing.T) {
	once(t, orderModels(), func(t *testing.T, a *app) {
		order := newOrder("a")
		assert.Empty(t, a.sent.during(func() {
			ok(t, a.Session(&gorm.Session{DryRun: true}).Create(order))
			assert.Contains(
				t,
				a.ToSQL(func(tx *gorm.DB) *gorm.DB { return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(order) }),
				"INSERT",
			)
		}))
		assert.Zero(t, order.ID)
		assert.Zero(t, order.Items[0].ID)
		assert.False(t, a.Migrator().HasTable("id_segment") || a.Migrator().HasTable("id_worker"))
	})
}

func TestValuesThatCannotBeFilled(t *testing.T) {
	type Draft struct {
		Words int64
		Name  string
	}
	once(t, []any{&Author{}}, func(t *testing.T, a *app) {
		draft := &Draft{Name: "a"}
		for name, db := range map[string]*gorm.DB{
			"by value":     a.Create(Author{Name: "a"}),
			"array":        a.Create([1]Author{{Name: "a"}}),
			"nil map":      a.Model(&Author{}).Create([]map[string]any{{"name": "a"}, nil}),
			"another type": a.Model(&Author{}).Create(draft),
			"interfaces":   a.Model(&Author{}).Create([]any{&Author{}}),
		} {
			assert.ErrorIs(t, db.Error, core.ErrUnsupported, name)
		}
		assert.Zero(t, draft.Words)
		assert.ErrorIs(t, a.Create([]*Author{{Name: "a"}, nil}).Error, gorm.ErrInvalidData)
		assert.ErrorIs(t, a.Create([]Author{}).Error, gorm.ErrEmptySlice)
		assert.Error(t, a.Create((*Author)(nil)).Error)
		assert.Zero(t, a.value(t, "SELECT COUNT(*) FROM authors"))
	})
}

func TestByValueWithAPresetID(t *testing.T) {
	type Code struct {
		ID   string `idgen:"snowflake"`
		Name string
	}
	once(t, []any{&Code{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(Code{ID: "77", Name: "a"}))
		ok(t, a.Clauses(clause.OnConflict{DoNothing: true}).Create(Code{ID: "77", Name: "a"}))
		assert.EqualValues(t, 77, a.value(t, "SELECT id FROM codes"))
	})
}
