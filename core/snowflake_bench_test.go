package core_test

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func benchSnowflakes(b *testing.B, cfg core.Config) *core.Snowflake {
	b.Helper()
	gen, err := core.New(core.NewMemoryStore(), cfg)
	require.NoError(b, err)
	b.Cleanup(func() { _ = gen.Close() })
	return gen.Snowflake()
}

// reportShareOfLimit reports the rate of ids as a share of all that one worker id has.
func reportShareOfLimit(b *testing.B, l core.Layout, ids int) {
	b.Helper()
	ticks := float64(b.Elapsed()) / float64(l.Tick)
	b.ReportMetric(float64(ids)/ticks/float64(int64(1)<<l.SequenceBits), "of-limit")
}

func BenchmarkSnowflakeNext(b *testing.B) {
	s, ctx := benchSnowflakes(b, core.Config{}), b.Context()
	for b.Loop() {
		if _, err := s.Next(ctx); err != nil {
			b.Fatal(err)
		}
	}
	reportShareOfLimit(b, core.DefaultLayout(), b.N)
}

// With time to borrow nobody waits, so this is the cost of the call itself.
func BenchmarkSnowflakeBurst(b *testing.B) {
	s, ctx := benchSnowflakes(b, core.Config{MaxLead: time.Hour}), b.Context()
	for b.Loop() {
		if _, err := s.Next(ctx); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkSnowflakeFill(b *testing.B) {
	s, ids := benchSnowflakes(b, core.Config{}), make([]int64, 1000)
	for b.Loop() {
		if err := s.Fill(b.Context(), ids); err != nil {
			b.Fatal(err)
		}
	}
	reportShareOfLimit(b, core.DefaultLayout(), b.N*len(ids))
}

// 200 goroutines want more ids than the layout has.
func BenchmarkSnowflakeSaturated(b *testing.B) {
	for name, layout := range map[string]core.Layout{
		"default": core.DefaultLayout(), "javascript": core.JavaScriptLayout(),
	} {
		b.Run(name, func(b *testing.B) {
			s := benchSnowflakes(b, core.Config{Layout: layout})
			worst := saturate(b, s, 200, b.N)
			reportShareOfLimit(b, layout, b.N)
			b.ReportMetric(worst.Seconds()*1000, "worst-wait-ms")
		})
	}
}

// saturate has goroutines draw n ids in all, as fast as they can, and returns the longest that one call took.
func saturate(tb testing.TB, s *core.Snowflake, goroutines, n int) time.Duration {
	var left atomic.Int64
	left.Store(int64(n))
	worst := make([]time.Duration, goroutines)
	var callers sync.WaitGroup
	for i := range worst {
		callers.Go(func() {
			ctx, start := tb.Context(), time.Now()
			for began := time.Duration(0); left.Add(-1) >= 0; {
				if _, err := s.Next(ctx); err != nil {
					tb.Error(err)
					return
				}
				ended := time.Since(start)
				worst[i], began = max(worst[i], ended-began), ended
			}
		})
	}
	callers.Wait()
	return slices.Max(worst)
}
