package core_test

import (
	"context"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

type skipper interface {
	Skip(ctx context.Context, ids ...int64) error
}

func mustSkip(t *testing.T, s skipper, ids ...int64) {
	t.Helper()
	require.NoError(t, s.Skip(t.Context(), ids...))
}

func TestSkipInHand(t *testing.T) {
	eachCommittingScope(t, func(t *testing.T, store *link) {
		s := newGenerator(t, store, core.Config{}).Segment("order")
		next(t, s)
		mustSkip(t, s, 2)
		assert.EqualValues(t, 3, next(t, s))
		mustSkip(t, s, 9, 20, 1, 0, -5, math.MinInt64)
		mustSkip(t, s)
		assert.EqualValues(t, 21, next(t, s))
		assert.EqualValues(t, 1, store.calls.Load())
		assert.Zero(t, testing.AllocsPerRun(10, func() { _ = s.Skip(t.Context(), 5, 30) }))
	})
}

func TestSkipInTheNextSegment(t *testing.T) {
	bubble(t, func(t *testing.T) {
		gen := newGenerator(t, newLink(), core.Config{})
		s := gen.Segment("order")
		fill(t, s, 100)
		require.True(t, segmentStats(gen).NextReady)
		mustSkip(t, s, 1500)
		assert.EqualValues(t, 1501, next(t, s))
	})
}

func TestSkipOfAPeersIDsCostsNone(t *testing.T) {
	eachCommittingScope(t, func(t *testing.T, store *link) {
		s := newGenerator(t, store, core.Config{}).Segment("order")
		next(t, s)
		peers := fill(t, newGenerator(t, store.Store, core.Config{}).Segment("order"), 50)
		for _, id := range peers {
			mustSkip(t, s, id)
		}
		mustSkip(t, s, 1999, 7)
		assert.EqualValues(t, 8, next(t, s))
		synctest.Wait()
		assert.EqualValues(t, 2, store.calls.Load(), "one call to learn how high the counter is")
		assert.EqualValues(t, 2000, storedCounter(t, store))
		assert.EqualValues(t, 1000, s.HighestReserved())
	})
}

func TestSkipAboveTheCounter(t *testing.T) {
	eachCommittingScope(t, func(t *testing.T, store *link) {
		s := newGenerator(t, store, core.Config{}).Segment("order")
		mustSkip(t, s, 1)
		assert.EqualValues(t, 2, next(t, s))
		mustSkip(t, s, 1_000_000, 5)
		assert.EqualValues(t, 1_000_001, next(t, s))
		assert.EqualValues(t, 2, store.calls.Load())
		assert.EqualValues(t, 1_001_000, storedCounter(t, store))

		mustSkip(t, s, 1_001_001)
		assert.Less(t, storedCounter(t, store), int64(1_005_000), "one jump is no import")
	})
}

func TestImportsMakeFewWritesAndBurnLittle(t *testing.T) {
	const rows = 100_000
	for _, stride := range []int64{1, 7, 5000, 1e9} {
		eachCommittingScope(t, func(t *testing.T, store *link) {
			gen := newGenerator(t, store, core.Config{})
			s, span := gen.Segment("order"), rows*stride
			for id := stride; id <= span; id += stride {
				if err := s.Skip(t.Context(), id); err != nil {
					t.Fatal(err)
				}
			}
			t.Logf(
				"stride %d: %d calls, counter at %.2f of the span",
				stride,
				store.calls.Load(),
				float64(storedCounter(t, store))/float64(span),
			)
			assert.LessOrEqual(t, store.calls.Load(), int64(35), "stride %d", stride)
			assert.LessOrEqual(t, storedCounter(t, store), 2*span, "stride %d", stride)
			assert.Equal(t, span+1, next(t, s))
			assert.EqualValues(t, 1000, segmentStats(gen).Step)
		})
	}
}

func TestImportLeavesRoomInCommonColumns(t *testing.T) {
	for _, limit := range []int64{math.MaxInt32, 1 << 53} {
		eachCommittingScope(t, func(t *testing.T, store *link) {
			s := newGenerator(t, store, core.Config{}).Segment("order")
			for percent := range int64(95) {
				mustSkip(t, s, limit/100*percent)
			}
			assert.Less(t, storedCounter(t, store), limit)
		})
	}
}

func TestSkipNearTheEndOfInt64(t *testing.T) {
	const end = math.MaxInt64
	eachCommittingScope(t, func(t *testing.T, store *link) {
		gen := newGenerator(t, store, core.Config{})
		s := gen.Segment("order")
		mustSkip(t, s, end, end-1, end-5000, 3)
		assert.EqualValues(t, 4, next(t, s))
		assert.EqualValues(t, 1003, storedCounter(t, store))

		s = gen.Segment("late", core.Start(end-10), core.Step(2))
		mustSkip(t, s, end-6, end)
		assert.EqualValues(t, end-5, next(t, s))
		mustSkip(t, s, end-1)
		assert.ErrorIs(t, failure(t, s), core.ErrExhausted)
		mustSkip(t, s, end-1, end)
	})
}

func TestSkipWaitsForARangeThatIsOnItsWay(t *testing.T) {
	bubble(t, func(t *testing.T) {
		s := newGenerator(t, slowLink(time.Second), core.Config{}).Segment("order")
		var drawn int64
		var wg sync.WaitGroup
		wg.Go(func() { drawn = next(t, s) })
		synctest.Wait()
		assert.Equal(t, time.Second, took(func() { mustSkip(t, s, 1) }))
		wg.Wait()
		assert.EqualValues(t, 2, drawn)
	})
}

func TestSkipWithAStoreThatDropsIfBelow(t *testing.T) {
	bubble(t, func(t *testing.T) {
		shared := core.NewMemoryStore()
		s := newGenerator(t, newStoreFunc(func(req core.SegmentRequest) (core.SegmentResult, error) {
			req.IfBelow = 0
			return shared.ReserveSegment(t.Context(), req)
		}), core.Config{}).Segment("order")
		next(t, s)
		mustSkip(t, s, next(t, newGenerator(t, shared, core.Config{}).Segment("order")))
		ids := fill(t, s, 1000)
		assert.Equal(t, []int64{2, 2001}, []int64{ids[0], ids[999]}, "the range that it gave is kept for later")
		mustSkip(t, s, 9000)
		assert.EqualValues(t, 9001, next(t, s))
	})
}

func TestSkipReportsFailures(t *testing.T) {
	eachCommittingScope(t, func(t *testing.T, store *link) {
		gen := newGenerator(t, store, core.Config{})
		s := gen.Segment("order")
		next(t, s)
		store.down.Store(true)
		mustSkip(t, s, 5)
		assert.ErrorIs(t, s.Skip(t.Context(), 5000), errStore)
		assert.EqualValues(t, 6, next(t, s))
		assert.ErrorIs(t, gen.Segment("").Skip(t.Context(), 1), core.ErrInvalidBiz)
		require.NoError(t, gen.Close())
		assert.ErrorIs(t, s.Skip(t.Context(), 1), core.ErrClosed)
	})
}

func TestSkipInATransaction(t *testing.T) {
	store := newFileStore()
	s := newGenerator(t, store, core.Config{}).Segment("order")
	skipAndEnd := func(commit bool, id int64) {
		store.transaction(t.Context(), commit, func(ctx context.Context) {
			require.NoError(t, s.Skip(ctx, id))
			assert.Equal(t, id, store.counters["order"].Last)
		})
	}
	skipAndEnd(false, 50)
	skipAndEnd(true, 50) // the first was rolled back, so this must write again
	skipAndEnd(false, 70)
	assert.EqualValues(t, 71, next(t, s))
}

func TestSkipInATransactionOvertakesAReservation(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newFileStore()
		store.afterCommit = func() { time.Sleep(time.Second) }
		s := newGenerator(t, store, core.Config{}).Segment("order")
		var wg sync.WaitGroup
		wg.Go(func() { assert.NoError(t, s.Warm(t.Context())) })
		synctest.Wait()
		store.transaction(t.Context(), true, func(ctx context.Context) { require.NoError(t, s.Skip(ctx, 1)) })
		wg.Wait()
		assert.EqualValues(t, 2, next(t, s))
	})
}

func TestDroppedIDsAreNotLoad(t *testing.T) {
	for name, drop := range map[string]func(gen *core.Generator, id int64) error{
		"Start": func(gen *core.Generator, id int64) error { gen.Segment("order", core.Start(id+1)); return nil },
		"Skip":  func(gen *core.Generator, id int64) error { return gen.Segment("order").Skip(context.Background(), id) },
	} {
		t.Run(name, func(t *testing.T) {
			eachCommittingScope(t, func(t *testing.T, store *link) {
				gen := newGenerator(t, store, core.Config{})
				for range 20 {
					fill(t, gen.Segment("order"), 150)
					require.NoError(t, drop(gen, segmentStats(gen).Highest))
				}
				assert.EqualValues(t, 1000, segmentStats(gen).Step)

				for range 200 {
					ids := fill(t, gen.Segment("order"), 100)
					require.NoError(t, drop(gen, ids[99]+1))
					synctest.Wait()
				}
				assert.GreaterOrEqual(t, segmentStats(gen).Step, int64(8000), "real load with a few drops")
			})
		})
	}
}
