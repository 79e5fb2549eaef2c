package core_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/series"
)

func nextOf(t *testing.T, series *core.Series, row core.Row) int64 {
	t.Helper()
	n, err := series.Next(t.Context(), row)
	require.NoError(t, err)
	return n
}

// engineOf returns s as the ORM adapters see it.
func engineOf(s *core.Series) *series.Series { return (*series.Series)(s) }

// tables answers as an ORM adapter does.
type tables struct {
	highest func(context.Context, series.Question) (int64, error)
}

func (t *tables) Highest(ctx context.Context, q series.Question) (int64, error) {
	return t.highest(ctx, q)
}

func addTables(
	t *testing.T, gen *core.Generator, highest func(context.Context, series.Question) (int64, error),
) (remove func()) {
	list, added := &engineOf(seriesOn(t, gen, "snowflake")).Engine().Tables, &tables{highest}
	list.Add(added)
	return func() { list.Remove(added) }
}

func tableUpTo(highest int64, reads *int) func(context.Context, series.Question) (int64, error) {
	return func(context.Context, series.Question) (int64, error) {
		*reads++
		return highest, nil
	}
}

func TestANewCounterStartsAboveItsTablesWhateverComesFirst(t *testing.T) {
	ctx := t.Context()
	series := func(gen *core.Generator) *core.Series { return seriesOn(t, gen, "segment,biz=order") }
	for name, first := range map[string]func(*core.Generator) error{
		"Segment.Fill": func(gen *core.Generator) error { return gen.Segment("order").Fill(ctx, make([]int64, 2)) },
		"Segment.Warm": func(gen *core.Generator) error { return gen.Segment("order").Warm(ctx) },
		"Segment.Skip": func(gen *core.Generator) error { return gen.Segment("order").Skip(ctx, 7) },
		"Series.Next":  func(gen *core.Generator) error { _, err := series(gen).Next(ctx, core.Row{}); return err },
		"Series.Fill":  func(gen *core.Generator) error { return series(gen).Fill(ctx, core.Row{}, make([]int64, 2)) },
		"Series.Warm":  func(gen *core.Generator) error { return series(gen).Warm(ctx) },
		"Series.Skip":  func(gen *core.Generator) error { return series(gen).Skip(ctx, core.Row{}, 7) },
	} {
		for _, scope := range []core.Scope{corestore.ScopeBackground, corestore.ScopeCaller} {
			store, reads := &link{Store: core.NewMemoryStore(), scope: scope}, 0
			gen, peer := newGenerator(t, store, core.Config{}), newGenerator(t, store, core.Config{})
			addTables(t, gen, tableUpTo(5000, &reads))
			addTables(t, gen, tableUpTo(20, &reads))
			addTables(t, peer, tableUpTo(5000, &reads))
			require.NoError(t, first(gen), name)
			require.Greater(t, next(t, peer.Segment("order")), int64(5000), name)
			require.Greater(t, fill(t, gen.Segment("order"), 5000)[0], int64(5000), name)
			require.Equal(t, 2, reads, "%s: a counter that exists costs no read", name)
		}
	}
}

func TestEachKindOfCounterStartsAboveItsTables(t *testing.T) {
	tenant := core.Row{Per: []core.Value{{Text: "7"}}}
	for text, want := range map[string]int64{
		"segment,biz=a,per=T": 101, "gapless,biz=a,per=T": 101, "segment,biz=a,per=T,shard=T%16": 112,
		"segment,biz=a,per=T,start=500": 500,
	} {
		gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
		remove := addTables(t, gen, func(_ context.Context, q series.Question) (int64, error) {
			require.Equal(t, 1, q.Family.PerCount)
			require.Equal(t, tenant.Per, q.Row.Per)
			return 100, nil
		})
		require.Equal(t, want, nextOf(t, seriesOn(t, gen, text), tenant), text)

		remove()
		own := seriesOn(t, gen, text).StartAbove(func(context.Context, core.Row) (int64, error) { return 1599, nil })
		require.EqualValues(t, 1600, nextOf(t, own, core.Row{Per: []core.Value{{Text: "8"}}}), text)
	}
}

func TestATablesErrorStoresNothing(t *testing.T) {
	objection := errors.New("the table has rows")
	for _, text := range []string{"segment,biz=a", "segment,biz=a,scramble=9", "gapless,biz=a"} {
		store := core.NewMemoryStore()
		gen := newGenerator(t, store, core.Config{})
		addTables(t, gen, func(context.Context, series.Question) (int64, error) { return 0, objection })
		for range 2 {
			_, err := seriesOn(t, gen, text).Next(t.Context(), core.Row{})
			require.ErrorIs(t, err, objection, text)
		}
		stored, _ := store.ReadCounters(t.Context(), []string{"a"})
		key, _ := store.LoadKey(t.Context(), "a", core.ScrambleKey{})
		require.Equal(t, []int64{0}, stored)
		require.Zero(t, key)
	}
}

func TestTablesMayObjectToANewKeyButNotToARivalsRows(t *testing.T) {
	const text = "segment,biz=a,scramble=9"
	store, objection := core.NewMemoryStore(), errors.New("the table has rows")
	gen, rival := newGenerator(t, store, core.Config{}), newGenerator(t, store, core.Config{})
	next(t, rival.Segment("a")) // a counter with no key
	meanwhile := func() {}
	addTables(t, gen, func(context.Context, series.Question) (int64, error) {
		meanwhile()
		return 0, objection
	})
	require.ErrorIs(t, seriesOn(t, gen, text).Warm(t.Context()), objection)

	meanwhile = func() { nextOf(t, seriesOn(t, rival, text), core.Row{}) }
	nextOf(t, seriesOn(t, gen, text), core.Row{})
	meanwhile = func() { nextOf(t, seriesOn(t, rival, text+",reset=year"), core.Row{}) }
	nextOf(t, seriesOn(t, gen, text+",reset=year"), core.Row{})
}

func TestStoredAndRaise(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	public := seriesOn(t, gen, "segment,biz=a,shard=T%4")
	sharded := engineOf(public)
	stored := func() int64 {
		n, err := sharded.Stored(t.Context(), core.Row{})
		require.NoError(t, err)
		return n
	}
	sharded.Raise(core.Row{}, 403)
	require.Zero(t, stored())
	require.EqualValues(t, 404, nextOf(t, public, core.Row{}))
	require.EqualValues(t, 4403, stored())
	sharded.Engine().Collisions.Add(1)
	require.EqualValues(t, 1, gen.Stats().Collisions)
}
