package core_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

func fourWorkers() core.Layout {
	l := core.DefaultLayout()
	l.WorkerBits, l.DataCenterBits = 2, 0
	return l
}

// process is a generator with a link of its own to a shared store.
type process struct {
	*core.Generator
	link *link
}

func start(t *testing.T, store core.Store, cfg core.Config) process {
	t.Helper()
	l := &link{Store: store}
	return process{newGenerator(t, l, cfg), l}
}

func (p process) workerID(t *testing.T) int64 {
	t.Helper()
	return decode(t, p.Config().Layout, next(t, p.Snowflake())).WorkerID
}

// crash ends the process without giving its lease back.
func (p process) crash() {
	p.link.down.Store(true)
	_ = p.Close()
}

func leases(t *testing.T, store core.Store) []corestore.Lease {
	t.Helper()
	res, err := store.ReadLeases(t.Context(), core.LeaseRequest{Last: 1023})
	require.NoError(t, err)
	return res.Leases
}

// They all have this host's name and this process's id.
func TestWorkerIDsRunOutAndComeBack(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, cfg := core.NewMemoryStore(), core.Config{Layout: fourWorkers()}
		var live []process
		for want := range int64(4) {
			live = append(live, start(t, store, cfg))
			assert.Equal(t, want, live[want].workerID(t))
		}
		fifth := start(t, store, cfg)
		assert.Zero(t, took(func() { assert.ErrorIs(t, failure(t, fifth.Snowflake()), core.ErrNoWorker) }))

		last := next(t, live[2].Snowflake())
		require.NoError(t, live[2].Close())
		assert.EqualValues(t, 2, fifth.workerID(t))
		rising(t, last, next(t, fifth.Snowflake()))
	})
}

func TestStartsThatNeverCloseDoNotUseUpWorkerIDs(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, seen := core.NewMemoryStore(), map[int64]bool{}
		for i := range 2000 {
			p := start(t, store, core.Config{Layout: fourWorkers()})
			id := next(t, p.Snowflake())
			require.False(t, seen[id])
			seen[id] = true
			if i%2 == 0 {
				p.crash()
			} else {
				require.NoError(t, p.Close())
			}
			time.Sleep(10 * time.Second)
		}
	})
}

func TestLeaseIsExtendedAheadOfNeed(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := slowLink(time.Second)
		gen := newGenerator(t, store, core.Config{})
		next(t, gen.Snowflake())
		for range 300 {
			time.Sleep(time.Second)
			require.Zero(t, took(func() { next(t, gen.Snowflake()) }))
		}
		stats := gen.Stats().Snowflake
		assert.InDelta(t, 11, stats.Renewals, 1)
		assert.Greater(t, stats.LeaseLeft, 25*time.Second)
		assert.Len(t, leases(t, store.Store), 1)
	})
}

func TestCutOffPastTheLease(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := core.NewMemoryStore()
		cutOff, rival := start(t, store, core.Config{}), start(t, store, core.Config{})
		first := next(t, cutOff.Snowflake())
		cutOff.link.down.Store(true)
		time.Sleep(time.Minute)
		last := next(t, cutOff.Snowflake())
		assert.NoError(t, cutOff.Health(t.Context()))

		time.Sleep(time.Millisecond)
		assert.EqualValues(t, 0, rival.workerID(t))
		rising(t, first, last, next(t, rival.Snowflake()))
		assert.ErrorIs(t, failure(t, cutOff.Snowflake()), errStore)
		assert.ErrorIs(t, cutOff.Health(t.Context()), errStore)

		cutOff.link.down.Store(false)
		assert.NoError(t, cutOff.Health(t.Context()))
		assert.EqualValues(t, 1, cutOff.workerID(t))
	})
}

func TestRestartOnAPinnedWorkerAfterACrash(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, clock := core.NewMemoryStore(), &wallClock{}
		cfg := core.Config{Workers: core.PinWorker(0, 0), Now: clock.Now}
		before := start(t, store, cfg)
		ids := fill(t, before.Snowflake(), 10000)
		before.crash()
		clock.step(-time.Second)
		after := start(t, store, cfg)
		rising(t, append(ids, fill(t, after.Snowflake(), 10000)...)...)
		assert.Zero(t, after.workerID(t))
	})
}

