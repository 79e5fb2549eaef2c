package idgenprom_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/idgenprom"
)

// faultyStore is a store that can refuse, lose its counters and overflow.
type faultyStore struct {
	core.MemoryStore
	refuse, restored atomic.Bool
	overflows        atomic.Int64
}

func (s *faultyStore) ReserveSegment(ctx context.Context, req core.SegmentRequest) (core.SegmentResult, error) {
	switch {
	case s.refuse.Load():
		return core.SegmentResult{}, core.ErrRefused
	case s.restored.Swap(false):
		return req.Apply(0, req.NewRowStep())
	}
	return s.MemoryStore.ReserveSegment(ctx, req)
}

func (s *faultyStore) SwapLease(ctx context.Context, req core.SwapRequest) (core.SwapResult, error) {
	if s.refuse.Load() {
		return core.SwapResult{}, core.ErrRefused
	}
	return s.MemoryStore.SwapLease(ctx, req)
}

func (s *faultyStore) StoreStats() core.StoreStats {
	return core.StoreStats{PoolOverflows: s.overflows.Load()}
}

func newGenerator(t testing.TB, store core.Store, cfg core.Config) *core.Generator {
	t.Helper()
	cfg.Logger = slog.New(slog.DiscardHandler)
	gen, err := core.New(store, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, gen.Close()) })
	return gen
}

// scrape returns each sample under its name and label values.
func scrape(t *testing.T, collectors ...prometheus.Collector) map[string]float64 {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	for _, c := range collectors {
		require.NoError(t, registry.Register(c))
	}
	families, err := registry.Gather()
	require.NoError(t, err)
	samples := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			key := family.GetName()
			for _, label := range m.GetLabel() {
				key += " " + label.GetValue()
			}
			samples[key] = m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	return samples
}

func TestNamesFollowTheConventions(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	_, err := gen.Segment("订单 \"a\"\n").Next(t.Context())
	require.NoError(t, err)
	problems, err := testutil.CollectAndLint(idgenprom.NewCollector(gen))
	require.NoError(t, err)
	require.Empty(t, problems)
	require.Equal(t, 19, testutil.CollectAndCount(idgenprom.NewCollector(gen)))
}

func TestSegmentMetricsFollowTheGenerator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &faultyStore{}
		gen := newGenerator(t, store, core.Config{MaxStep: 100})
		c := idgenprom.NewCollector(gen)
		draw := func(n int) (map[string]float64, error) {
			err := gen.Segment("order", core.Step(100)).Fill(t.Context(), make([]int64, n))
			synctest.Wait()
			return scrape(t, c), err
		}
		require.NotContains(t, scrape(t, c), "idgen_segment_ids_in_hand order")

		got, err := draw(1)
		require.NoError(t, err)
		require.Subset(t, got, map[string]float64{
			"idgen_segment_ids_in_hand order": 99, "idgen_segment_highest_id order": 100,
			"idgen_segment_step_ids order": 100, "idgen_segment_next_ready order": 0,
			"idgen_segment_fetches_total order": 1, "idgen_segment_waits_total order": 1,
			"idgen_segment_rewinds_total order": 0, "idgen_segment_fetch_failures_total order": 0,
			"idgen_pool_overflows_total": 0,
		})

		store.restored.Store(true)
		store.overflows.Add(3)
		got, err = draw(49)
		require.NoError(t, err)
		require.Subset(t, got, map[string]float64{
			"idgen_segment_ids_in_hand order": 150, "idgen_segment_highest_id order": 200,
			"idgen_segment_next_ready order": 1, "idgen_segment_fetches_total order": 2,
			"idgen_segment_rewinds_total order": 1, "idgen_pool_overflows_total": 3,
		})

		store.refuse.Store(true)
		got, err = draw(151)
		require.ErrorIs(t, err, core.ErrRefused)
		require.Zero(t, got["idgen_segment_ids_in_hand order"])
		require.Positive(t, got["idgen_segment_fetch_failures_total order"])
	})
}

