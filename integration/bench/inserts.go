package main

import (
	"context"
	"sync/atomic"
	"time"

	"gorm.io/gorm"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
)

// children is how many items an order has.
const children = 3

// An order has one column besides its key, which is the worst case for a key that is sent. A sale has seven.
type (
	details struct {
		Customer, Currency, Status string `gorm:"size:32"`
		Cents, Tax                 int64
		CreatedAt, UpdatedAt       time.Time
	}
	sale struct {
		ID      int64   `idgen:"segment"`
		Details details `                gorm:"embedded"`
	}
	plainSale struct {
		ID      int64
		Details details `gorm:"embedded"`
	}
)

// insert is one way to insert: with idgen, with auto-increment, and with keys that
// the program counts itself. The last two have no idgen installed.
type insert struct {
	name                 string
	rounds               int
	ours, plain, counted func()
}

func inserts(b *bench) {
	b.table(
		"Inserts",
		"Database",
		"Work",
		"With idgen",
		"With keys from a variable",
		"Ratio",
		"Over auto-increment",
	)
	b.eachDatabase(func(e dbtest.Engine) {
		// Each has a database of its own, so that each appends to tables of the same size.
		var gorms [3]*gorm.DB
		var ents [3]*ent.Client
		for i, cfg := range []*gormplugin.Config{{}, nil, nil} {
			d := b.database(e)
			gorms[i], ents[i] = b.gorm(d, cfg), b.ent(b.entDriver(d), enthook.Config{})
			check(ents[i].Schema.Create(context.Background()))
			check(gorms[i].AutoMigrate(&sale{}, &plainSale{}))
		}
		var last atomic.Int64
		count := func() int64 { return last.Add(1) }
		ways := gormInserts(gorms[0], gorms[1], gorms[2], count)
		for _, in := range append(ways, entInserts(ents[0], ents[1], ents[2], count)...) {
			in.compare(b, e.Name)
		}
	})
}

func (in insert) compare(b *bench, database string) {
	results := b.alternate(in.rounds, timed(1, in.ours), timed(1, in.plain), timed(1, in.counted))
	ratio := results[0].over(results[2])
	b.row(database, in.name, results[0].String(), results[2].String(),
		digits(ratio), digits(results[0].over(results[1])))
}

func gormInserts(ours, plain, counted *gorm.DB, count func() int64) []insert {
	var (
		single        = func() order { return order{} }
		plainSingle   = func() plainOrder { return plainOrder{} }
		countedSingle = func() order { return order{ID: count()} }
		family        = func() order { return order{Items: make([]item, children)} }
		plainFamily   = func() plainOrder { return plainOrder{Items: make([]plainItem, children)} }
		countedFamily = func() order { return order{ID: count(), Items: []item{{ID: count()}, {ID: count()}, {ID: count()}}} }
		sold          = details{Customer: "customer-1042", Currency: "EUR", Status: "open", Cents: 129900, Tax: 24681}
	)
	return []insert{
		{
			"GORM Create",
			1000,
			createOne(ours, single),
			createOne(plain, plainSingle),
			createOne(counted, countedSingle),
		},
		{
			"GORM Create, 3 children",
			1000,
			createOne(ours, family),
			createOne(plain, plainFamily),
			createOne(counted, countedFamily),
		},
		{
			"GORM CreateInBatches, 5 × 100",
			150,
			createMany(ours, single),
			createMany(plain, plainSingle),
			createMany(counted, countedSingle),
		},
		{
			"the same, 3 children each",
			40,
			createMany(ours, family),
			createMany(plain, plainFamily),
			createMany(counted, countedFamily),
		},
		{"the same, 8 columns, no children", 100,
			createMany(ours, func() sale { return sale{Details: sold} }),
			createMany(plain, func() plainSale { return plainSale{Details: sold} }),
			createMany(counted, func() sale { return sale{count(), sold} })},
	}
}

func createOne[T any](db *gorm.DB, newRow func() T) func() {
	return func() {
		row := newRow()
		check(db.Create(&row).Error)
	}
}

func createMany[T any](db *gorm.DB, newRow func() T) func() {
	return func() {
		rows := make([]T, 500)
		for i := range rows {
			rows[i] = newRow()
		}
		check(db.CreateInBatches(&rows, 100).Error)
	}
}

// entInserts compares with the twins that have no tag, whose ids come from the database or from the program.
func entInserts(ours, plain, counted *ent.Client, count func() int64) []insert {
	ctx := context.Background()
	families := func(n int) func() {
		return inTx(ours, func(tx *ent.Tx) {
			orders := must(tx.Order.MapCreateBulk(make([]bool, n), func(*ent.OrderCreate, int) {}).Save(ctx))
			check(tx.Item.MapCreateBulk(make([]bool, n*children), func(c *ent.ItemCreate, i int) {
				c.SetOrder(orders[i/children])
			}).Exec(ctx))
		})
	}
	twins := func(client *ent.Client, n int) func() {
		return inTx(client, func(tx *ent.Tx) {
			orders := must(tx.PlainOrder.MapCreateBulk(make([]bool, n), func(c *ent.PlainOrderCreate, _ int) {
				if client == counted {
					c.SetID(count())
				}
			}).Save(ctx))
			check(tx.PlainItem.MapCreateBulk(make([]bool, n*children), func(c *ent.PlainItemCreate, i int) {
				if c.SetOrder(orders[i/children]); client == counted {
					c.SetID(count())
				}
			}).Exec(ctx))
		})
	}
	countedOrder := func() *ent.PlainOrderCreate { return counted.PlainOrder.Create().SetID(count()) }
	return []insert{
		{
			"ent Create",
			1000,
			func() { check(ours.Order.Create().Exec(ctx)) },
			func() { check(plain.PlainOrder.Create().Exec(ctx)) },
			func() { check(countedOrder().Exec(ctx)) },
		},
		{"ent, one order and 3 children", 1000, families(1), twins(plain, 1), twins(counted, 1)},
		{"ent CreateBulk, 100", 400,
			func() { bulk(100, ours.Order.Create, ours.Order.CreateBulk) },
			func() { bulk(100, plain.PlainOrder.Create, plain.PlainOrder.CreateBulk) },
			func() { bulk(100, countedOrder, counted.PlainOrder.CreateBulk) }},
		{"the same, 3 children each", 150, families(100), twins(plain, 100), twins(counted, 100)},
	}
}

func inTx(client *ent.Client, work func(*ent.Tx)) func() {
	return func() {
		tx := must(client.Tx(context.Background()))
		defer func() { _ = tx.Rollback() }() // nothing to undo after a commit
		work(tx)
		check(tx.Commit())
	}
}
