package storetests

import (
	"context"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) { conform(t, core.NewMemoryStore()) })
	for name, format := range map[string]leafdao.Format{"id_segment": leafdao.IDSegment, "leaf_alloc": leafdao.LeafAlloc} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				conform(t, newStore(t, d, d.Open(t), leafdao.Config{Format: format}))
			})
		})
	}
}

// conform is what every store must do. It starts on an empty one.
func conform(t *testing.T, store core.Store) {
	t.Run("concurrent first use", func(t *testing.T) { concurrentFirstUse(t, store) })
	t.Run("ranges", func(t *testing.T) { ranges(t, store) })
	t.Run("limit", func(t *testing.T) { limit(t, store) })
	t.Run("biz is text", func(t *testing.T) { bizIsText(t, store) })
	t.Run("one layout", func(t *testing.T) { oneLayout(t, store) })
	t.Run("one winner of a swap", func(t *testing.T) { oneWinner(t, store) })
	t.Run("ended context", func(t *testing.T) { endedContext(t, store) })
}

func concurrentFirstUse(t *testing.T, store core.Store) {
	count := together(t, 8, func(int) (ids []int64) {
		for range 5 {
			res, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "race", Step: 3})
			assert.NoError(t, err)
			for id := res.First; id <= res.Last; id++ {
				ids = append(ids, id)
			}
		}
		return ids
	})
	assert.Equal(t, 8*5*3, count)
}

func ranges(t *testing.T, store core.Store) {
	for _, step := range []struct {
		req  core.SegmentRequest
		want core.SegmentResult
	}{
		{core.SegmentRequest{Biz: "a"}, core.SegmentResult{First: 1, Last: 1000, Step: 1000}},
		{core.SegmentRequest{Biz: "b", Step: 10}, core.SegmentResult{First: 1, Last: 10, Step: 10}},
		{core.SegmentRequest{Biz: "b", Step: 99, Size: 4}, core.SegmentResult{First: 11, Last: 20, Previous: 10, Step: 10}},
		{core.SegmentRequest{Biz: "b", Size: 30}, core.SegmentResult{First: 21, Last: 50, Previous: 20, Step: 10}},
		{core.SegmentRequest{Biz: "b", Size: 2, Exact: true}, core.SegmentResult{First: 51, Last: 52, Previous: 50, Step: 10}},
		{core.SegmentRequest{Biz: "b", Floor: 500}, core.SegmentResult{First: 500, Last: 509, Previous: 52, Step: 10}},
		{core.SegmentRequest{Biz: "b", Floor: 7}, core.SegmentResult{First: 510, Last: 519, Previous: 509, Step: 10}},
		{core.SegmentRequest{Biz: "c", Floor: 70, Step: 1}, core.SegmentResult{First: 70, Last: 70, Step: 1}},
	} {
		got, err := store.ReserveSegment(t.Context(), step.req)
		require.NoError(t, err)
		assert.Equal(t, step.want, got, "%+v", step.req)
	}
}

func limit(t *testing.T, store core.Store) {
	res, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "end", Floor: math.MaxInt64 - 3})
	require.NoError(t, err)
	assert.Equal(t, []int64{math.MaxInt64 - 3, math.MaxInt64 - 1}, []int64{res.First, res.Last})
	_, err = store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "end"})
	assert.ErrorIs(t, err, core.ErrExhausted)
}

func bizIsText(t *testing.T, store core.Store) {
	for _, biz := range []string{
		"it's; DROP TABLE id_segment --", `back\slash"`, "?", "$1", "%", "订单", "😀", "😁", "Case", "case",
		"no such table", strings.Repeat("é", 64),
	} {
		res, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: biz})
		require.NoError(t, err, biz)
		assert.EqualValues(t, 1, res.First, "%q has a counter of its own", biz)
	}
	for _, biz := range []string{"", " ", "a\x00b", "\xff", strings.Repeat("x", 129)} {
		_, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: biz})
		assert.ErrorIs(t, err, core.ErrInvalidBiz, "%q", biz)
	}
}

func oneLayout(t *testing.T, store core.Store) {
	offered := []string{"a", "b", "c", "d", "e", "f"}
	recorded := make([]string, len(offered))
	together(t, len(offered), func(i int) []int64 {
		res, err := store.ReadLeases(t.Context(), core.LeaseRequest{Layout: offered[i], Last: 1023})
		assert.NoError(t, err)
		assert.Empty(t, res.Leases)
		recorded[i] = res.Layout
		return nil
	})
	assert.Contains(t, offered, recorded[0])
	for _, layout := range recorded {
		assert.Equal(t, recorded[0], layout)
	}
}

func oneWinner(t *testing.T, store core.Store) {
	for _, workerID := range []int64{0, 7} {
		for version := int64(1); version <= 3; version++ {
			var winners atomic.Int64
			var won core.Lease
			together(t, 6, func(i int) []int64 {
				// All offer the same ceiling, so only the version can tell them apart.
				lease := core.Lease{WorkerID: workerID, Holder: string(rune('a' + i)), Since: 5, Ceiling: 1 << 40, Version: version}
				res, err := store.SwapLease(t.Context(), core.SwapRequest{Lease: lease, Create: version == 1})
				if assert.NoError(t, err) && res.Swapped && winners.Add(1) == 1 {
					won = lease
				}
				return nil
			})
			require.EqualValues(t, 1, winners.Load())
			res, err := store.ReadLeases(t.Context(), core.LeaseRequest{Layout: "a", First: workerID, Last: workerID})
			require.NoError(t, err)
			assert.Equal(t, []core.Lease{won}, res.Leases)
		}
	}
	res, err := store.SwapLease(t.Context(), core.SwapRequest{Lease: core.Lease{WorkerID: 9, Version: 1}})
	require.NoError(t, err)
	assert.False(t, res.Swapped, "there is no such row to update")
}

func endedContext(t *testing.T, store core.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := store.ReserveSegment(ctx, core.SegmentRequest{Biz: "cancelled"})
	assert.ErrorIs(t, err, context.Canceled)
	_, err = store.ReadLeases(ctx, core.LeaseRequest{Layout: "a"})
	assert.ErrorIs(t, err, context.Canceled)
	_, err = store.SwapLease(ctx, core.SwapRequest{Lease: core.Lease{WorkerID: 20, Version: 1}, Create: true})
	assert.ErrorIs(t, err, context.Canceled)

	res, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "cancelled"})
	require.NoError(t, err)
	assert.EqualValues(t, 1, res.First)
}
