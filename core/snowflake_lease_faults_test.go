package core_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

// stuckRows is a store in which the rows below a worker id take no write.
type stuckRows struct {
	core.Store
	below atomic.Int64
	err   error
}

func (s *stuckRows) SwapLease(ctx context.Context, req core.SwapRequest) (core.SwapResult, error) {
	if req.Lease.WorkerID >= s.below.Load() {
		return s.Store.SwapLease(ctx, req)
	}
	time.Sleep(time.Millisecond)
	return core.SwapResult{}, s.err
}

func eachStuckRow(t *testing.T, test func(t *testing.T, store *stuckRows)) {
	for name, err := range map[string]error{"locked": nil, "failing": errStore} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) { test(t, &stuckRows{Store: core.NewMemoryStore(), err: err}) })
		})
	}
}

func TestStuckRowsArePassedOver(t *testing.T) {
	eachStuckRow(t, func(t *testing.T, store *stuckRows) {
		store.below.Store(3)
		assert.GreaterOrEqual(t, start(t, store, core.Config{}).workerID(t), int64(3))
		assert.Less(t, time.Since(newYear), time.Second)
	})
}

func TestAHolderLeavesItsStuckRowWithNoPause(t *testing.T) {
	eachStuckRow(t, func(t *testing.T, store *stuckRows) {
		p := start(t, store, core.Config{})
		require.Zero(t, p.workerID(t))
		store.below.Store(1)
		for range 200 {
			time.Sleep(time.Second)
			require.Zero(t, took(func() { next(t, p.Snowflake()) }))
		}
		assert.Positive(t, p.workerID(t))

		assert.Less(t, took(func() { assert.ErrorIs(t, p.Close(), core.ErrUnavailable) }), time.Second)
		for _, lease := range leases(t, store) {
			assert.Equal(t, lease.WorkerID == 0, lease.Holder != "", "only the stuck row is still held")
		}
	})
}

func TestAStuckPinIsTriedUntilItGivesWay(t *testing.T) {
	eachStuckRow(t, func(t *testing.T, store *stuckRows) {
		store.below.Store(1)
		p := start(t, store, core.Config{Workers: core.PinWorker(0, 0)})
		assert.ErrorIs(t, failure(t, p.Snowflake()), core.ErrUnavailable)
		store.below.Store(0)
		assert.Zero(t, p.workerID(t))
	})
}

func TestALongOutageDoesNotDriveTheWorkerIDUp(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := &stuckRows{Store: core.NewMemoryStore(), err: errStore}
		store.below.Store(1024)
		p := start(t, store, core.Config{})
		for range 20 {
			require.ErrorIs(t, failure(t, p.Snowflake()), errStore)
		}
		store.below.Store(0)
		assert.Less(t, p.workerID(t), int64(10))
	})
}

// extraRows is a store that adds rows to what it reads.
type extraRows struct {
	core.Store
	rows []corestore.Lease
}

func (s extraRows) ReadLeases(ctx context.Context, req core.LeaseRequest) (core.LeaseResult, error) {
	res, err := s.Store.ReadLeases(ctx, req)
	res.Leases = append(res.Leases, s.rows...)
	return res, err
}

func TestAWrongReadOfLeasesIsNotUsed(t *testing.T) {
	for cause, rows := range map[string][]corestore.Lease{
		"worker id 1024 when asked for 0 to 1023": {{WorkerID: 1024}},
		"worker id -1 when asked":                 {{WorkerID: -1}},
		"two leases of worker id 3":               {{WorkerID: 3}, {WorkerID: 5}, {WorkerID: 3}},
	} {
		err := failure(t, newGenerator(t, extraRows{core.NewMemoryStore(), rows}, core.Config{}).Snowflake())
		assert.ErrorIs(t, err, core.ErrInvalidRow)
		assert.ErrorContains(t, err, cause)
	}
}
