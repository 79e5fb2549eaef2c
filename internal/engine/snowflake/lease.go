package snowflake

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/storecall"
)

const (
	// maxConflicts is how many writes one call tries before it reports a failure.
	maxConflicts = 64
	// ownRowTries is how often a generator's own row may refuse a write before it is given up.
	ownRowTries = 3
)

var errConflicts = fmt.Errorf("%w: the lease rows are locked, or others keep writing them first", errs.ErrUnavailable)

// grant is the right to the ticks since through ceiling on a worker id.
type grant struct{ workerID, since, ceiling int64 }

// noGrant covers no tick.
var noGrant = grant{workerID: -1, ceiling: -1}

// tickRequest asks for a lease that covers tick. It carries the reading that led to it.
type tickRequest struct {
	tickReading
	tick int64
}

// leaseClient speaks the lease protocol for one generator.
//
// A row's ticks above its ceiling are unused. Taking a row therefore starts one
// past the ceiling, and the version makes sure that one taker wins. Clocks decide
// only which row is tried, never whether a tick is safe.
type leaseClient struct {
	cfg *Config
	// holder marks our rows. It lets us recognise a write whose reply was lost.
	holder string
	// A lease reaches horizon ticks past the clock, and margin ticks past the last id.
	horizon, margin int64
	// holds is set once a row of ours may have been committed, which Close then has to give back.
	holds    atomic.Bool
	refusals refusals
	// backfills counts those that were started, to give each a holder of its own.
	backfills atomic.Int64
}

// allTakenError says that no worker id is free now, and when to look again.
type allTakenError struct {
	first, last   int64
	freeIn        time.Duration
	afterFailover bool
}

func (e *allTakenError) Error() string {
	if e.afterFailover {
		return fmt.Sprintf("%v: the database's primary has just changed, and worker ids %d to %d may all be in use under "+
			"leases that it never got; those end within Horizon", errs.ErrNoWorker, e.first, e.last)
	}
	return fmt.Sprintf("%v: worker ids %d to %d are all leased, and the first lease ends in %s; "+
		"close a generator or allow more worker ids",
		errs.ErrNoWorker, e.first, e.last, e.freeIn.Round(time.Millisecond))
}

func (e *allTakenError) Unwrap() error { return errs.ErrNoWorker }

func newLeaseClient(cfg *Config) *leaseClient {
	host, _ := os.Hostname() // only a hint for operators; the random part is the identity
	host = strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return -1
		}
		return r
	}, host)
	return &leaseClient{
		cfg:     cfg,
		holder:  fmt.Sprintf("%.64s/%d/%s", host, os.Getpid(), cryptorand.Text()),
		horizon: cfg.Layout.ticks(cfg.Horizon),
		margin:  cfg.Layout.ticks(cfg.Horizon - cfg.MaxLead),
	}
}

// acquire extends the lease on held's worker id, or else takes another. With exact,
// it reserves no tick beyond the one asked for.
func (l *leaseClient) acquire(ctx context.Context, req tickRequest, held grant, exact bool) (grant, error) {
	for conflicts := range maxConflicts {
		swap, err := l.find(ctx, req, held, conflicts)
		if err != nil {
			return grant{}, err
		}
		before := swap.Lease
		swap.Lease = l.extended(before, req, exact)
		if !exact {
			l.holds.Store(true)
		}
		l.refusals.add(before) // beforehand, since a write to a locked row may never return
		res, err := l.cfg.Store.SwapLease(ctx, swap)
		if err == nil && res.Swapped {
			l.refusals.forget()
			return grant{swap.Lease.WorkerID, swap.Lease.Since, swap.Lease.Ceiling}, nil
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return grant{}, err
		}
	}
	return grant{}, errConflicts
}

// extended returns row as it is to be written: ours, and far enough ahead for req.
func (l *leaseClient) extended(row store.Lease, req tickRequest, exact bool) store.Lease {
	if row.Holder != l.holder {
		row.Holder, row.Since = l.holder, row.Ceiling+1
	}
	reach := max(req.tick, row.Since)
	if !exact {
		reach = max(reach+l.margin, req.now+l.horizon)
	}
	row.Ceiling = max(row.Ceiling, min(reach, l.cfg.Layout.MaxTick()))
	row.Version++
	return row
}

