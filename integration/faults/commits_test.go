package faults

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/proxy"
	"github.com/idgen/idgen/integration/faults/writer"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

func TestFailedCommitsUseNoRangeAndLeakNoConnection(t *testing.T) {
	t.Parallel()
	const failures, step = 100, 10
	for name, c := range map[string]struct {
		action    proxy.Action
		committed int64 // by the server, of the failures
	}{
		"rejected":   {proxy.SpoilCommit, 0},
		"never sent": {proxy.CutCommit, 0},
		"reply lost": {proxy.CutReply, failures},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
				p, through := behindProxy(t, d)
				pool := through.Open(t)
				pool.SetMaxOpenConns(1)
				store, err := leafdao.New(pool, leafdao.Config{Dialect: d.Dialect})
				require.NoError(t, err)

				done := breakCommits(p, schema.Segment, c.action, failures)
				for range failures {
					res, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order", Step: step})
					require.Error(t, err)
					require.Zero(t, res)
				}
				require.True(t, done())
				assert.Zero(t, pool.Stats().InUse)
				await(t, "broken connections to close", func() bool { return p.Counts().Live <= 1 })

				// On another pool, so that a transaction left open on this one would block it.
				id, err := newGenerator(t, d, core.Config{}).Segment("order").Next(t.Context())
				require.NoError(t, err)
				assert.Equal(t, c.committed*step+1, id)
				id, err = generatorOn(t, store, core.Config{}).Segment("order").Next(t.Context())
				require.NoError(t, err)
				assert.Greater(t, id, (c.committed+1)*step)
				assert.Zero(t, store.StoreStats().PoolOverflows)
			})
		})
	}
}

func TestStartWithTheDatabaseUnreachable(t *testing.T) {
	t.Parallel()
	for name, door := range map[string]proxy.Door{"hangs up": proxy.Slammed, "never answers": proxy.Silent} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
				p, through := behindProxy(t, d)
				p.SetDoor(door)
				gen := newGenerator(t, through, core.Config{WaitTimeout: time.Second})

				for _, next := range []func(context.Context) (int64, error){gen.Snowflake().Next, gen.Segment("order").Next} {
					id, err := next(context.Background())
					require.ErrorIs(t, err, core.ErrTimeout)
					require.ErrorIs(t, err, core.ErrUnavailable)
					require.Zero(t, id)
				}
				assert.EqualValues(t, -1, gen.Stats().Snowflake.WorkerID)
				require.Error(t, gen.Health(t.Context()))

				p.SetDoor(proxy.Open)
				await(t, "recovery with no traffic but the probe", func() bool { return gen.Health(t.Context()) == nil })
				assert.GreaterOrEqual(t, gen.Stats().Snowflake.WorkerID, int64(0))
			})
		})
	}
}

// A process that stops in the middle of a reservation or a lease holds no lock.
func TestAFrozenProcessBlocksNobody(t *testing.T) {
	t.Parallel()
	needUnix(t)
	for _, table := range []schema.Table{schema.Segment, schema.Worker} {
		t.Run(string(table), func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
				p, through := behindProxy(t, d)
				sleeper := spawn(t, writer.Spec{Database: through, Serial: 1, Batch: 10, Rounds: 1, WaitTimeout: hangLimit})
				frozen := make(chan bool, 1)
				freeze := sync.OnceFunc(func() { frozen <- sleeper.freeze() })
				p.Intercept(func(updated schema.Table) proxy.Action {
					if updated == table {
						freeze()
					}
					return proxy.Pass
				})
				sleeper.proceed()
				require.True(t, <-frozen)

				// A write that the sleeper had not committed would hold these up.
				gen := newGenerator(t, d, core.Config{})
				id, err := gen.Segment(writer.Biz).Next(t.Context())
				require.NoError(t, err)
				_, err = gen.Snowflake().Next(t.Context())
				require.NoError(t, err)

				sleeper.thaw()
				sleeper.shutDown()
				assertDisjoint(t, sleeper, id)
			})
		})
	}
}

// With synchronous_commit off, PostgreSQL confirms commits that a crash then loses.
func TestReservationsSurviveAsynchronousCommit(t *testing.T) {
	t.Parallel()
	needServer(t, dbtest.Postgres)
	s := newServers(t).start(dbtest.Postgres, dbtest.Postgres.Name)
	createTables(t, s.Database, schema.Segment)
	admin := s.Open(t)
	dbtest.Exec(t, admin, "CREATE TABLE control (n INT)", "CHECKPOINT",
		"ALTER SYSTEM SET synchronous_commit = off", "ALTER SYSTEM SET wal_writer_delay = '10s'",
		"ALTER SYSTEM SET bgwriter_delay = '10s'")
	s.crash()
	s.restart()

	pool := s.Open(t)
	store, err := leafdao.New(pool, leafdao.Config{Dialect: schema.Postgres})
	require.NoError(t, err)
	var last core.SegmentResult
	lost := false
	for try := 0; try < 5 && !lost; try++ {
		for range 5 {
			last, err = store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
			require.NoError(t, err)
		}
		dbtest.Exec(t, pool, fmt.Sprintf("INSERT INTO control VALUES (%d)", try))
		s.crash()
		s.restart()
		pool.SetMaxIdleConns(0)
		stored := dbtest.Value[int64](t, pool, "SELECT max_id FROM id_segment WHERE business_type = 'order'")
		require.Equal(t, last.Last, stored)
		lost = dbtest.Value[int](t, pool, fmt.Sprintf("SELECT COUNT(*) FROM control WHERE n = %d", try)) == 0
	}
	assert.True(t, lost, "the application's own last commit was lost, as the setting allows")
}
