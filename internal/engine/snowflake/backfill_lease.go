package snowflake

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/storecall"
)

// maxBackfillWorkers keeps an import whose rows all have one time from using up every worker id.
const maxBackfillWorkers = 16

// committedGrant makes one store call whose grant must outlive the caller's transaction.
func (t *Issuer) committedGrant(
	ctx context.Context, deadline time.Time, call func(context.Context) (grant, error),
) (grant, error) {
	var got grant
	var err error
	if t.calls.Inline() {
		err = t.calls.CallInline(ctx, deadline, func(ctx context.Context, inTx bool) (err error) {
			if inTx {
				return fmt.Errorf("%w: a rollback would give its worker id away; draw the ids before the transaction begins",
					errs.ErrUnsupported)
			}
			got, err = call(ctx)
			return err
		})
		return got, err
	}
	done := make(chan struct{})
	t.calls.InBackground(ctx, time.Time{}, func(ctx context.Context) {
		defer close(done)
		got, err = storecall.CallOrAbandon(ctx, t.calls, call)
	})
	if !t.calls.Await(ctx, deadline, done) || time.Until(deadline) <= 0 || t.calls.Closed() {
		return grant{}, t.calls.GaveUp(ctx, nil)
	}
	return got, errs.FromStore(err)
}

// acquirePast reserves a worker id's ticks up to the present for holder, which has
// the grants held so far. The row has lapsed as soon as it is written: a generator
// that takes it starts above its ceiling, and never lowers it below that again.
func (l *leaseClient) acquirePast(ctx context.Context, req tickRequest, holder string, held []grant) (grant, error) {
	for try := 1; try <= maxConflicts; try++ {
		table, err := l.read(ctx, req.reading, l.cfg.FirstWorker, l.cfg.LastWorker)
		if err != nil {
			return grant{}, err
		}
		swap, err := l.findPast(table, req, holder, held)
		if err != nil {
			return grant{}, err
		}
		row := &swap.Lease
		row.Holder, row.Ceiling, row.Version = holder, max(row.Ceiling, req.now), row.Version+1
		res, err := l.cfg.Store.SwapLease(ctx, swap)
		if err == nil && res.Swapped {
			return grant{row.WorkerID, 0, row.Ceiling}, nil
		}
		if err != nil && isLastTry(ctx, try) {
			return grant{}, err
		}
	}
	return grant{}, errConflicts
}

func (l *leaseClient) findPast(
	table leaseTable, req tickRequest, holder string, held []grant,
) (store.SwapRequest, error) {
	if table.fromTop {
		return store.SwapRequest{}, fmt.Errorf("%w: the database's primary has just changed, "+
			"and it may not know every worker id in use; try again in %s", errs.ErrNoWorker, l.cfg.Horizon)
	}
	// A row of holder's that is not among held was made by a write whose answer was lost.
	for _, swap := range table.matching(func(row store.Lease) bool { return row.Holder == holder }) {
		if at := indexOfWorker(held, swap.Lease.WorkerID); at < 0 || held[at].ceiling < req.tick {
			return swap, nil
		}
	}
	if len(held) >= maxBackfillWorkers {
		return store.SwapRequest{}, fmt.Errorf("%w: %d worker ids have no room left at %s; "+
			"spread the rows over more instants", errs.ErrExhausted, len(held), Stamp(l.cfg.Layout.TimeOf(req.tick)))
	}
	// A failover may have lost the row of a worker id that is in use. Leases take the lowest ids, so choose among the
	// highest, and at random, so as not to meet another backfill's. Leave out those that this one holds.
	unused := slices.DeleteFunc(table.unusedFromTop(1024), func(swap store.SwapRequest) bool {
		return indexOfWorker(held, swap.Lease.WorkerID) >= 0
	})
	if len(unused) == 0 {
		return store.SwapRequest{}, fmt.Errorf("%w: worker ids %d to %d have all been used before, "+
			"and a backfill needs one that never was; allow more in Workers", errs.ErrNoWorker, table.first, table.last)
	}
	return unused[rand.IntN((len(unused)+1)/2)], nil
}

func indexOfWorker(grants []grant, workerID int64) int {
	return slices.IndexFunc(grants, func(g grant) bool { return g.workerID == workerID })
}
