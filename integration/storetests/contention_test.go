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
	"github.com/idgen/idgen/schema"
)

// reserveUnderLock sends the statements of the first release, which held the row's lock from its read to its commit.
func reserveUnderLock(ctx context.Context, db *sql.DB, dialect schema.Dialect) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	begin, p := []string{"START TRANSACTION"}, [3]string{"?", "?", "?"}
	if dialect == schema.Postgres {
		begin, p = []string{
			"BEGIN ISOLATION LEVEL READ COMMITTED",
			"SELECT set_config('idle_in_transaction_session_timeout', '5s', true), set_config('synchronous_commit', 'on', true)",
		}, [3]string{"$1", "$2", "$3"}
	}
	for _, statement := range begin {
		if _, err := conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	var maxID, step int64
	if err := conn.QueryRowContext(ctx, "SELECT max_id, step FROM id_segment WHERE business_type = "+p[0]+" FOR UPDATE", "order").Scan(&maxID, &step); err != nil {
		return err
	}
	if _, err := conn.ExecContext(ctx, "UPDATE id_segment SET max_id = "+p[0]+", version = version + 1, updated_at = CURRENT_TIMESTAMP "+
		"WHERE business_type = "+p[1]+" AND max_id = "+p[2], maxID+step, "order", maxID); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, "COMMIT")
	return err
}

// BenchmarkOneBizOf200Processes gives each process a store and a connection of its own.
// Its ratio is the time of a reservation to that of one under a lock, in the same run.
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
				require.NoError(b, reserveUnderLock(b.Context(), pools[i], d.Dialect))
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
			var ours, locked time.Duration
			for b.Loop() {
				ours += round(func(i int) error {
					_, err := stores[i].ReserveSegment(b.Context(), core.SegmentRequest{Biz: "order"})
					return err
				})
				locked += round(func(i int) error { return reserveUnderLock(b.Context(), pools[i], d.Dialect) })
			}
			b.ReportMetric(float64(ours.Microseconds())/float64(b.N*perRound), "µs/reservation")
			b.ReportMetric(float64(ours)/float64(locked), "ratio")
		})
	}
}
