package core_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

var lastSummer = time.Date(2024, 7, 1, 0, 0, 0, 0, time.UTC)

func newBackfill(t *testing.T, store core.Store, cfg core.Config, opts ...core.SnowflakeOption) *core.Backfill {
	t.Helper()
	b, err := newGenerator(t, store, cfg).Backfill(t.Context(), opts...)
	require.NoError(t, err)
	return b
}

func idAt(t *testing.T, b *core.Backfill, at time.Time) int64 {
	t.Helper()
	id, err := b.At(t.Context(), at)
	require.NoError(t, err)
	return id
}

func TestBackfillTakesOnlyPastTimes(t *testing.T) {
	bubble(t, func(t *testing.T) {
		b, epoch := newBackfill(t, newLink(), core.Config{}), core.DefaultLayout().Epoch
		for _, at := range []time.Time{
			newYear, epoch, lastSummer.In(time.FixedZone("", 3600)), newYear.Add(999 * time.Microsecond),
		} {
			assert.Equal(t, at.UTC().Truncate(time.Millisecond), timeOf(t, idAt(t, b, at)))
		}
		for at, cause := range map[time.Time]string{
			{}: "before the layout's epoch", epoch.Add(-1): "before the layout's epoch",
			newYear.Add(time.Millisecond): "in the future", newYear.AddDate(300_000_000, 0, 0): "in the future",
		} {
			_, err := b.At(t.Context(), at)
			assert.ErrorIs(t, err, core.ErrInvalidID)
			assert.ErrorContains(t, err, cause)
		}
	})
}

func TestMoreRowsAtOneInstantThanATickHolds(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, l := newLink(), core.JavaScriptLayout()
		b := newBackfill(t, store, core.Config{Layout: l})
		ids := make([]int64, 16*256)
		for i := range ids {
			ids[i] = idAt(t, b, lastSummer)
			require.Equal(t, lastSummer, decode(t, l, ids[i]).Time)
		}
		rising(t, slices.Sorted(slices.Values(ids))...)
		_, err := b.At(t.Context(), lastSummer)
		assert.ErrorIs(t, err, core.ErrExhausted)
		idAt(t, b, lastSummer.Add(l.Tick))
		assert.Len(t, leases(t, store), 16)
	})
}

func TestBackfillInShardsAndInReverse(t *testing.T) {
	bubble(t, func(t *testing.T) {
		b := newBackfill(t, newLink(), core.Config{}, core.Reverse())
		var ids []int64
		for i := range int64(3000) {
			at := lastSummer.Add(time.Duration(i%3) * time.Hour)
			id, err := b.AtInShard(t.Context(), at, 16, i*7%16)
			require.NoError(t, err)
			require.Equal(t, i*7%16, id%16)
			require.Equal(t, at, timeOf(t, core.DefaultLayout().Reverse(id)))
			ids = append(ids, id)
		}
		rising(t, slices.Sorted(slices.Values(ids))...)
		_, err := b.AtInShard(t.Context(), lastSummer, 3, 0)
		assert.ErrorIs(t, err, core.ErrInvalidConfig)
	})
}

func TestBackfilledIDsSpreadOverShards(t *testing.T) {
	bubble(t, func(t *testing.T) {
		b := newBackfill(t, newLink(), core.Config{})
		var shards [16]int
		for i := range 200 * len(shards) {
			shards[idAt(t, b, lastSummer.Add(time.Duration(i)*time.Minute))%16]++
		}
		assert.Greater(t, slices.Min(shards[:]), 100)
	})
}

func TestBackfillNeverGivesIDZero(t *testing.T) {
	b := newBackfill(t, newLink(), core.Config{Workers: core.PinWorker(0, 0)})
	assert.EqualValues(t, 1, idAt(t, b, core.DefaultLayout().Epoch))
}

func TestBackfillNeedsAWorkerIDThatWasNeverUsed(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, cfg := core.NewMemoryStore(), core.Config{Workers: core.WorkerRange(0, 1)}
		earlier := start(t, store, cfg)
		require.Zero(t, earlier.workerID(t))
		require.NoError(t, earlier.Close())
		time.Sleep(time.Hour)
		assert.EqualValues(t, 1, decode(t, core.DefaultLayout(), idAt(t, newBackfill(t, store, cfg), newYear)).WorkerID)
		_, err := newGenerator(t, store, cfg).Backfill(t.Context())
		assert.ErrorIs(t, err, core.ErrNoWorker)
	})
}

