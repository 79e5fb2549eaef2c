package enttests

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"testing"

	"entgo.io/ent/dialect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
)

// wrapping is the least that a hook can be and still do something.
func wrapping(next ent.Mutator) ent.Mutator {
	return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) { return next.Mutate(ctx, m) })
}

// allocations counts them per row, for bulks of the given size or, with 0, for single creates.
func allocations[C interface{ Exec(context.Context) error }, B interface{ Exec(context.Context) error }](
	t *testing.T, bulk int, create func() C, createBulk func(...C) B,
) float64 {
	ctx, rows := t.Context(), make([]C, bulk)
	return testing.AllocsPerRun(200, func() {
		if bulk == 0 {
			require.NoError(t, create().Exec(ctx))
			return
		}
		for i := range rows {
			rows[i] = create()
		}
		require.NoError(t, createBulk(rows...).Exec(ctx))
	}) / float64(max(bulk, 1))
}

// TestAllocations is not parallel, since it counts those of the whole process.
func TestAllocations(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok &&
		slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("with the race detector, sync.Pool drops items on purpose")
	}
	const id = 1 << 40 // Go boxes small integers for free
	for _, name := range []string{dialect.MySQL, dialect.Postgres, dialect.SQLite} {
		for _, inTx := range []bool{false, true} {
			for _, bulk := range []int{0, 20} {
				t.Run(fmt.Sprintf("%s, transaction %t, bulk %d", name, inTx, bulk), func(t *testing.T) {
					drv := wrap(t, dbtest.EntSink(name), enthook.Config{Store: core.NewMemoryStore()})
					drv.Generator().Segment("order", core.Start(id), core.Step(1<<20))
					client := func(on dialect.Driver, install func(*ent.Client)) *ent.Client {
						c := ent.NewClient(ent.Driver(on))
						install(c)
						if !inTx {
							return c
						}
						tx, err := c.Tx(t.Context())
						require.NoError(t, err)
						return tx.Client()
					}
					without := client(dbtest.EntSink(name), func(*ent.Client) {})
					with := client(drv, func(c *ent.Client) { c.Use(drv.Hook()) })

					preset := allocations(
						t,
						bulk,
						func() *ent.OrderCreate { return without.Order.Create().SetID(id) },
						without.Order.CreateBulk,
					)
					segment := allocations(t, bulk, with.Order.Create, with.Order.CreateBulk) - preset
					preset = allocations(
						t,
						bulk,
						func() *ent.EventCreate { return without.Event.Create().SetID(id) },
						without.Event.CreateBulk,
					)
					snowflake := allocations(t, bulk, with.Event.Create, with.Event.CreateBulk) - preset
					assert.LessOrEqual(t, segment, 3.0)
					assert.LessOrEqual(t, snowflake, 3.0)

					untagged := func(c *ent.Client) float64 {
						return allocations(
							t,
							bulk,
							func() *ent.PlainOrderCreate { return c.PlainOrder.Create().SetID(id) },
							c.PlainOrder.CreateBulk,
						)
					}
					everywhere := untagged(with)
					assert.LessOrEqual(t, everywhere, untagged(client(dbtest.EntSink(name), func(c *ent.Client) { c.Use(wrapping) })),
						"no more than any hook")
					selective := client(drv, func(c *ent.Client) { c.Order.Use(drv.Hook()) })
					selective.Order.Create().ExecX(t.Context())
					assert.Equal(t, untagged(without), untagged(selective), "the driver adds nothing")
					t.Logf(
						"added per row: segment %.2f, snowflake %.2f, no tag %.2f",
						segment,
						snowflake,
						everywhere-untagged(without),
					)
				})
			}
		}
	}
}
