package enttests

import (
	"fmt"
	"testing"

	"entgo.io/ent/dialect"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/entdb/ent"
)

// BenchmarkHook shows what idgen costs for each row. The database
// is a sink that does nothing, so compare differences with "bare", not ratios.
func BenchmarkHook(b *testing.B) {
	c := onSink(b, dialect.MySQL)
	last := int64(0)
	for _, size := range []int{1, 100} {
		run := func(name string, work func()) {
			b.Run(fmt.Sprintf("rows=%d/%s", size, name), func(b *testing.B) { perRow(b, size, work) })
		}
		plain := func() *ent.PlainOrderCreate { return c.PlainOrder.Create().SetID(1 << 40) }
		run("bare", saving(b, size, plain, c.PlainOrder.CreateBulk))
		run("drawn", saving(b, size, c.Order.Create, c.Order.CreateBulk))
		run("preset", saving(b, size, func() *ent.OrderCreate {
			last++
			return c.Order.Create().SetID(last)
		}, c.Order.CreateBulk))
	}
}

// BenchmarkBulkWithAHook shows that the time for each gapless row does not grow with the bulk.
func BenchmarkBulkWithAHook(b *testing.B) {
	c := onSink(b, dialect.MySQL)
	c.Invoice.Use(wrapping)
	for _, size := range []int{500, 5000} {
		b.Run(fmt.Sprint("rows=", size), func(b *testing.B) {
			create := func() *ent.InvoiceCreate { return c.Invoice.Create().SetTenant(1) }
			perRow(b, size, saving(b, size, create, c.Invoice.CreateBulk))
		})
	}
}

func perRow(b *testing.B, size int, work func()) {
	b.ReportAllocs()
	for b.Loop() {
		work()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/row")
}

// BenchmarkBulkWithChildren saves 100 orders and their 300 items in a transaction, likewise into a sink.
func BenchmarkBulkWithChildren(b *testing.B) {
	ctx, c := b.Context(), onSink(b, dialect.MySQL)
	perRow(b, 400, func() {
		tx, err := c.Tx(ctx)
		require.NoError(b, err)
		orders := tx.Order.MapCreateBulk(make([]bool, 100), func(*ent.OrderCreate, int) {}).SaveX(ctx)
		tx.Item.MapCreateBulk(make([]bool, 300), func(c *ent.ItemCreate, i int) { c.SetOrder(orders[i/3]) }).ExecX(ctx)
		require.NoError(b, tx.Commit())
	})
}