func TestTwoBackfillsOfOneGeneratorShareNoWorkerID(t *testing.T) {
	bubble(t, func(t *testing.T) {
		gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
		var workers [2]int64
		for i := range workers {
			b, err := gen.Backfill(t.Context())
			require.NoError(t, err)
			workers[i] = decode(t, core.DefaultLayout(), idAt(t, b, lastSummer)).WorkerID
		}
		assert.NotEqual(t, workers[0], workers[1])
	})
}

func TestALostAnswerCostsABackfillNoWorkerID(t *testing.T) {
	bubble(t, func(t *testing.T) {
		lost := false
		store := &link{Store: core.NewMemoryStore(), around: func(_ context.Context, name string, call func() error) error {
			if err := call(); name != "swap" || lost {
				return err
			}
			lost = true
			return errStore
		}}
		idAt(t, newBackfill(t, store, core.Config{Workers: core.PinWorker(0, 0)}), lastSummer)
		assert.True(t, lost)
	})
}

// With one worker id, a backfill and live generators have to share its row.
func TestBackfillKeepsItsPastAndNoMore(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, cfg := core.NewMemoryStore(), core.Config{Workers: core.PinWorker(0, 0)}
		gen := newGenerator(t, store, cfg)
		b, err := gen.Backfill(t.Context())
		require.NoError(t, err)
		time.Sleep(time.Hour)
		reached := time.Now().UTC()
		backfilled := idAt(t, b, reached)
		assert.Equal(t, reached, timeOf(t, backfilled))

		assert.True(t, timeOf(t, next(t, gen.Snowflake())).After(reached))
		_, err = b.At(t.Context(), time.Now())
		assert.ErrorIs(t, err, core.ErrNoWorker)

		require.NoError(t, gen.Close())
		_, err = b.At(t.Context(), lastSummer)
		assert.ErrorIs(t, err, core.ErrClosed)
		slow := start(
			t,
			store,
			core.Config{Workers: cfg.Workers, Now: func() time.Time { return time.Now().Add(-time.Second) }},
		)
		assert.True(t, timeOf(t, next(t, slow.Snowflake())).After(reached))
	})
}

func TestBackfillsThatCannotBeSafe(t *testing.T) {
	bubble(t, func(t *testing.T) {
		for want, store := range map[error]core.Store{
			core.ErrInvalidConfig: nil,
			core.ErrUnsupported:   &link{Store: core.NewMemoryStore(), scope: corestore.ScopeTransaction},
			core.ErrTimeout:       slowLink(time.Hour),
			errStore: &link{Store: core.NewMemoryStore(), around: func(_ context.Context, name string, call func() error) error {
				if err := call(); name != "swap" {
					return err
				}
				return errStore
			}},
		} {
			b, err := newGenerator(t, store, core.Config{Workers: core.PinWorker(0, 0)}).Backfill(t.Context())
			assert.Nil(t, b)
			assert.ErrorIs(t, err, want)
		}
	})
}

func ExampleGenerator_Backfill() {
	ctx := context.Background()
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	if err != nil {
		panic(err)
	}
	defer func() { _ = gen.Close() }()

	backfill, err := gen.Backfill(ctx) // once for the whole import
	if err != nil {
		panic(err)
	}
	id, err := backfill.At(ctx, time.Date(2021, 3, 14, 9, 30, 0, 0, time.UTC))
	if err != nil {
		panic(err)
	}
	parts, _ := core.DefaultLayout().Decode(id)
	fmt.Println(parts.Time)
	// Output: 2021-03-14 09:30:00 +0000 UTC
}

func BenchmarkBackfill(b *testing.B) {
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	require.NoError(b, err)
	defer func() { _ = gen.Close() }()
	backfill, err := gen.Backfill(b.Context())
	require.NoError(b, err)
	for at := lastSummer; b.Loop(); at = at.Add(time.Millisecond) {
		if _, err := backfill.At(b.Context(), at); err != nil {
			b.Fatal(err)
		}
	}
}