func TestPinHeldByALiveGenerator(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, cfg := core.NewMemoryStore(), core.Config{Workers: core.PinWorker(1, 1)}
		holder := start(t, store, cfg)
		next(t, holder.Snowflake())
		go func() {
			for err := error(nil); err == nil; _, err = holder.Snowflake().Next(context.Background()) {
				time.Sleep(100 * time.Millisecond)
			}
		}()
		assert.ErrorIs(t, failure(t, start(t, store, cfg).Snowflake()), core.ErrNoWorker)
		require.NoError(t, holder.Close())
		time.Sleep(time.Second)
	})
}

// A fast clock takes a lease that is still in use, and uses none of it.
func TestCloseNeverLowersIntoAnEarlierGrant(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, clock := core.NewMemoryStore(), &wallClock{}
		holder := start(t, store, core.Config{})
		next(t, holder.Snowflake())
		ceiling := leases(t, store)[0].Ceiling

		clock.step(5 * time.Minute)
		fast := start(t, store, core.Config{Now: clock.Now})
		fast.link.around = func(ctx context.Context, name string, call func() error) error {
			err := call()
			if name == "swap" {
				_ = sleep(ctx, time.Second)
			}
			return err
		}
		go func() { _, _ = fast.Snowflake().Next(t.Context()) }()
		synctest.Wait()
		require.NoError(t, fast.Close())

		assert.Equal(t, []corestore.Lease{{Since: ceiling + 1, Ceiling: ceiling, Version: 3}}, leases(t, store))
		assert.EqualValues(t, 1, start(t, store, core.Config{}).workerID(t))
	})
}

func TestCloseLeavesAnothersLeaseAlone(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := core.NewMemoryStore()
		idle := start(t, store, core.Config{})
		next(t, idle.Snowflake())
		time.Sleep(2 * time.Minute)
		next(t, start(t, store, core.Config{}).Snowflake())
		before := leases(t, store)
		require.NoError(t, idle.Close())
		assert.Equal(t, before, leases(t, store))
	})
}

func TestLostRepliesBurnNoWorkerIDs(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := core.NewMemoryStore()
		p, lost := start(t, store, core.Config{}), 0
		p.link.around = func(_ context.Context, name string, call func() error) error {
			if err := call(); name != "swap" || lost == 10 {
				return err
			}
			lost++
			return errStore
		}
		assert.Zero(t, p.workerID(t))
		assert.Len(t, leases(t, store), 1)
		assert.EqualValues(t, 11, leases(t, store)[0].Version)
	})
}

func TestWorkerRanges(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := core.NewMemoryStore()
		for want := int64(96); want < 128; want++ {
			assert.Equal(t, want, start(t, store, core.Config{Workers: core.DataCenter(3)}).workerID(t))
		}
		assert.ErrorIs(t, failure(t, start(t, store, core.Config{Workers: core.DataCenter(3)}).Snowflake()), core.ErrNoWorker)
		assert.EqualValues(t, 128, start(t, store, core.Config{Workers: core.WorkerRange(100, 200)}).workerID(t))
	})
}

func TestAnotherEpochIsRefused(t *testing.T) {
	store := core.NewMemoryStore()
	next(t, newGenerator(t, store, core.Config{}).Snowflake())
	sameInstant := core.DefaultLayout()
	sameInstant.Epoch = sameInstant.Epoch.In(time.FixedZone("", 8*3600))
	next(t, newGenerator(t, store, core.Config{Layout: sameInstant}).Snowflake())
	assert.ErrorIs(
		t,
		failure(t, newGenerator(t, store, core.Config{Layout: core.TwitterLayout()}).Snowflake()),
		core.ErrLayoutMismatch,
	)
}

func TestUnreachableStoreGivesNoWorkerID(t *testing.T) {
	bubble(t, func(t *testing.T) {
		p := start(t, core.NewMemoryStore(), core.Config{})
		p.link.down.Store(true)
		assert.ErrorIs(t, p.Health(t.Context()), core.ErrUnavailable)
		assert.ErrorIs(t, failure(t, p.Snowflake()), core.ErrUnavailable)
		assert.EqualValues(t, -1, p.Stats().Snowflake.WorkerID)
	})
}

func TestAStoreSlowerThanTheHorizonIsNamed(t *testing.T) {
	bubble(t, func(t *testing.T) {
		gen := newGenerator(
			t,
			slowLink(300*time.Millisecond),
			core.Config{Workers: core.PinWorker(0, 0), WaitTimeout: time.Second},
		)
		assert.ErrorContains(
			t,
			failure(t, gen.Snowflake()),
			"taking a lease lasts 600ms, so it has ended when it arrives; raise Horizon",
		)
	})
}
