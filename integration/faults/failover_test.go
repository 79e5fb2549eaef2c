package faults

import (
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
			// Only whole ticks are sure to overlap another holder's ids, since a tick's first sequence is random.
			l.snowflakeBatch = 3 * 4096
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
			// The others follow later, since their next renewal takes them off the newcomer's worker id.
			repeated := holdsSoon(func() bool { return !slices.Contains(unguarded.repeats(), 0) })
			unguarded.killAll()
			t.Logf("guard off: repeated keys, numbers and snowflakes: %v", unguarded.repeats())
			require.True(t, repeated, "each kind must repeat with the guard off")

			guarded.moveTo(p.primary)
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
	spec.Database, spec.ORMs, spec.Batch, spec.SnowflakeBatch, spec.Pause = d, false, 10, 10, time.Millisecond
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
