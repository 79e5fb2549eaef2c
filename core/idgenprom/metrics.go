package idgenprom

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/idgen/idgen/core"
)

// metric is one number read from a snapshot of type S. docs/metrics.md lists them all.
type metric[S any] struct {
	name string
	kind prometheus.ValueType
	help string
	read func(S) float64
}

const (
	gauge   = prometheus.GaugeValue
	counter = prometheus.CounterValue
)

func segmentMetrics() []metric[core.SegmentStats] {
	return []metric[core.SegmentStats]{
		{
			"idgen_segment_ids_in_hand", gauge, "Ids that can be issued without the database.",
			func(s core.SegmentStats) float64 { return float64(s.InHand) },
		},
		{
			"idgen_segment_highest_id", gauge, "Highest id that this generator has reserved.",
			func(s core.SegmentStats) float64 { return float64(s.Highest) },
		},
		{
			"idgen_segment_step_ids", gauge, "Current size of a segment.",
			func(s core.SegmentStats) float64 { return float64(s.Step) },
		},
		{
			"idgen_segment_next_ready", gauge, "1 if the next segment has been fetched, else 0.",
			func(s core.SegmentStats) float64 {
				if s.NextReady {
					return 1
				}
				return 0
			},
		},
		{
			"idgen_segment_fetches_total", counter, "Reservations that succeeded.",
			func(s core.SegmentStats) float64 { return float64(s.Fetches) },
		},
		{
			"idgen_segment_fetch_failures_total", counter, "Reservations that failed.",
			func(s core.SegmentStats) float64 { return float64(s.Failures) },
		},
		{
			"idgen_segment_waits_total", counter, "Times that a caller had to wait for the database.",
			func(s core.SegmentStats) float64 { return float64(s.Waits) },
		},
		{
			"idgen_segment_rewinds_total", counter, "Times that the counter was found to have gone backwards.",
			func(s core.SegmentStats) float64 { return float64(s.Rewinds) },
		},
		{
			"idgen_segment_scopes", gauge, "Counters for a tenant or period that are in memory.",
			func(s core.SegmentStats) float64 { return float64(s.Scopes) },
		},
	}
}

func gaplessMetrics() []metric[core.GaplessStats] {
	return []metric[core.GaplessStats]{
		{
			"idgen_gapless_numbers_drawn_total", counter, "Numbers drawn, also those that were rolled back.",
			func(s core.GaplessStats) float64 { return float64(s.Drawn) },
		},
		{
			"idgen_gapless_lock_wait_seconds_total", counter, "Time that callers spent on locking and moving a counter.",
			func(s core.GaplessStats) float64 { return s.LockWait.Seconds() },
		},
		{
			"idgen_gapless_lock_timeouts_total", counter, "Waits for a counter that WaitTimeout or a deadline ended.",
			func(s core.GaplessStats) float64 { return float64(s.Timeouts) },
		},
		{
			"idgen_gapless_failures_total", counter, "Draws that the database failed for another reason.",
			func(s core.GaplessStats) float64 { return float64(s.Failures) },
		},
	}
}

func generatorMetrics() []metric[core.Stats] {
	return []metric[core.Stats]{
		{
			"idgen_snowflake_worker_id", gauge, "Worker id last used, or -1 before the first snowflake.",
			func(s core.Stats) float64 { return float64(s.Snowflake.WorkerID) },
		},
		{
			"idgen_snowflake_lease_remaining_seconds", gauge, "How long snowflakes can be issued without the database.",
			func(s core.Stats) float64 { return s.Snowflake.LeaseLeft.Seconds() },
		},
		{
			"idgen_snowflake_lease_renewals_total", counter, "Times that a lease was taken or extended.",
			func(s core.Stats) float64 { return float64(s.Snowflake.Renewals) },
		},
		{
			"idgen_snowflake_lease_failures_total", counter, "Failed attempts to take or extend a lease.",
			func(s core.Stats) float64 { return float64(s.Snowflake.Failures) },
		},
		{
			"idgen_snowflake_clock_rollbacks_total", counter, "Steps back of the clock, tolerated or not.",
			func(s core.Stats) float64 { return float64(s.Snowflake.Rollbacks) },
		},
		{
			"idgen_snowflake_layout_expiry_timestamp_seconds", gauge, "Unix time at which the layout runs out.",
			func(s core.Stats) float64 { return float64(s.Snowflake.Expiry.UnixMilli()) / 1000 },
		},
		{
			"idgen_pool_overflows_total", counter, "Times that the store went over its connection pool's limit.",
			func(s core.Stats) float64 { return float64(s.Store.PoolOverflows) },
		},
		{
			"idgen_collisions_total", counter, "Times that a drawn id belonged to a row that got it elsewhere.",
			func(s core.Stats) float64 { return float64(s.Collisions) },
		},
		{
			"idgen_primary_changes_total", counter, "Times that another server was found to be the primary.",
			func(s core.Stats) float64 { return float64(s.Store.PrimaryChanges) },
		},
		{
			"idgen_tables_recreated_total", counter, "Times that a table in use was gone and was made again.",
			func(s core.Stats) float64 { return float64(s.Store.TablesRecreated) },
		},
	}
}
