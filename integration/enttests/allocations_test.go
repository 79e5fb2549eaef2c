package enttests

import (
	"context"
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

// onSink returns a client whose database does nothing.
func onSink(t testing.TB, dialectName string) *ent.Client {
	return openOrders(t, dbtest.EntSink(dialectName), enthook.Config{Store: core.NewMemoryStore()})
}

// saving returns the work of saving size rows, by a single create if that is 1.
func saving[C, B saver](t testing.TB, size int, create func() C, createBulk func(...C) B) func() {
	ctx, rows := t.Context(), make([]C, size)
	return func() {
		for i := range rows {
			rows[i] = create()
		}
		if size == 1 {
			require.NoError(t, rows[0].Exec(ctx))
		} else {
			require.NoError(t, createBulk(rows...).Exec(ctx))
		}
	}
}

// TestAllocations is not parallel, since it counts those of the whole process.
func TestAllocations(t *testing.T) {
	if build, ok := debug.ReadBuildInfo(); ok &&
		slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("with the race detector, sync.Pool drops items on purpose")
	}
	const id = 1 << 40 // Go boxes small integers for free
	for _, name := range []string{dialect.MySQL, dialect.Postgres, dialect.SQLite} {
		for size, limit := range map[int]float64{1: 4, 20: 3.5} {
			c := onSink(t, name)
			c.IDGenerator().Segment("order", core.Start(id), core.Step(1<<20))
			count := func(work func()) float64 { return testing.AllocsPerRun(200, work) / float64(size) }
			preset := func() *ent.PlainOrderCreate { return c.PlainOrder.Create().SetID(id) }
			plain := count(saving(t, size, preset, c.PlainOrder.CreateBulk))
			segment := count(saving(t, size, c.Order.Create, c.Order.CreateBulk)) - plain
			snowflake := count(saving(t, size, c.Event.Create, c.Event.CreateBulk)) - plain
			t.Logf("%s, %d rows: a segment id adds %.2f to each, and a snowflake %.2f", name, size, segment, snowflake)
			assert.LessOrEqual(t, max(segment, snowflake), limit, "%s, %d rows", name, size)
		}
	}
}
