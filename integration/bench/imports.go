package main

import (
	"context"
	"fmt"
	"strconv"

	"gorm.io/gorm"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

const importBatch = 1000

func imports(b *bench) {
	b.table("Importing 100,000 rows that have their ids", "Database", "Work", "With idgen", "Without", "Ratio")
	b.eachServer(func(e dbtest.Engine) {
		rows := b.scaled(100_000)
		compare := func(name string, with, without func(first int64)) {
			results := b.alternate(5, importing(rows, with), importing(rows, without))
			ratio := results[0].over(results[1])
			b.row(e.Name, name, results[0].String(), results[1].String(), digits(ratio))
		}
		ours, plain := b.ordersDatabase(e), b.ordersDatabase(e)
		compare("GORM, for each row", importGORM(b.gorm(ours, &gormplugin.Config{})), importGORM(b.gorm(plain, nil)))
		ours, plain = b.ordersDatabase(e), b.ordersDatabase(e)
		tagged := b.ent(b.entDriver(ours), enthook.Config{}).Order
		twins := b.ent(b.entDriver(plain), enthook.Config{}).PlainOrder
		compare("ent, for each row", importEnt(tagged.Create, tagged.CreateBulk), importEnt(twins.Create, twins.CreateBulk))
	})

	b.table(
		"8 generators on 64 tables, 2,000 rows: where the counter ends",
		"Database",
		"With adoption",
		"With SkipAdoption",
		"Ratio",
	)
	b.eachServer(func(e dbtest.Engine) {
		adopting, skipping := counterAfterManyTables(b, e, false), counterAfterManyTables(b, e, true)
		ratio := float64(adopting) / float64(skipping)
		b.row(e.Name, fmt.Sprint(adopting), fmt.Sprint(skipping), digits(ratio))
	})
}

func (b *bench) ordersDatabase(e dbtest.Engine) dbtest.Database {
	d := b.database(e)
	check(b.ent(b.entDriver(d), enthook.Config{}).Schema.Create(context.Background()))
	return d
}

// importing is the trial that sends rows in batches. Each round goes on above the last,
// and so outruns the counter again.
func importing(rows int, batch func(first int64)) trial {
	next := int64(1)
	return timed(rows, func() {
		for end := next + int64(rows); next < end; next += importBatch {
			batch(next)
		}
	})
}

func importGORM(db *gorm.DB) func(first int64) {
	return func(first int64) {
		rows := make([]order, importBatch)
		for i := range rows {
			rows[i].ID = first + int64(i)
		}
		check(db.Create(&rows).Error)
	}
}

// importer is a create builder.
type importer[C any] interface {
	execer
	SetID(int64) C
}

func importEnt[C importer[C], B execer](create func() C, createBulk func(...C) B) func(first int64) {
	return func(first int64) {
		bulk(importBatch, func() C {
			first++
			return create().SetID(first - 1)
		}, createBulk)
	}
}

// counterAfterManyTables has plugins with a pool each, as processes have, take turns at the tables of one biz.
func counterAfterManyTables(b *bench, e dbtest.Engine, skipAdoption bool) (counter int64) {
	type row struct {
		ID int64 `idgen:"segment,biz=sharded"`
	}
	d, tables := b.database(e), min(b.scaled(400), 64)
	var fleet [8]*gorm.DB
	for i := range fleet {
		fleet[i] = b.gorm(d, &gormplugin.Config{SkipAdoption: skipAdoption})
	}
	for i := range tables {
		check(fleet[0].Exec("CREATE TABLE rows_" + strconv.Itoa(i) + " (id BIGINT PRIMARY KEY)").Error)
	}
	for i := range b.scaled(2000) {
		check(fleet[i%len(fleet)].Table("rows_" + strconv.Itoa(i/len(fleet)%tables)).Create(&row{}).Error)
	}
	check(fleet[0].Raw("SELECT max_id FROM id_segment WHERE business_type = 'sharded'").Scan(&counter).Error)
	return counter
}
