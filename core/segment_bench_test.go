package core_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

func generatorForBenchmark(b *testing.B, store core.Store, cfg core.Config) *core.Generator {
	b.Helper()
	gen, err := core.New(store, cfg)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = gen.Close() })
	return gen
}

// loadedStep is the size to which segments grow under a load like these.
const loadedStep = 100_000_000

// Next should take at most 1.1 times as long as the atomic add. These loops count
// to b.N because b.Loop can keep the compiler from inlining what it measures.
func BenchmarkSegmentNext(b *testing.B) {
	b.Run("atomic add", func(b *testing.B) {
		counter := new(atomic.Int64)
		for range b.N {
			if counter.Add(1) == 0 {
				b.Fatal("the counter wrapped")
			}
		}
	})
	b.Run("Next", func(b *testing.B) {
		ctx, s := b.Context(), generatorForBenchmark(
			b,
			core.NewMemoryStore(),
			core.Config{},
		).Segment("order", core.Step(loadedStep))
		if err := s.Warm(ctx); err != nil {
			b.Fatal(err)
		}
		b.ResetTimer()
		for range b.N {
			if _, err := s.Next(ctx); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkSegmentFill(b *testing.B) {
	for _, size := range []int{1, 100, 10_000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			s, ids := generatorForBenchmark(b, core.NewMemoryStore(), core.Config{}).Segment("order"), make([]int64, size)
			for b.Loop() {
				if err := s.Fill(b.Context(), ids); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkSegmentSkip(b *testing.B) {
	for name, stride := range map[string]int64{"an old row": 0, "an import": 1} {
		b.Run(name, func(b *testing.B) {
			s := generatorForBenchmark(b, core.NewMemoryStore(), core.Config{}).Segment("order")
			for id := int64(1); b.Loop(); id += stride {
				if err := s.Skip(b.Context(), id); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkScopes uses scopes one after another, on a store that keeps nothing. It
// reports the memory that the generator then holds, and times Stats and Health.
func BenchmarkScopes(b *testing.B) {
	forgetful := newStoreFunc(func(req core.SegmentRequest) (core.SegmentResult, error) { return req.Apply(0, 1000) })
	for name, scope := range map[string]core.Scope{
		"server": corestore.ScopeBackground, "sqlite transactions": corestore.ScopeTransaction,
	} {
		for _, scopes := range []int{1000, 1_000_000} {
			b.Run(name+"/"+strconv.Itoa(scopes), func(b *testing.B) {
				before := liveHeap()
				gen := generatorForBenchmark(b, &link{Store: forgetful, scope: scope}, core.Config{})
				for i := range scopes {
					if _, err := gen.ScopedSegment("order", "order/2026-12-25/tenant-"+strconv.Itoa(i)).Next(b.Context()); err != nil {
						b.Fatal(err)
					}
				}
				held := liveHeap() - before
				for b.Loop() {
					if err := gen.Health(b.Context()); err != nil || len(gen.Stats().Segments) != 1 {
						b.Fatal(err, gen.Stats())
					}
				}
				b.ReportMetric(float64(held)/1e6, "MB-held")
			})
		}
	}
}

// BenchmarkManyWaiters reports the longest wait of 100,000 callers for a silent
// store, as a multiple of WaitTimeout.
func BenchmarkManyWaiters(b *testing.B) {
	const timeout = 2 * time.Second
	store := newLink()
	store.around = func(ctx context.Context, _ string, _ func() error) error { return sleep(ctx, time.Hour) }
	var mu sync.Mutex
	var longest time.Duration
	for b.Loop() {
		s := generatorForBenchmark(b, store, core.Config{WaitTimeout: timeout}).Segment("order")
		var wg sync.WaitGroup
		for range 100_000 {
			wg.Go(func() {
				waited := took(func() { _, _ = s.Next(b.Context()) })
				mu.Lock()
				defer mu.Unlock()
				longest = max(longest, waited)
			})
		}
		wg.Wait()
	}
	b.ReportMetric(float64(longest)/float64(timeout), "x-WaitTimeout")
}
