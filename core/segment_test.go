package core_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func segmentStats(gen *core.Generator) core.SegmentStats {
	synctest.Wait()
	return gen.Stats().Segments[0]
}

func TestPrefetchStartsAtATenth(t *testing.T) {
	bubble(t, func(t *testing.T) {
		gen := newGenerator(t, newLink(), core.Config{})
		s := gen.Segment("order")
		assert.EqualValues(t, 99, fill(t, s, 99)[98])
		assert.Equal(
			t,
			core.SegmentStats{Biz: "order", InHand: 901, Highest: 1000, Step: 1000, Fetches: 1, Waits: 1},
			segmentStats(gen),
		)
		next(t, s)
		assert.Equal(
			t,
			core.SegmentStats{Biz: "order", InHand: 1900, Highest: 2000, Step: 1000, NextReady: true, Fetches: 2, Waits: 1},
			segmentStats(gen),
		)
		assert.EqualValues(t, 1100, fill(t, s, 1000)[999])
		assert.EqualValues(t, 1, segmentStats(gen).Waits)
	})
}

func TestStepAdapts(t *testing.T) {
	bubble(t, func(t *testing.T) {
		gen := newGenerator(t, newLink(), core.Config{MaxStep: 4_000_000})
		s := gen.Segment("order")
		after := func(rounds int, pause time.Duration) int64 {
			for range rounds {
				time.Sleep(pause)
				for fetches := segmentStats(gen).Fetches; segmentStats(gen).Fetches == fetches; {
					fill(t, s, int(max(segmentStats(gen).Step/10, 1)))
				}
			}
			return segmentStats(gen).Step
		}
		assert.EqualValues(t, 4000, after(4, time.Minute))
		assert.EqualValues(t, 4000, after(2, 20*time.Minute))
		assert.EqualValues(t, 1_000_000, after(9, time.Minute))
		assert.EqualValues(t, 4_000_000, after(3, 0))
		assert.EqualValues(t, 1_000_000, after(3, time.Minute))
		assert.EqualValues(t, 1000, after(12, 30*time.Minute))
	})
}

func TestSmallStepManyCallersSlowStore(t *testing.T) {
	for _, maxStep := range []int64{0, 10} {
		bubble(t, func(t *testing.T) {
			s := newGenerator(t, slowLink(50*time.Millisecond), core.Config{MaxStep: maxStep}).Segment("order", core.Step(10))
			var seen sync.Map
			var wg sync.WaitGroup
			for range 500 {
				wg.Go(func() {
					for range 5 {
						id, err := s.Next(t.Context())
						_, twice := seen.LoadOrStore(id, true)
						assert.NoError(t, err)
						assert.False(t, twice)
					}
				})
			}
			wg.Wait()
		})
	}
}

func TestHeldPrefetch(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, reply := newLink(), make(chan struct{})
		var fetches atomic.Int64
		store.around = func(_ context.Context, biz string, call func() error) error {
			err := call()
			if biz == "order" && fetches.Add(1) == 2 {
				<-reply
			}
			return err
		}
		gen := newGenerator(t, store, core.Config{})
		s := gen.Segment("order", core.Step(10))
		ids := append(fill(t, s, 10), make([]int64, 5)...)
		var wg sync.WaitGroup
		for i := 10; i < 15; i++ {
			wg.Go(func() { assert.NoError(t, s.Fill(t.Context(), ids[i:i+1])) })
			synctest.Wait()
		}
		assert.EqualValues(t, 2, fetches.Load())
		assert.Zero(t, took(func() { next(t, gen.Segment("other")) }))
		close(reply)
		wg.Wait()
		rising(t, append(ids, fill(t, s, 50)...)...)
	})
}

func TestOneCallersCancellationSparesTheOthers(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newLink()
		store.around = func(ctx context.Context, _ string, call func() error) error {
			return errors.Join(sleep(ctx, time.Second), call())
		}
		s := newGenerator(t, store, core.Config{}).Segment("order")
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := s.Next(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.EqualValues(t, 1, next(t, s))
		assert.EqualValues(t, 1, store.calls.Load())
	})
}

func TestSegmentOutage(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, log := newLink(), &logBuffer{}
		gen := newGenerator(t, store, core.Config{Logger: log.logger()})
		s := gen.Segment("order")
		next(t, s)
		store.down.Store(true)
		fill(t, s, 998)
		require.NoError(t, gen.Health(t.Context()))
		next(t, s)

		ids := []int64{1, 2}
		assert.Equal(t, 10*time.Second, took(func() {
			err := s.Fill(t.Context(), ids)
			for _, want := range []error{core.ErrTimeout, core.ErrUnavailable, errStore} {
				assert.ErrorIs(t, err, want)
			}
		}))
		assert.Equal(t, []int64{0, 0}, ids)
		assert.Less(t, store.calls.Load(), int64(60), "failures back off")
		assert.ErrorIs(t, gen.Health(t.Context()), errStore)
		assert.Equal(t, 1, log.count("cannot reserve"))

		time.Sleep(time.Second)
		calls := store.calls.Load()
		time.Sleep(time.Hour)
		assert.Equal(t, calls, store.calls.Load(), "an idle biz does not retry")
		time.AfterFunc(3*time.Second, func() { store.down.Store(false) })
		require.NoError(t, gen.Health(t.Context()))
		assert.EqualValues(t, 1001, next(t, s))
	})
}

