package faults

import (
	"context"
	"database/sql"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/ledger"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// Two fleets, one of them with the guard off, go through the same failover in databases of their own.
func TestLossyFailover(t *testing.T) {
	writers, loss := 2, time.Second
	if *long {
		writers, loss = 8, 5*time.Second
	}
	for _, e := range dbtest.Servers() {
		t.Run(e.Name, func(t *testing.T) {
			needServer(t, e)
			p := newPair(t, e)
			// Lost leases must still be in use after the promotion, even on a slow machine.
			l := load{writers: writers, batch: 100, pause: 400 * time.Millisecond, maxStep: 1000, horizon: 30 * time.Second}
			guarded := scratchFleet(t, l, p.primary)
			l.unguarded = true
			unguarded := scratchFleet(t, l, p.primary)
			fleets := []*fleet{guarded, unguarded}
			for _, f := range fleets {
				f.awaitWork()
			}

			// The new writers' leases will be lost, and so will the very row of their tenant's counter.
			p.stopReplication()
			lost := time.After(loss)
			for _, f := range fleets {
				f.grow(writers / 2)
			}
			for _, f := range fleets {
				f.awaitWork()
			}
			<-lost
			p.primary.crash()
			p.promote()

			// A process that knows nothing of the old primary reaches the new one first.
			for _, f := range fleets {
				f.startNewcomer(at(t, f.direct, p.primary))
			}
			for _, f := range fleets {
				f.moveTo(p.primary)
			}
			await(t, "a repeated key, number and snowflake with the guard off", func() bool { return !slices.Contains(unguarded.repeats(), 0) })
			unguarded.killAll()
			t.Logf("guard off: repeated keys, numbers and snowflakes: %v", unguarded.repeats())

			guarded.grow(1)
			guarded.run()
			guarded.audit()
			assert.Equal(t, []int64{0, 0, 0}, guarded.repeats())
		})
	}
}

// scratchFleet starts a fleet in a new database, which goes when the server does.
func scratchFleet(t *testing.T, l load, s server) *fleet {
	t.Helper()
	var err error
	s.Database, _, err = s.Scratch(s.DSN)
	require.NoError(t, err)
	return newFleet(t, l, s.Database, s)
}

// startNewcomer adds a process that draws on nearly every tick, so that it repeats
// snowflakes at once if it is given a worker id that is in use.
func (f *fleet) startNewcomer(d dbtest.Database) {
	spec := f.spec(len(f.live))
	spec.Database, spec.ORMs, spec.Batch, spec.Pause = d, false, 10, time.Millisecond
	p := f.start(spec)
	f.live = append(f.live, p)
	p.awaitProgress(p.workingSince(time.Now()), ofTasks)
}

// repeats counts the keys, numbers and snowflakes that were issued twice so far.
func (f *fleet) repeats() []int64 {
	entries := ledgers(f.t, f.all...)
	return []int64{
		ledger.Repeats(slices.Concat(entries[ledger.Segments], entries[ledger.Orders])),
		ledger.Repeats(entries[ledger.Numbers]),
		ledger.Repeats(slices.Concat(entries[ledger.Snowflakes], entries[ledger.Items], entries[ledger.Events])),
	}
}

func TestOnlyANewPrimaryCausesAGap(t *testing.T) {
	t.Parallel()
	for _, e := range dbtest.Servers() {
		t.Run(e.Name, func(t *testing.T) {
			needServer(t, e)
			p := newPair(t, e)
			var last int64
			// skipped reserves a range as a new process would, and returns how many ids lie between it and the last.
			skipped := func() (gap int64) {
				p.on(p.primary, func(db *sql.DB) {
					store, err := leafdao.New(db, leafdao.Config{Dialect: e.Dialect})
					require.NoError(t, err)
					res, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
					require.NoError(t, err)
					gap, last = res.First-last-1, res.Last
				})
				return gap
			}
			require.Zero(t, skipped())
			step := last

			// The second failover is back to the first server's port and server id.
			for range 2 {
				p.primary.crash()
				p.primary.restart()
				require.Zero(t, skipped(), "after a restart")

				p.stopReplication()
				require.Zero(t, skipped())
				p.primary.crash()
				p.promote()
				require.GreaterOrEqual(t, skipped(), 99*step, "after a failover that lost one step")
				require.Zero(t, skipped(), "one gap for each failover")
				p.replicateTo(p.replica.name)
			}
		})
	}
}

// When the wait for a synchronous standby is cancelled, PostgreSQL reports success with a
// mere warning. lib/pq cancels in that way at a deadline, and hands on the success.
func TestASynchronousStandbyIsAway(t *testing.T) {
	t.Parallel()
	needServer(t, dbtest.Postgres)
	p := newPair(t, dbtest.Postgres)
	open := func(e dbtest.Engine) *leafdao.Store {
		// The guard is off, since its gap would hide a range that is issued twice.
		pool := dbtest.Database{Engine: e, DSN: p.primary.DSN}.Open(t)
		store, err := leafdao.New(pool, leafdao.Config{Dialect: schema.Postgres, SkipFailoverGuard: true})
		require.NoError(t, err)
		return store
	}
	reserve := func(store *leafdao.Store, biz string, limit time.Duration) (core.SegmentResult, error) {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		return store.ReserveSegment(ctx, core.SegmentRequest{Biz: biz})
	}
	admin := p.primary.Open(t)
	dbtest.Exec(t, admin, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()")
	await(t, "a synchronous standby", func() bool {
		return dbtest.Value[int](t, admin, "SELECT COUNT(*) FROM pg_stat_replication WHERE sync_state = 'sync'") == 1
	})
	engines := append(dbtest.OtherDrivers(), dbtest.Postgres)
	stores, granted := map[string]*leafdao.Store{}, map[string]int64{}
	for _, e := range engines {
		stores[e.Name] = open(e)
		res, err := reserve(stores[e.Name], e.Name, patience)
		require.NoError(t, err)
		granted[e.Name] = res.Last
	}

	p.replica.crash()
	for biz, store := range stores {
		// Once the primary shows a higher counter, a wait for the standby has been cancelled.
		cancelled := func() bool {
			res, err := reserve(store, biz, 500*time.Millisecond)
			require.Error(t, err, "%s was granted %+v", biz, res)
			return dbtest.Value[int64](t, admin, "SELECT max_id FROM id_segment WHERE business_type = '"+biz+"'") > granted[biz]
		}
		await(t, "a commit that the standby lacks, through "+biz, cancelled)
	}

	p.primary.crash()
	p.replica.restart()
	p.promote()
	for _, e := range engines {
		res, err := reserve(open(e), e.Name, patience)
		require.NoError(t, err)
		assert.Equal(t, granted[e.Name]+1, res.First, e.Name)
	}
}
