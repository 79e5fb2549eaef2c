package core_test

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/storecall"
)

// reportingStore is one whose ping fails, and that has counted something.
type reportingStore struct{ *fileStore }

func (reportingStore) Ping(context.Context) error { return errStore }
func (reportingStore) StoreStats() core.StoreStats {
	return core.StoreStats{PoolOverflows: 1, PrimaryChanges: 2, TablesRecreated: 3}
}

func TestAStoreThatIsEmbeddedKeepsAllItsPowers(t *testing.T) {
	store := newFileStore()
	gen := newGenerator(t, struct{ core.Store }{reportingStore{store}}, core.Config{})
	assert.ErrorIs(t, gen.Health(t.Context()), errStore)
	assert.Equal(t, core.StoreStats{PoolOverflows: 1, PrimaryChanges: 2, TablesRecreated: 3}, gen.Stats().Store)
	store.transaction(t.Context(), true, func(ctx context.Context) {
		assert.EqualValues(t, 1, nextWithin(ctx, t, gen.Segment("order")))
	})
}

func TestTimeoutsNameTheCure(t *testing.T) {
	bubble(t, func(t *testing.T) {
		silent := &link{
			Store:  newStoreFunc(nil),
			around: func(ctx context.Context, _ string, _ func() error) error { return sleep(ctx, time.Hour) },
		}
		gen := newGenerator(t, silent, core.Config{})
		assert.ErrorContains(t, failure(t, gen.Segment("order")), "Config.DB")
		assert.ErrorContains(t, failure(t, gen.Snowflake()), "Config.DB")
	})
}

func TestImpossibleResultsAreRefused(t *testing.T) {
	for _, c := range []struct {
		problem string
		res     core.SegmentResult
	}{
		{"overlaps", core.SegmentResult{}},
		{"overlaps", core.SegmentResult{First: 20, Last: 30, Previous: 20}},
		{"is empty", core.SegmentResult{First: 21, Last: 20, Previous: 20}},
		{"is empty", core.SegmentResult{First: 900, Last: 200}},
		{"below the floor", core.SegmentResult{First: 5, Last: 30}},
		{"below the floor", core.SegmentResult{First: -5, Last: 30, Previous: -6}},
		{"past the highest", core.SegmentResult{First: 200, Last: math.MaxInt64}},
	} {
		eachCommittingScope(t, func(t *testing.T, store *link) {
			store.Store = newStoreFunc(func(core.SegmentRequest) (core.SegmentResult, error) { return c.res, nil })
			s := newGenerator(t, store, core.Config{}).Segment("order", core.Start(10))
			for _, err := range []error{failure(t, s), s.Skip(t.Context(), 100)} {
				require.ErrorIs(t, err, core.ErrRefused)
				assert.ErrorContains(t, err, c.problem)
			}
		})
	}
}

func TestResultAfterAGapIsUsed(t *testing.T) {
	store := newStoreFunc(func(req core.SegmentRequest) (core.SegmentResult, error) {
		res, err := req.Apply(100_000, 1000)
		res.Previous = 0
		return res, err
	})
	s := newGenerator(t, store, core.Config{}).Segment("order")
	mustSkip(t, s, 50)
	assert.EqualValues(t, 100_001, next(t, s))
}

func TestOnlyACallThatIsWaitedForHasItsCallersValues(t *testing.T) {
	type requestKey struct{}
	eachKind(t, func(t *testing.T, of func(*core.Generator) sequence) {
		store, requests := newLink(), make(chan any, 100)
		store.around = func(ctx context.Context, _ string, call func() error) error {
			assert.Nil(t, storecall.ForConnecting(ctx).Value(requestKey{}))
			requests <- ctx.Value(requestKey{})
			return errors.Join(sleep(ctx, time.Second), call())
		}
		gen := newGenerator(t, store, core.Config{})
		request := context.WithValue(t.Context(), requestKey{}, "first")
		brief, cancel := context.WithTimeout(request, time.Millisecond)
		defer cancel()
		_, err := of(gen).Next(brief)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		time.Sleep(40 * time.Second)
		require.NotEmpty(t, requests)
		for len(requests) > 0 {
			assert.Equal(t, "first", <-requests)
		}

		// The call has outlived its request. What is drawn now starts a prefetch or a renewal.
		assert.Zero(t, took(func() { require.NoError(t, of(gen).Fill(request, make([]int64, 200))) }))
		assert.Nil(t, <-requests)
	})
}