func TestFailedPrefetchIsTriedAgainBeforeTheSegmentEnds(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newLink()
		gen := newGenerator(t, store, core.Config{})
		s := gen.Segment("order")
		next(t, s)
		store.down.Store(true)
		fill(t, s, 200)
		require.EqualValues(t, 1, segmentStats(gen).Failures)
		store.down.Store(false)
		next(t, s)
		time.Sleep(time.Second)
		assert.True(t, segmentStats(gen).NextReady)
	})
}

func TestRangesOfFailedCommitsAreNotUsed(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newLink()
		store.around = func(_ context.Context, _ string, call func() error) error {
			if err := call(); store.calls.Load() > 100 {
				return err
			}
			return errStore
		}
		assert.EqualValues(
			t,
			100*1000+1,
			next(t, newGenerator(t, store, core.Config{WaitTimeout: time.Hour}).Segment("order")),
		)
	})
}

func TestStart(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := slowLink(time.Second)
		gen := newGenerator(t, store, core.Config{})
		s := gen.Segment("order")
		for _, c := range [][2]int64{{50, 50}, {20, 51}, {500, 500}, {1500, 1500}, {9000, 9000}} {
			assert.Equal(t, c[1], next(t, gen.Segment("order", core.Start(c[0]))))
			time.Sleep(time.Minute)
		}

		fill(t, s, int(segmentStats(gen).InHand))
		synctest.Wait() // a fetch with the old floor is in flight
		assert.EqualValues(t, 1_000_000, next(t, gen.Segment("order", core.Start(1_000_000))))
		assert.Greater(t, next(t, newGenerator(t, store, core.Config{}).Segment("order")), int64(1_000_000))
	})
}

func TestRewoundCounterIsRaised(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, log := newLink(), &logBuffer{}
		gen := newGenerator(t, store, core.Config{Logger: log.logger()})
		ids := fill(t, gen.Segment("order"), 50)
		store.Store = core.NewMemoryStore()
		ids = append(ids, fill(t, gen.Segment("order"), 3000)...)
		assert.EqualValues(t, 1, segmentStats(gen).Rewinds)
		rising(t, append(ids, next(t, newGenerator(t, store, core.Config{}).Segment("order")))...)
		assert.Equal(t, 1, log.count("went backwards"))
	})
}

func TestEndOfACounter(t *testing.T) {
	s := newGenerator(t, newLink(), core.Config{}).Segment("order", core.Start(math.MaxInt64-2))
	assert.Equal(t, []int64{math.MaxInt64 - 2, math.MaxInt64 - 1}, fill(t, s, 2))
	for range 3 {
		assert.ErrorIs(t, failure(t, s), core.ErrExhausted)
	}
}

func TestBadSegments(t *testing.T) {
	store := newLink()
	gen := newGenerator(t, store, core.Config{})
	assert.ErrorIs(t, failure(t, gen.Segment("")), core.ErrInvalidBiz)
	assert.ErrorIs(t, failure(t, gen.Segment("a", core.Step(0))), core.ErrInvalidConfig)
	assert.ErrorIs(t, failure(t, gen.Segment("a", core.Start(-1))), core.ErrInvalidConfig)
	assert.ErrorIs(
		t,
		failure(t, newGenerator(t, nil, core.Config{Workers: core.PinWorker(0, 0)}).Segment("a")),
		core.ErrInvalidConfig,
	)
	assert.Zero(t, store.calls.Load())
	assert.Empty(t, gen.Stats().Segments)
}

func TestSteadyLoadNeverWaitsAfterWarmUp(t *testing.T) {
	bubble(t, func(t *testing.T) {
		gen := newGenerator(t, slowLink(50*time.Millisecond), core.Config{})
		s := gen.Segment("order")
		run := func(d time.Duration) int64 { // 100,000 ids a second
			for range d.Milliseconds() {
				fill(t, s, 100)
				time.Sleep(time.Millisecond)
			}
			return segmentStats(gen).Waits
		}
		assert.Equal(t, run(time.Second), run(40*time.Second))
	})
}

func TestManyBizzesAreCheap(t *testing.T) {
	const bizzes = 10_000
	bubble(t, func(t *testing.T) {
		gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
		before, goroutines := liveHeap(), runtime.NumGoroutine()
		for i := range bizzes {
			fill(t, gen.Segment("biz"+strconv.Itoa(i)), 100)
		}
		synctest.Wait()
		each := (liveHeap() - before) / bizzes
		t.Logf("%d bytes for each biz, its row in the store included", each)
		assert.LessOrEqual(t, each, int64(2048))
		assert.Less(t, runtime.NumGoroutine(), goroutines+10)
	})
}
