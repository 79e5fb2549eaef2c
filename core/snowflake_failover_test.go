package core_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

// replicated is a lease store whose replica stops getting writes, and is then promoted.
type replicated struct {
	core.Store
	primary    atomic.Pointer[core.MemoryStore]
	replica    *core.MemoryStore
	promotedAt atomic.Int64
}

func newReplicated() *replicated {
	r := &replicated{Store: core.NewMemoryStore()}
	r.primary.Store(core.NewMemoryStore())
	return r
}

func (r *replicated) stopReplication(t *testing.T) {
	t.Helper()
	r.replica = core.NewMemoryStore()
	res, err := r.primary.Load().ReadLeases(t.Context(), core.LeaseRequest{Last: 1023})
	require.NoError(t, err)
	for _, lease := range res.Leases {
		_, err := r.replica.SwapLease(t.Context(), core.SwapRequest{Lease: lease, Create: true})
		require.NoError(t, err)
	}
}

func (r *replicated) promote() {
	r.primary.Store(r.replica)
	r.promotedAt.Store(time.Now().UnixNano())
}

func (r *replicated) ReadLeases(ctx context.Context, req core.LeaseRequest) (core.LeaseResult, error) {
	res, err := r.primary.Load().ReadLeases(ctx, req)
	res.FromTop = time.Since(time.Unix(0, r.promotedAt.Load())) < req.Horizon
	return res, err
}

func (r *replicated) SwapLease(ctx context.Context, req core.SwapRequest) (core.SwapResult, error) {
	return r.primary.Load().SwapLease(ctx, req)
}

// fleet is processes that each draw an id every second, and must never share a worker id.
type fleet struct {
	t     *testing.T
	store core.Store
	cfg   core.Config
	live  []process
}

func (f *fleet) add(n int) (workerIDs []int64) {
	for range n {
		p := start(f.t, f.store, f.cfg)
		f.live, workerIDs = append(f.live, p), append(workerIDs, p.workerID(f.t))
	}
	f.run(time.Second)
	return workerIDs
}

func (f *fleet) run(d time.Duration) {
	for range d / time.Second {
		time.Sleep(time.Second)
		inUse := map[int64]bool{}
		for _, p := range f.live {
			id := p.workerID(f.t)
			require.False(f.t, inUse[id], "worker id %d is in use twice", id)
			inUse[id] = true
		}
	}
}

func (f *fleet) closeLast(n int) {
	for _, p := range f.live[len(f.live)-n:] {
		require.NoError(f.t, p.Close())
	}
	f.live = f.live[:len(f.live)-n]
	time.Sleep(time.Second)
}

func TestLostLeasesAreAvoidedAndWrittenAgain(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newReplicated()
		f := &fleet{t: t, store: store}
		f.add(2)
		store.stopReplication(t)
		f.run(2 * time.Minute) // the replica's rows lapse
		assert.Equal(t, []int64{2, 3}, f.add(2))
		store.promote()
		assert.Equal(t, []int64{1023, 1022}, f.add(2))
		f.run(time.Minute)
		assert.Equal(t, []int64{4}, f.add(1))
		assert.Len(t, leases(t, store), 7)
	})
}

// The first failover leaves rows at the top, which the second must not take for free.
func TestASecondFailover(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newReplicated()
		f := &fleet{t: t, store: store}
		store.stopReplication(t)
		store.promote()
		f.add(2)
		f.run(2 * time.Minute)
		f.closeLast(1)
		store.stopReplication(t)
		assert.Equal(t, []int64{1022}, f.add(1))
		f.run(2 * time.Minute)
		store.promote()
		assert.Equal(t, []int64{1021, 1020}, f.add(2))
		f.run(2 * time.Minute)
	})
}

func TestFailoverWhenEveryWorkerIDHasARow(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newReplicated()
		f := &fleet{t: t, store: store, cfg: core.Config{Workers: core.WorkerRange(0, 4)}}
		f.add(5)
		f.live[2].crash()
		f.live = []process{f.live[4], f.live[0], f.live[1], f.live[3]}
		f.closeLast(3)
		f.run(2 * time.Hour)
		store.stopReplication(t)
		assert.Equal(t, []int64{0}, f.add(1))
		f.run(2 * time.Minute)
		store.promote()
		// 4 looks lapsed but names a holder; 2 does too, but lapsed long ago.
		assert.Equal(t, []int64{3, 2, 1}, f.add(3))
	})
}

func TestAnIdleHolderDoesNotTrustItsRowAfterAFailover(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newReplicated()
		idle := start(t, store, core.Config{})
		require.Zero(t, idle.workerID(t))
		store.stopReplication(t)
		time.Sleep(2 * time.Minute)
		require.Zero(t, start(t, store, core.Config{}).workerID(t))
		store.promote()
		assert.EqualValues(t, 1023, idle.workerID(t))
	})
}

func TestAPinnedWorkerIDAfterAFailover(t *testing.T) {
	cfg := core.Config{Workers: core.PinWorker(0, 0)}
	lostLease := func(t *testing.T) (*replicated, process) {
		store := newReplicated()
		store.stopReplication(t)
		holder := start(t, store, cfg)
		next(t, holder.Snowflake())
		return store, holder
	}
	t.Run("a successor waits out the lost lease", func(t *testing.T) {
		bubble(t, func(t *testing.T) {
			store, holder := lostLease(t)
			leaseEnds := time.Now().Add(holder.Stats().Snowflake.LeaseLeft)
			time.Sleep(time.Second)
			store.promote()
			assert.False(t, timeOf(t, next(t, start(t, store, cfg).Snowflake())).Before(leaseEnds))
		})
	})
	t.Run("its holder goes on with no pause, and keeps a rival out", func(t *testing.T) {
		bubble(t, func(t *testing.T) {
			store, holder := lostLease(t)
			time.Sleep(time.Second)
			store.promote()
			var rival sync.WaitGroup
			rival.Go(func() {
				_, err := start(t, store, cfg).Snowflake().Next(t.Context())
				assert.ErrorIs(t, err, core.ErrNoWorker)
			})
			for range 150 {
				time.Sleep(100 * time.Millisecond)
				assert.Zero(t, took(func() { next(t, holder.Snowflake()) }))
			}
			rival.Wait()
		})
	})
}

func TestNoBackfillRightAfterAFailover(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newReplicated()
		store.stopReplication(t)
		store.promote()
		gen := newGenerator(t, store, core.Config{})
		_, err := gen.Backfill(t.Context())
		assert.ErrorContains(t, err, "try again in 1m0s")
		time.Sleep(time.Minute)
		_, err = gen.Backfill(t.Context())
		assert.NoError(t, err)
	})
}
