package core

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// maxBackfillWorkers keeps an import whose rows all have one time from using up every worker id.
const maxBackfillWorkers = 16

// committedGrant makes one store call whose grant must outlive the caller's transaction.
func (g *Generator) committedGrant(ctx context.Context, deadline time.Time, call func(context.Context) (grant, error)) (grant, error) {
	var got grant
	var err error
	if g.inline() {
		err = g.callInline(ctx, deadline, func(ctx context.Context, scope Scope) (err error) {
			if scope == ScopeTransaction {
				return fmt.Errorf("%w: a rollback would give its worker id away; draw the ids before the transaction begins", ErrUnsupported)
			}
			got, err = call(ctx)
			return err
		})
		return got, err
	}
	done := make(chan struct{})
	g.callInBackground(time.Time{}, func(ctx context.Context) {
		defer close(done)
		got, err = callOrAbandon(ctx, g, call)
	})
	if !g.await(ctx, deadline, done) || time.Until(deadline) <= 0 || g.closed() {
		return grant{}, g.gaveUp(ctx, nil)
	}
	return got, storeError(err)
}

// acquirePast reserves a worker id's ticks up to the present for holder, which has
// the grants held so far. The row has lapsed as soon as it is written: a generator
// that takes it starts above its ceiling, and never lowers it below that again.
func (l *leaseClient) acquirePast(ctx context.Context, req tickRequest, holder string, held []grant) (grant, error) {
	for range maxConflicts {
		table, err := l.read(ctx, req.reading, l.cfg.firstWorker, l.cfg.lastWorker)
		if err != nil {
			return grant{}, err
		}
		swap, err := l.findPast(table, req, holder, held)
		if err != nil {
			return grant{}, err
		}
		row := &swap.Lease
		row.Holder, row.Ceiling, row.Version = holder, max(row.Ceiling, req.now), row.Version+1
		res, err := l.store.SwapLease(ctx, swap)
		if err != nil || res.Swapped {
			return grant{row.WorkerID, 0, row.Ceiling}, err
		}
	}
	return grant{}, errConflicts
}

func (l *leaseClient) findPast(table leaseTable, req tickRequest, holder string, held []grant) (SwapRequest, error) {
	if table.fromTop {
		return SwapRequest{}, fmt.Errorf("%w: the database's primary has just changed, and it may not know every worker id in use; try again in %s",
			ErrNoWorker, l.cfg.Horizon)
	}
	for _, g := range held {
		if swap := table.row(g.workerID); g.ceiling < req.tick && swap.Lease.Holder == holder {
			return swap, nil
		}
	}
	if len(held) == maxBackfillWorkers {
		return SwapRequest{}, fmt.Errorf("%w: %d worker ids have no room left at %s; spread the rows over more instants",
			ErrExhausted, len(held), stamp(l.cfg.Layout.timeOf(req.tick)))
	}
	// A failover may have lost rows. Those of leases were at the bottom, and a random
	// choice is unlikely to be another backfill's. Our own are known.
	unused := slices.DeleteFunc(table.unusedFromTop(1024), func(swap SwapRequest) bool {
		return slices.ContainsFunc(held, func(g grant) bool { return g.workerID == swap.Lease.WorkerID })
	})
	if len(unused) == 0 {
		return SwapRequest{}, fmt.Errorf("%w: worker ids %d to %d have all been used before, and a backfill needs one that never was; allow more in Workers",
			ErrNoWorker, table.first, table.last)
	}
	return unused[rand.IntN((len(unused)+1)/2)], nil
}
