package main

import (
	"context"
	"os"

	entsql "entgo.io/ent/dialect/sql"
	"gorm.io/gorm"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
)

// children is how many items an order has.
const children = 3

// pair is one way to insert: with idgen, and with auto-increment and no idgen installed.
type pair struct {
	name        string
	rounds      int
	ours, plain func()
}

func inserts(b *bench) {
	b.table("Inserts", "Database", "Work", "With idgen", "With auto-increment", "Ratio", "Target")
	for _, e := range []dbtest.Engine{dbtest.MySQL, dbtest.Postgres} {
		if os.Getenv(e.Variable) == "" {
			b.row(e.Name, "skipped: set "+e.Variable, "", "", "", "")
			continue
		}
		d := b.database(e)
		plainEnt := b.bareEnt(d)
		check(plainEnt.Schema.Create(context.Background()))
		ourEnt := b.hooked(must(enthook.Wrap(entsql.OpenDB(string(d.Dialect), b.pool(d)), enthook.Config{})))

		for _, p := range append(gormPairs(b.gorm(d, &gormplugin.Config{}), b.gorm(d, nil)), entPairs(ourEnt, plainEnt)...) {
			results := b.alternate(p.rounds, timed(1, p.ours), timed(1, p.plain))
			ratio := results[0].over(results[1])
			b.row(e.Name, p.name, results[0].String(), results[1].String(), digits(ratio), atMost(1.05, ratio))
		}
	}
}

func gormPairs(ours, plain *gorm.DB) []pair {
	family := func() order { return order{Items: make([]item, children)} }
	plainFamily := func() plainOrder { return plainOrder{Items: make([]plainItem, children)} }
	return []pair{
		{"GORM Create", 2000, func() { check(ours.Create(&order{}).Error) }, func() { check(plain.Create(&plainOrder{}).Error) }},
		{"GORM Create, 3 children", 2000, func() { createOne(ours, family()) }, func() { createOne(plain, plainFamily()) }},
		{"GORM CreateInBatches, 5 × 100", 300, func() { createMany(ours, func() order { return order{} }) },
			func() { createMany(plain, func() plainOrder { return plainOrder{} }) }},
		{"GORM CreateInBatches, 5 × 100, 3 children each", 100, func() { createMany(ours, family) }, func() { createMany(plain, plainFamily) }},
	}
}

func createOne[T any](db *gorm.DB, row T) { check(db.Create(&row).Error) }

func createMany[T any](db *gorm.DB, newRow func() T) {
	rows := make([]T, 500)
	for i := range rows {
		rows[i] = newRow()
	}
	check(db.CreateInBatches(&rows, 100).Error)
}

func entPairs(ours, plain *ent.Client) []pair {
	ctx := context.Background()
	families := func(n int) func() {
		return inTx(ours, func(tx *ent.Tx) {
			orders := must(tx.Order.MapCreateBulk(make([]bool, n), func(*ent.OrderCreate, int) {}).Save(ctx))
			check(tx.Item.MapCreateBulk(make([]bool, n*children), func(c *ent.ItemCreate, i int) { c.SetOrder(orders[i/children]) }).Exec(ctx))
		})
	}
	plainFamilies := func(n int) func() {
		return inTx(plain, func(tx *ent.Tx) {
			orders := must(tx.PlainOrder.MapCreateBulk(make([]bool, n), func(*ent.PlainOrderCreate, int) {}).Save(ctx))
			check(tx.PlainItem.MapCreateBulk(make([]bool, n*children), func(c *ent.PlainItemCreate, i int) { c.SetOrder(orders[i/children]) }).Exec(ctx))
		})
	}
	return []pair{
		{"ent Create", 2000, func() { check(ours.Order.Create().Exec(ctx)) }, func() { check(plain.PlainOrder.Create().Exec(ctx)) }},
		{"ent, one order and 3 children", 2000, families(1), plainFamilies(1)},
		{"ent CreateBulk, 100", 1000, func() { bulk(100, ours.Order.Create, ours.Order.CreateBulk) },
			func() { bulk(100, plain.PlainOrder.Create, plain.PlainOrder.CreateBulk) }},
		{"ent CreateBulk, 100, 3 children each", 400, families(100), plainFamilies(100)},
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