func TestSnowflakeMetricsFollowTheGenerator(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var setBack atomic.Int64
		store := &faultyStore{}
		gen := newGenerator(t, store, core.Config{
			Workers: core.WorkerRange(7, 8),
			Now:     func() time.Time { return time.Now().AddDate(25, 0, 0).Add(-time.Duration(setBack.Load())) },
		})
		c := idgenprom.NewCollector(gen)
		require.Subset(t, scrape(t, c), map[string]float64{
			"idgen_snowflake_worker_id": -1, "idgen_snowflake_lease_remaining_seconds": 0,
			"idgen_snowflake_layout_expiry_timestamp_seconds": (1577836800000 + 1<<41) / 1000.0,
		})

		_, err := gen.Snowflake().Next(t.Context())
		require.NoError(t, err)
		time.Sleep(10 * time.Second)
		got := scrape(t, c)
		require.Subset(t, got, map[string]float64{
			"idgen_snowflake_worker_id": 7, "idgen_snowflake_lease_renewals_total": 1,
			"idgen_snowflake_lease_failures_total": 0, "idgen_snowflake_clock_rollbacks_total": 0,
		})
		require.InDelta(t, 50, got["idgen_snowflake_lease_remaining_seconds"], 0.01)

		setBack.Store(int64(11 * time.Second))
		_, err = gen.Snowflake().Next(t.Context())
		require.NoError(t, err)
		require.Equal(t, 1.0, scrape(t, c)["idgen_snowflake_clock_rollbacks_total"])

		store.refuse.Store(true)
		time.Sleep(2 * time.Minute)
		_, err = gen.Snowflake().Next(t.Context())
		require.ErrorIs(t, err, core.ErrRefused)
		require.Subset(t, scrape(t, c), map[string]float64{
			"idgen_snowflake_lease_failures_total": 1, "idgen_snowflake_lease_remaining_seconds": 0,
		})
		store.refuse.Store(false)
	})
}

func TestTwoGeneratorsShareARegistry(t *testing.T) {
	var collectors []prometheus.Collector
	labels := prometheus.Labels{}
	for name, n := range map[string]int{"shop": 1, "billing": 2} {
		gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
		require.NoError(t, gen.Segment("order").Fill(t.Context(), make([]int64, n)))
		labels["database"] = name
		collectors = append(collectors,
			idgenprom.NewCollector(gen, idgenprom.ConstLabels(labels), idgenprom.ConstLabels(prometheus.Labels{"zone": "a"})))
	}
	require.Subset(t, scrape(t, collectors...), map[string]float64{
		"idgen_segment_ids_in_hand order shop a": 999, "idgen_segment_ids_in_hand order billing a": 998,
	})
}

func TestMistakesAreReportedAtRegistration(t *testing.T) {
	require.ErrorIs(t, prometheus.NewRegistry().Register(idgenprom.NewCollector(nil)), core.ErrInvalidConfig)

	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	taken := idgenprom.NewCollector(gen, idgenprom.ConstLabels(prometheus.Labels{"biz": "x"}))
	require.ErrorContains(t, prometheus.NewRegistry().Register(taken), "duplicate label")
}

func TestGaplessMetricsAreByBiz(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	series, err := gen.Series(core.Tag{Strategy: core.StrategyGapless, Biz: "invoice", Per: "Tenant"})
	require.NoError(t, err)
	for _, tenant := range []string{"a", "b"} {
		require.NoError(t, series.Fill(t.Context(), core.Row{Per: []core.Value{{Text: tenant}}}, make([]int64, 3)))
	}
	require.Subset(t, scrape(t, idgenprom.NewCollector(gen)), map[string]float64{
		"idgen_gapless_numbers_drawn_total invoice": 6, "idgen_gapless_lock_timeouts_total invoice": 0,
	})
	problems, err := testutil.CollectAndLint(idgenprom.NewCollector(gen))
	require.NoError(t, err)
	require.Empty(t, problems)
}
