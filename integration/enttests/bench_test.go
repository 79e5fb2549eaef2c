package enttests

import (
	"fmt"
	"testing"

	"entgo.io/ent/dialect"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
)

// BenchmarkHook shows what the hook and the driver cost for each row. The database
// is a sink that does nothing, so compare differences with "bare", not ratios.
func BenchmarkHook(b *testing.B) {
	drv := wrap(b, dbtest.EntSink(dialect.MySQL), enthook.Config{Store: core.NewMemoryStore()})
	with, without := hooked(drv, drv), ent.NewClient(ent.Driver(dbtest.EntSink(dialect.MySQL)))
	var last int64
	preset := func(c *ent.Client) func() *ent.OrderCreate {
		return func() *ent.OrderCreate {
			last++
			return c.Order.Create().SetID(last)
		}
	}
	for _, size := range []int{1, 100} {
		for _, way := range []struct {
			name   string
			client *ent.Client
			create func() *ent.OrderCreate
		}{
			{"bare", without, preset(without)},
			{"drawn", with, with.Order.Create},
			{"preset", with, preset(with)},
		} {
			b.Run(fmt.Sprintf("rows=%d/%s", size, way.name), func(b *testing.B) {
				b.ReportAllocs()
				ctx, rows := b.Context(), make([]*ent.OrderCreate, size)
				for b.Loop() {
					for i := range rows {
						rows[i] = way.create()
					}
					if size == 1 {
						require.NoError(b, rows[0].Exec(ctx))
					} else {
						require.NoError(b, way.client.Order.CreateBulk(rows...).Exec(ctx))
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/row")
			})
		}
	}
}

// BenchmarkBulkWithChildren saves 100 orders and their 300 items in a transaction, likewise into a sink.
func BenchmarkBulkWithChildren(b *testing.B) {
	drv := wrap(b, dbtest.EntSink(dialect.MySQL), enthook.Config{Store: core.NewMemoryStore()})
	bare := ent.NewClient(ent.Driver(dbtest.EntSink(dialect.MySQL)))
	for name, client := range map[string]*ent.Client{"bare": bare, "drawn": hooked(drv, drv)} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			ctx, last := b.Context(), int64(1<<40)
			setID := func(m interface{ SetID(int64) }) {
				if last++; client == bare {
					m.SetID(last)
				}
			}
			for b.Loop() {
				tx, err := client.Tx(ctx)
				require.NoError(b, err)
				orders := tx.Order.MapCreateBulk(make([]bool, 100), func(c *ent.OrderCreate, _ int) {
					setID(c.Mutation())
				}).SaveX(ctx)
				tx.Item.MapCreateBulk(make([]bool, 300), func(c *ent.ItemCreate, i int) {
					setID(c.SetOrder(orders[i/3]).Mutation())
				}).ExecX(ctx)
				require.NoError(b, tx.Commit())
			}
		})
	}
}
