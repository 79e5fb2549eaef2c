package storetests

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// drawAndRestart keeps starting a generator, drawing whole ticks and closing it, until ctx ends.
// A new generator prefers a lapsed row, so it also takes over those of backfills.
func drawAndRestart(ctx context.Context, t *testing.T, store core.Store, cfg core.Config, drew func([]int64)) {
	for ctx.Err() == nil {
		gen, err := core.New(store, cfg)
		if !assert.NoError(t, err) {
			return
		}
		ids := make([]int64, 5000)
		if assert.NoError(t, gen.Snowflake().Fill(t.Context(), ids)) {
			drew(ids)
		}
		assert.NoError(t, gen.Close())
		time.Sleep(50 * time.Millisecond)
	}
}

// backfillAt returns an id for each time, and checks that it decodes to that time.
func backfillAt(t *testing.T, gen *core.Generator, times []time.Time) []int64 {
	backfill, err := gen.Backfill(t.Context())
	if !assert.NoError(t, err) {
		return nil
	}
	ids, layout := make([]int64, len(times)), gen.Config().Layout
	for i, at := range times {
		if ids[i], err = backfill.At(t.Context(), at); err != nil {
			t.Error(err)
			return nil
		}
		if parts, err := layout.Decode(ids[i]); err != nil || !parts.Time.Equal(at) {
			t.Errorf("the id for %s decodes to %s (%v)", at, parts.Time, err)
			return nil
		}
	}
	return ids
}

func TestAMillionPastTimesBesideAFleetAndASecondBackfill(t *testing.T) {
	dbtest.Each(t, append(dbtest.Servers(), dbtest.SQLite), func(t *testing.T, d dbtest.Database) {
		cfg := core.Config{Workers: core.WorkerRange(0, 15), WaitTimeout: time.Minute}
		var mu sync.Mutex
		var all []int64
		collect := func(ids []int64) {
			mu.Lock()
			defer mu.Unlock()
			all = append(all, ids...)
		}
		running, stop := context.WithCancel(t.Context())
		var fleet sync.WaitGroup
		defer fleet.Wait()
		defer stop()

		// The rows have random times, a tick that live ids have filled, and the present.
		first, _ := open(t, d)
		live := make([]int64, 3*4096)
		require.NoError(t, first.Snowflake().Fill(t.Context(), live))
		require.NoError(t, first.Close())
		collect(live)
		full, err := core.DefaultLayout().Decode(live[len(live)/2])
		require.NoError(t, err)
		for range 3 {
			store := newStore(t, d, d.Open(t), leafdao.Config{})
			fleet.Go(func() { drawAndRestart(running, t, store, cfg, collect) })
		}
		dice, times := rand.New(rand.NewPCG(1, 2)), make([]time.Time, 1_000_000)
		for i := range times {
			times[i] = full.Time
			if i >= 10_000 {
				times[i] = full.Time.Add(-time.Duration(dice.Int64N(1<<(10+i%25))) * time.Millisecond)
			}
		}
		times[len(times)-1] = time.Now().Truncate(time.Millisecond)
		dice.Shuffle(len(times), func(i, j int) { times[i], times[j] = times[j], times[i] })

		var imports sync.WaitGroup
		for _, rows := range [][]time.Time{times, times[:100_000]} {
			gen := newGenerator(t, newStore(t, d, d.Open(t), leafdao.Config{}), cfg)
			imports.Go(func() { collect(backfillAt(t, gen, rows)) })
		}
		imports.Wait()
		stop()
		fleet.Wait()

		require.Greater(t, len(all), 1_100_000+len(live))
		slices.Sort(all)
		assert.Zero(t, len(all)-len(slices.Compact(all)), "ids that were issued twice")
	})
}

func TestABackfillInASQLiteTransactionIsRefused(t *testing.T) {
	gen, db := open(t, dbtest.SQLite.Create(t))
	tx, err := db.Begin()
	require.NoError(t, err)
	defer func() { _ = tx.Rollback() }()
	_, err = gen.Backfill(leafdao.WithTx(t.Context(), tx))
	assert.ErrorIs(t, err, core.ErrUnsupported)
}
