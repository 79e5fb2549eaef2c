package core_test

import (
	"context"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/segment"
)

// evictAll lets every scope fall idle, and uses another.
func evictAll(gen *core.Generator) {
	time.Sleep(segment.MaxScopeIdle)
	gen.ScopedSegment("order", "another")
}

func TestScopesAreCountedByBiz(t *testing.T) {
	bubble(t, func(t *testing.T) {
		gen := newGenerator(t, newLink(), core.Config{})
		assert.EqualValues(t, 5000, next(t, gen.ScopedSegment("order", "a", core.Start(5000))))
		assert.EqualValues(t, 1, next(t, gen.ScopedSegment("order", "b")))
		assert.EqualValues(t, 2, next(t, gen.ScopedSegment("order", "b")))
		assert.Equal(
			t,
			[]core.SegmentStats{{Biz: "order", InHand: 998, Highest: 5999, Step: 1000, Fetches: 2, Waits: 2, Scopes: 2}},
			gen.Stats().Segments,
		)

		assert.ErrorIs(t, failure(t, gen.ScopedSegment("", "a")), core.ErrInvalidBiz)
		require.NoError(t, gen.Close())
		assert.ErrorIs(t, failure(t, gen.ScopedSegment("order", "b")), core.ErrClosed)
	})
}

func TestScopeThatIsUsedOnceCostsOneReservation(t *testing.T) {
	eachCommittingScope(t, func(t *testing.T, store *link) {
		gen := newGenerator(t, store, core.Config{})
		fill(t, gen.ScopedSegment("order", "a", core.Step(1)), 1)
		fill(t, gen.ScopedSegment("order", "b"), 500)
		fill(t, gen.ScopedSegment("order", "c"), 5000)
		assert.EqualValues(t, 3, segmentStats(gen).Fetches)

		next(t, gen.ScopedSegment("order", "b"))
		assert.Equal(t, store.scope == corestore.ScopeBackground, segmentStats(gen).NextReady, "a second use prefetches")
	})
}

func TestOldScopesLeaveAndBusyOnesStay(t *testing.T) {
	bubble(t, func(t *testing.T) {
		gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
		heap, goroutines, busy := liveHeap(), runtime.NumGoroutine(), int64(0)
		next(t, gen.ScopedSegment("order", "old"))
		for i := range 2 * segment.MaxScopes {
			gen.ScopedSegment("order", strconv.Itoa(i))
			if i%1000 == 0 {
				busy++
				require.Equal(t, busy, next(t, gen.ScopedSegment("order", "busy")))
			}
		}
		assert.EqualValues(t, segment.MaxScopes, segmentStats(gen).Scopes)
		assert.Less(t, liveHeap()-heap, int64(32e6))
		assert.EqualValues(t, 1001, next(t, gen.ScopedSegment("order", "old")))

		time.Sleep(segment.MaxScopeIdle)
		for range segment.MaxScopes {
			gen.ScopedSegment("order", "busy")
		}
		assert.EqualValues(t, 1, segmentStats(gen).Scopes)
		assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
	})
}

func TestScopeThatIsEvictedWhileHeld(t *testing.T) {
	eachCommittingScope(t, func(t *testing.T, store *link) {
		gen := newGenerator(t, store, core.Config{})
		held := gen.ScopedSegment("order", "a", core.Step(100))
		evictAll(gen)
		assert.EqualValues(t, 1, next(t, held))
		evictAll(gen)
		assert.EqualValues(t, 101, next(t, gen.ScopedSegment("order", "a")))
		mustSkip(t, held, 102)
		assert.EqualValues(t, 103, next(t, gen.ScopedSegment("order", "a")))
		assert.EqualValues(t, 104, next(t, held))
	})
}

func TestScopeThatWaitsForTheStoreIsNotEvicted(t *testing.T) {
	for _, scope := range []core.Scope{corestore.ScopeBackground, corestore.ScopeCaller} {
		bubble(t, func(t *testing.T) {
			store := slowLink(time.Second)
			store.scope = scope
			gen := newGenerator(t, store, core.Config{})
			var wg sync.WaitGroup
			wg.Go(func() { assert.EqualValues(t, 1, next(t, gen.ScopedSegment("order", "a"))) })
			synctest.Wait()
			gen.ScopedSegment("order", "b")
			gen.EvictScopes()
			wg.Wait()
			assert.EqualValues(t, 2, next(t, gen.ScopedSegment("order", "a")))
		})
	}
}

func TestEvictionForgetsNoFloor(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newFileStore()
		gen := newGenerator(t, store, core.Config{})
		gen.ScopedSegment("order", "started", core.Start(500))
		store.transaction(t.Context(), false, func(ctx context.Context) {
			assert.EqualValues(t, 1, nextWithin(ctx, t, gen.ScopedSegment("order", "drawn")))
			require.NoError(t, gen.ScopedSegment("order", "skipped").Skip(ctx, 70))
		})
		evictAll(gen)
		require.EqualValues(t, 1, segmentStats(gen).Scopes)
		for counter, want := range map[string]int64{"started": 500, "drawn": 2, "skipped": 71, "new": 1} {
			assert.Equal(t, want, next(t, gen.ScopedSegment("order", counter)), counter)
		}
	})
}

func TestFailingScopesWarnOnceAndFailHealth(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, log := newLink(), &logBuffer{}
		gen := newGenerator(t, store, core.Config{Logger: log.logger()})
		store.down.Store(true)
		for _, counter := range []string{"a", "b", "c"} {
			assert.ErrorContains(t, failure(t, gen.ScopedSegment("order", counter)), `biz "order", counter "`+counter)
		}
		assert.Equal(t, 1, log.count("cannot reserve"))
		assert.ErrorContains(t, gen.Health(t.Context()), `counter "c"`)
		store.down.Store(false)
		assert.NoError(t, gen.Health(t.Context()))
	})
}
