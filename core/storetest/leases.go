package storetest

import (
	"slices"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

func oneLayout(t reporter, store core.Store) {
	offered := []string{"a", "b", "c", "d", "e", "f"}
	recorded := together(len(offered), func(i int) string {
		res, err := store.ReadLeases(t.Context(), core.LeaseRequest{Layout: offered[i], Last: 1023})
		if err != nil || len(res.Leases) > 0 {
			t.Errorf("ReadLeases: got %+v and the error %v, want no leases", res, err)
		}
		return res.Layout
	})
	if !slices.Contains(offered, recorded[0]) || slices.Min(recorded) != slices.Max(recorded) {
		t.Errorf("callers who offered the layouts %q were told %q; all must be told the same one of them", offered, recorded)
	}
}

func oneWinner(t reporter, store core.Store) {
	for _, workerID := range []int64{0, 7} {
		for version := int64(1); version <= 3; version++ {
			winners := raceForLease(t, store, workerID, version)
			if len(winners) != 1 {
				t.Errorf("concurrent swaps to one version had the winners %+v, want exactly one", winners)
				return
			}
			res, err := store.ReadLeases(t.Context(), core.LeaseRequest{Layout: "a", First: workerID, Last: workerID})
			if err != nil || !slices.Equal(res.Leases, winners) {
				t.Errorf("ReadLeases: got %+v and the error %v, want %+v", res.Leases, err, winners)
			}
		}
	}
	res, err := store.SwapLease(t.Context(), core.SwapRequest{Lease: corestore.Lease{WorkerID: 9, Version: 1}})
	if err != nil || res.Swapped {
		t.Errorf("SwapLease of a missing row, without Create: got %+v and the error %v, want no swap", res, err)
	}
}

// raceForLease has several holders write one version of a lease, and returns what succeeded.
func raceForLease(t reporter, store core.Store, workerID, version int64) []corestore.Lease {
	return slices.Concat(together(6, func(i int) []corestore.Lease {
		// All offer the same ceiling, so only the version can tell them apart.
		lease := corestore.Lease{
			WorkerID: workerID, Holder: string(rune('a' + i)), Since: 5, Ceiling: 1 << 40, Version: version,
		}
		res, err := store.SwapLease(t.Context(), core.SwapRequest{Lease: lease, Create: version == 1})
		if err != nil {
			t.Errorf("SwapLease(%+v): %v", lease, err)
		}
		if err != nil || !res.Swapped {
			return nil
		}
		return []corestore.Lease{lease}
	})...)
}
