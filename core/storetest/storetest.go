// Package storetest checks that a [core.Store] keeps the contract on which unique
// ids depend. It is for those who write a store of their own:
//
//	func TestStore(t *testing.T) {
//		storetest.Run(t, newEmptyStore(t))
//	}
package storetest

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

// Run checks store in subtests of t. The store must be empty. Afterwards it holds
// counters and leases that are of no use to an application, so throw it away.
func Run(t *testing.T, store core.Store) {
	t.Helper()
	for _, c := range checks {
		t.Run(c.name, func(t *testing.T) { c.run(t, store) })
	}
}

// reporter is the part of *testing.T that the checks use, so that they can be tested themselves.
type reporter interface {
	Context() context.Context
	Errorf(format string, args ...any)
}

// checks run in this order, on one store.
var checks = []struct {
	name string
	run  func(reporter, core.Store)
}{
	{"concurrent first use", concurrentFirstUse},
	{"ranges", ranges},
	{"reading a counter", readCounter},
	{"conditional ranges", conditionalRanges},
	{"limit", limit},
	{"biz is text", bizIsText},
	{"one layout", oneLayout},
	{"one winner of a swap", oneWinner},
	{"ended context", endedContext},
}

func endedContext(t reporter, store core.Store) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := store.ReserveSegment(ctx, core.SegmentRequest{Biz: "cancelled"})
	wantError(t, "ReserveSegment with a cancelled context", err, context.Canceled)
	_, err = store.ReadLeases(ctx, core.LeaseRequest{Layout: "a"})
	wantError(t, "ReadLeases with a cancelled context", err, context.Canceled)
	_, err = store.SwapLease(ctx, core.SwapRequest{Lease: corestore.Lease{WorkerID: 20, Version: 1}, Create: true})
	wantError(t, "SwapLease with a cancelled context", err, context.Canceled)

	wantRange(t, store, core.SegmentRequest{Biz: "cancelled"}, core.SegmentResult{First: 1, Last: 1000, Step: 1000})
}

func wantError(t reporter, call string, got, want error) {
	if !errors.Is(got, want) {
		t.Errorf("%s: got the error %v, want one that matches %v", call, got, want)
	}
}

// together returns what run returns on each of n goroutines that start at once.
func together[T any](n int, run func(i int) T) []T {
	results, start := make([]T, n), make(chan struct{})
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			<-start
			results[i] = run(i)
		})
	}
	close(start)
	wg.Wait()
	return results
}
