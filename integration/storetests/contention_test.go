package storetests

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// bareUpdate is the least that a reservation could send.
func bareUpdate(ctx context.Context, db *sql.DB) error {
	_, err := db.ExecContext(ctx, "UPDATE id_segment SET max_id = max_id + step WHERE business_type = 'order'")
	return err
}

// BenchmarkOneBizOf200Processes gives each process a store and a connection of its own.
// Its ratio is the time of a reservation to that of a bare UPDATE, in the same run.
func BenchmarkOneBizOf200Processes(b *testing.B) {
	const processes = 200
	for _, engine := range dbtest.Servers() {
		b.Run(engine.Name, func(b *testing.B) {
			d := engine.Create(b)
			var pools [processes]*sql.DB
			var stores [processes]*leafdao.Store
			for i := range processes {
				var err error
				pools[i] = d.Open(b)
				stores[i], err = leafdao.New(pools[i], leafdao.Config{Dialect: d.Dialect})
				require.NoError(b, err)
				reserve(b, stores[i], "order")
				require.NoError(b, bareUpdate(b.Context(), pools[i]))
			}
			const perRound = 5 * processes
			round := func(call func(process int) error) time.Duration {
				began := time.Now()
				var calls atomic.Int64
				var running sync.WaitGroup
				for i := range processes {
					running.Go(func() {
						for calls.Add(1) <= perRound {
							if err := call(i); err != nil {
								b.Error(err)
							}
						}
					})
				}
				running.Wait()
				return time.Since(began)
			}
			var ours, bare time.Duration
			for b.Loop() {
				ours += round(func(i int) error {
					_, err := stores[i].ReserveSegment(b.Context(), core.SegmentRequest{Biz: "order"})
					return err
				})
				bare += round(func(i int) error { return bareUpdate(b.Context(), pools[i]) })
			}
			b.ReportMetric(float64(ours.Microseconds())/float64(b.N*perRound), "µs/reservation")
			b.ReportMetric(float64(ours)/float64(bare), "ratio")
		})
	}
}
