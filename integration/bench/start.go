package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/manymodels"
	"github.com/idgen/idgen/integration/relay"
)

// start measures a process from its first connection to its first row, on a database that an earlier one has used. That
// row has a segment key, a snowflake and a tenant's gapless number.
func start(b *bench) {
	b.table("From start to the first row",
		"Database", "ORM", "Models", "Round trips", "Connections", "With 1 ms of delay", "With 20 ms")
	most := max(b.scaled(len(manymodels.Models())), manymodels.Kinds)
	for _, e := range dbtest.Servers() {
		if os.Getenv(e.Variable) == "" {
			b.row(e.Name, "skipped: set "+e.Variable)
			continue
		}
		d := b.database(e)
		check(manymodels.Install(context.Background(), d, manymodels.Models()[:most]))
		wire, through, err := relay.Start(d, 0)
		check(err)
		b.atEnd(func() error { wire.Close(); return nil })
		for _, orm := range []struct {
			name string
			run  manymodels.ORM
		}{{"GORM", manymodels.GORM}, {"ent", manymodels.Ent}} {
			for _, models := range []int{1, most} {
				var counts relay.Counts
				after := func(delay time.Duration) trial {
					return func() float64 {
						wire.SetDelay(time.Duration(b.scaled(int(delay))))
						var took float64
						counts, took = startOnce(wire, through, orm.run, manymodels.Models()[:models])
						return took
					}
				}
				times := b.alternate(3, after(time.Millisecond), after(20*time.Millisecond))
				b.row(e.Name, orm.name, fmt.Sprint(models), fmt.Sprint(counts.Trips), fmt.Sprint(counts.Connections),
					times[0].String(), times[1].String())
			}
		}
	}
}

// startOnce returns the traffic and the nanoseconds up to the first row of the first of models.
func startOnce(
	wire *relay.Relay, d dbtest.Database, run manymodels.ORM, models []any,
) (counts relay.Counts, ns float64) {
	var stop func() error
	var err error
	counts = wire.Count(func() { ns = timed(1, func() { stop, err = run(context.Background(), d, models, models[0]) })() })
	check(errors.Join(err, stop()))
	return counts, ns
}