// find returns the row to write next, as it is now.
func (l *leaseClient) find(ctx context.Context, req tickRequest, held grant, conflicts int) (store.SwapRequest, error) {
	first, last := l.cfg.FirstWorker, l.cfg.LastWorker
	if held.workerID >= 0 && first < last {
		// A renewal usually needs only its own row.
		table, err := l.read(ctx, req.reading, held.workerID, held.workerID)
		if err != nil {
			return store.SwapRequest{}, err
		}
		if own, ok := table.own(l.holder, held, req); ok && l.refusals.count(own.Lease) < ownRowTries {
			return own, nil
		}
	}
	table, err := l.read(ctx, req.reading, first, last)
	if err != nil {
		return store.SwapRequest{}, err
	}
	return l.choose(table, req, held, conflicts)
}

// choose prefers our own row to a free one, and any row to one that has refused a write.
func (l *leaseClient) choose(table leaseTable, req tickRequest, held grant, conflicts int) (store.SwapRequest, error) {
	own, hasOwn := table.own(l.holder, held, req)
	if hasOwn && l.refusals.count(own.Lease) < ownRowTries {
		return own, nil
	}
	// Generators that start together all want the first free row. After a conflict each picks at random among the
	// first few, and never so far along that it would meet those who take rows from the other end.
	spread := int(min(1<<min(2*conflicts, 8), (table.last-table.first)/2+1))
	free := table.free(req.now, spread+maxRefusals)
	if table.fromTop {
		free = table.freeFromTop(req.now, l.cfg.Layout.ticks(maxReplicaLag), spread+maxRefusals)
	}
	untried := slices.DeleteFunc(slices.Clone(free), func(swap store.SwapRequest) bool {
		return l.refusals.count(swap.Lease) > 0
	})
	switch {
	case len(untried) > 0:
		return untried[rand.IntN(min(spread, len(untried)))], nil
	case hasOwn:
		return own, nil
	case len(free) > 0:
		return free[rand.IntN(len(free))], nil
	case table.fromTop:
		// Only the store knows when that ends, so callers keep asking.
		return store.SwapRequest{}, &allTakenError{table.first, table.last, storecall.MaxRefusedBackoff, true}
	}
	soonest := slices.MinFunc(table.rows, func(a, b store.Lease) int { return cmp.Compare(a.Ceiling, b.Ceiling) })
	freeAt := l.cfg.Layout.TimeOf(min(soonest.Ceiling, l.cfg.Layout.MaxTick()) + 1)
	return store.SwapRequest{}, &allTakenError{table.first, table.last, freeAt.Sub(time.UnixMicro(req.at)), false}
}

// read returns the rows first through last. It fails if the store has another layout,
// or if the clock is too far ahead of the store's.
func (l *leaseClient) read(ctx context.Context, r reading, first, last int64) (leaseTable, error) {
	layout := l.cfg.LayoutText
	req := store.LeaseRequest{Layout: layout, First: first, Last: last, Horizon: l.cfg.Horizon}
	res, err := l.cfg.Store.ReadLeases(ctx, req)
	if err != nil {
		return leaseTable{}, err
	}
	if res.Layout != layout {
		return leaseTable{}, fmt.Errorf("%w: this generator has %q and the database %q; their ids could collide",
			errs.ErrLayoutMismatch, layout, res.Layout)
	}
	if ahead := time.UnixMicro(r.at).Sub(res.Now); !res.Now.IsZero() && ahead > l.cfg.MaxClockAhead {
		return leaseTable{}, fmt.Errorf("%w by %s, more than the %s allowed",
			errs.ErrClockAhead, ahead.Round(time.Second), l.cfg.MaxClockAhead)
	}
	return newLeaseTable(res, first, last)
}

// release gives back our rows, so that their ticks after lastTick are free at once.
func (l *leaseClient) release(ctx context.Context, lastTick int64) error {
	if !l.holds.Load() {
		return nil
	}
	for try := 1; ; try++ {
		table, err := l.read(ctx, reading{}, l.cfg.FirstWorker, l.cfg.LastWorker)
		if err != nil {
			return err
		}
		done := true
		for _, swap := range table.matching(func(row store.Lease) bool { return row.Holder == l.holder }) {
			// The ticks below Since are an earlier holder's or a backfill's, which may still be using them.
			row := &swap.Lease
			row.Holder, row.Ceiling = "", min(row.Ceiling, max(lastTick, row.Since-1))
			row.Version++
			res, swapErr := l.cfg.Store.SwapLease(ctx, swap)
			done, err = done && res.Swapped, cmp.Or(err, swapErr)
		}
		if done && err == nil {
			return nil
		}
		if isLastTry(ctx, try) {
			return cmp.Or(err, errConflicts)
		}
	}
}

// isLastTry ends the repeats of a write that no background renewal will make again. One failure is not enough,
// since a store gives up early on a slow write, in case the row is locked.
func isLastTry(ctx context.Context, try int) bool { return try >= ownRowTries || ctx.Err() != nil }
