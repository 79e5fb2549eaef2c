package core_test

import (
	"context"
	"maps"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

// fileStore behaves like SQLite: it allows no background work, has one writer at a
// time, and joins a caller's transaction.
type fileStore struct {
	core.Store
	writer   chan struct{} // holds a value while someone writes
	counters map[string]core.SegmentResult
	// afterCommit runs when a reservation outside a transaction has been stored.
	afterCommit func()
}

type inFileTx struct{}

func newFileStore() *fileStore {
	return &fileStore{
		Store: core.NewMemoryStore(), writer: make(chan struct{}, 1),
		counters: map[string]core.SegmentResult{}, afterCommit: func() {},
	}
}

func (s *fileStore) Scope(ctx context.Context) (core.Scope, error) {
	if ctx.Value(inFileTx{}) != nil {
		return corestore.ScopeTransaction, nil
	}
	return corestore.ScopeCaller, nil
}

func (s *fileStore) ReserveSegment(ctx context.Context, req core.SegmentRequest) (core.SegmentResult, error) {
	if ctx.Value(inFileTx{}) == nil {
		s.writer <- struct{}{}
		defer s.afterCommit()
		defer func() { <-s.writer }()
	}
	row, ok := s.counters[req.Biz]
	if !ok {
		row.Step = req.NewRowStep()
	}
	res, err := req.Apply(row.Last, row.Step)
	if err == nil {
		s.counters[req.Biz] = res
	}
	return res, err
}

func (s *fileStore) transaction(ctx context.Context, commit bool, work func(context.Context)) {
	s.writer <- struct{}{}
	defer func() { <-s.writer }()
	before := maps.Clone(s.counters)
	work(context.WithValue(ctx, inFileTx{}, true))
	if !commit {
		s.counters = before
	}
}

// storeFunc is a store whose reservations are a function.
type storeFunc struct {
	core.Store
	reserve func(core.SegmentRequest) (core.SegmentResult, error)
}

func newStoreFunc(reserve func(core.SegmentRequest) (core.SegmentResult, error)) storeFunc {
	return storeFunc{core.NewMemoryStore(), reserve}
}

func (s storeFunc) ReserveSegment(_ context.Context, req core.SegmentRequest) (core.SegmentResult, error) {
	return s.reserve(req)
}

// eachCommittingScope runs test with a store that is called in the background, and one that is not.
func eachCommittingScope(t *testing.T, test func(t *testing.T, store *link)) {
	t.Helper()
	scopes := map[string]core.Scope{"background": corestore.ScopeBackground, "caller": corestore.ScopeCaller}
	for name, scope := range scopes {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) { test(t, &link{Store: core.NewMemoryStore(), scope: scope}) })
		})
	}
}

// storedCounter reads the counter of "order", which is above 0, without moving it.
func storedCounter(t *testing.T, store *link) int64 {
	t.Helper()
	res, err := store.Store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order", IfBelow: 1})
	require.NoError(t, err)
	return res.Previous
}

func nextWithin(ctx context.Context, t *testing.T, s sequence) int64 {
	t.Helper()
	id, err := s.Next(ctx)
	require.NoError(t, err)
	return id
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
