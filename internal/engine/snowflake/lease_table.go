package snowflake

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
)

// maxReplicaLag is how far behind a promoted replica is assumed to have been, at
// most. It matters only when every worker id has been used before.
const maxReplicaLag = time.Hour

// leaseTable is what a store has for the worker ids first through last.
//
// While fromTop is set, it may lack the last writes: a row that is missing or has
// lapsed may belong to a running process.
type leaseTable struct {
	rows        []store.Lease // by worker id
	first, last int64
	fromTop     bool
}

// newLeaseTable refuses results that would put one worker's bits into another's ids.
func newLeaseTable(res store.LeaseResult, first, last int64) (leaseTable, error) {
	rows := slices.SortedFunc(slices.Values(res.Leases), func(a, b store.Lease) int {
		return cmp.Compare(a.WorkerID, b.WorkerID)
	})
	for i, row := range rows {
		if row.WorkerID < first || row.WorkerID > last {
			return leaseTable{}, fmt.Errorf("%w: the store returned a lease of worker id %d when asked for %d to %d",
				errs.ErrInvalidRow, row.WorkerID, first, last)
		}
		if i > 0 && row.WorkerID == rows[i-1].WorkerID {
			return leaseTable{}, fmt.Errorf("%w: the store has two leases of worker id %d; "+
				"worker_id must be its table's primary key", errs.ErrInvalidRow, row.WorkerID)
		}
	}
	return leaseTable{rows, first, last, res.FromTop}, nil
}

// row returns a worker id's row as it is, or one to create.
func (t leaseTable) row(workerID int64) store.SwapRequest {
	at, found := slices.BinarySearchFunc(t.rows, workerID, func(row store.Lease, id int64) int {
		return cmp.Compare(row.WorkerID, id)
	})
	if !found {
		return store.SwapRequest{Lease: store.Lease{WorkerID: workerID, Ceiling: -1}, Create: true}
	}
	return store.SwapRequest{Lease: t.rows[at]}
}

// own returns the row with which holder can keep its worker id. held is its grant so far.
func (t leaseTable) own(holder string, held grant, req tickRequest) (store.SwapRequest, bool) {
	for _, row := range t.rows {
		// Once our lease had lapsed, another may have taken it in a write that was lost.
		mayBeTaken := t.fromTop && row.Ceiling < req.now
		if row.Holder == holder && row.Since <= max(req.tick, req.now+1) && !mayBeTaken {
			return store.SwapRequest{Lease: row}, true
		}
	}
	// A grant that is still running is ours even if the new primary never got it.
	if t.fromTop && held.ceiling >= req.now {
		swap := t.row(held.workerID)
		return swap, swap.Lease.Ceiling < req.now
	}
	return store.SwapRequest{}, false
}

// free returns up to limit rows that may be taken at tick now, the best first: lapsed
// ones and then unused ones, from the bottom, which keeps the table small. Only if
// there is none of those does it return ones that start on the next tick.
func (t leaseTable) free(now int64, limit int) []store.SwapRequest {
	free := t.matching(func(row store.Lease) bool { return row.Ceiling < now })
	for id := t.first; id <= t.last && len(free) < limit; id++ {
		if swap := t.row(id); swap.Create {
			free = append(free, swap)
		}
	}
	if len(free) == 0 {
		free = t.matching(func(row store.Lease) bool { return row.Ceiling == now })
	}
	return free[:min(len(free), limit)]
}

// freeFromTop is free in the opposite order, since lost leases were taken from the
// front of that list. A row that names a holder may have been renewed in a lost
// write, so it counts only if it lapsed more than maxLag ticks ago.
func (t leaseTable) freeFromTop(now, maxLag int64, limit int) []store.SwapRequest {
	if t.first == t.last {
		return nil // a pinned worker id has no alternative, so its caller must wait
	}
	lapsed := t.matching(func(row store.Lease) bool {
		return row.Ceiling < now && (row.Holder == "" || row.Ceiling < now-maxLag)
	})
	slices.Reverse(lapsed)
	free := append(t.unusedFromTop(limit), lapsed...)
	return free[:min(len(free), limit)]
}

// unusedFromTop returns up to limit worker ids that have no row, the highest first.
func (t leaseTable) unusedFromTop(limit int) (unused []store.SwapRequest) {
	for id := t.last; id >= t.first && len(unused) < limit; id-- {
		if swap := t.row(id); swap.Create {
			unused = append(unused, swap)
		}
	}
	return unused
}

func (t leaseTable) matching(keep func(store.Lease) bool) (kept []store.SwapRequest) {
	for _, row := range t.rows {
		if keep(row) {
			kept = append(kept, store.SwapRequest{Lease: row})
		}
	}
	return kept
}
