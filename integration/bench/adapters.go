package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"entgo.io/ent/dialect"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
)

// bigID is above the integers that Go boxes for free.
const bigID = 1 << 40

// lab has both ORMs with and without idgen, on a real generator but with no INSERT behind them.
type lab struct {
	gorm, bareGORM *gorm.DB
	ent            *ent.Client
}

func newLab(b *bench) lab {
	d := b.database(b.home)
	gen := b.generator(b.store(d), core.Config{MaxLead: time.Hour})
	gen.Segment("order", core.Start(bigID))
	return lab{
		gorm: b.gormSink(&gormplugin.Config{Generator: gen, SkipAdoption: true}), bareGORM: b.gormSink(nil),
		ent: b.ent(dbtest.EntSink(dialect.MySQL), enthook.Config{Generator: gen, SkipAdoption: true}),
	}
}

// gormBatch returns the create of size rows whose keys idgen draws, or else the program sets.
func gormBatch(db *gorm.DB, size int, preset bool) func() {
	rows := make([]order, size)
	return func() {
		for i := range rows {
			if rows[i].ID = 0; preset {
				rows[i].ID = bigID
			}
		}
		check(db.Create(&rows).Error)
	}
}

func adapters(b *bench) {
	l, ctx := newLab(b), context.Background()
	b.table("Allocations that idgen adds to a row", "Work", "Added")
	added := func(name string, rows int, with, without func()) {
		extra := (mallocs(with) - mallocs(without)) / float64(rows)
		b.row(name, fmt.Sprintf("%.2f", extra))
	}
	added(
		"GORM batch of 1,000, over one with preset ids",
		1000,
		gormBatch(l.gorm, 1000, false),
		gormBatch(l.bareGORM, 1000, true),
	)
	added("GORM Create, over one with a preset id", 1, gormBatch(l.gorm, 1, false), gormBatch(l.bareGORM, 1, true))
	preset := func() *ent.PlainOrderCreate { return l.ent.PlainOrder.Create().SetID(bigID) }
	added(
		"ent Create, over one with a preset id",
		1,
		func() { check(l.ent.Order.Create().Exec(ctx)) },
		func() { check(preset().Exec(ctx)) },
	)
	added(
		"ent CreateBulk of 100, over one with preset ids",
		100,
		func() { bulk(100, l.ent.Order.Create, l.ent.Order.CreateBulk) },
		func() { bulk(100, preset, l.ent.PlainOrder.CreateBulk) },
	)

	dryRun := func(db *gorm.DB) func() {
		db = db.Session(&gorm.Session{DryRun: true, SkipDefaultTransaction: true})
		return func() { check(db.Create(&plainOrder{}).Error) }
	}
	added("GORM, no tag", 1, dryRun(l.gorm), dryRun(l.bareGORM))
}

// mallocs is the median for one call of work.
func mallocs(work func()) float64 {
	counts := make(series, 21)
	for i := range counts {
		counts[i], _ = allocated(1, work)
	}
	return counts.median()
}

func batches(b *bench) {
	l := newLab(b)
	small, large := b.scaled(10_000), b.scaled(100_000)
	b.table(
		"One batch of 10,000 rows and one of 100,000",
		"Work",
		"Time per row, 10,000",
		"100,000",
		"Ratio",
		"Bytes per row, 10,000",
		"100,000",
	)
	compare := func(name string, rounds int, of func(size int) (prepare, work func())) {
		var trials []trial
		var bytes []string
		for _, size := range []int{small, large} {
			prepare, work := of(size)
			trials = append(trials, func() float64 {
				prepare()
				return timed(size, work)()
			})
			trials[len(trials)-1]()
			prepare()
			_, perRow := allocated(size, work)
			bytes = append(bytes, digits(perRow))
		}
		results := b.alternate(rounds, trials...)
		b.row(name, results[0].String(), results[1].String(), digits(results[1].over(results[0])), bytes[0], bytes[1])
	}
	compare("GORM Create, with no database", 15, func(size int) (prepare, work func()) {
		return runtime.GC, gormBatch(l.gorm, size, false)
	})
	// ent recurses for each row, so each bulk starts on a new stack and a collected heap.
	afresh := func(create func(size int)) func(int) (prepare, work func()) {
		return func(size int) (prepare, work func()) {
			return runtime.GC, func() { shared(1, size, create)() }
		}
	}
	compare(
		"ent CreateBulk, with no database",
		15,
		afresh(func(size int) { bulk(size, l.ent.Order.Create, l.ent.Order.CreateBulk) }),
	)
	compare(
		"for scale: the same with no idgen",
		15,
		afresh(func(size int) { bulk(size, l.ent.PlainOrder.Create, l.ent.PlainOrder.CreateBulk) }),
	)
}
