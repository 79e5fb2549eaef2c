package core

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
)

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
	store LeaseStore
	cfg   *settings
	// holder marks our rows. It lets us recognise a write whose reply was lost.
	holder string
	// A lease reaches horizon ticks past the clock, and margin ticks past the last id.
	horizon, margin int64
	// holds is set once a write that outlives its transaction may have happened.
	holds atomic.Bool
}

type allTakenError struct {
	first, last int64
	freeIn      time.Duration
}

func (e *allTakenError) Error() string {
	return fmt.Sprintf("%v: worker ids %d to %d are all leased, and the first lease ends in %s; close a generator or allow more worker ids",
		ErrNoWorker, e.first, e.last, e.freeIn.Round(time.Millisecond))
}

func (e *allTakenError) Unwrap() error { return ErrNoWorker }

func newLeaseClient(store LeaseStore, cfg *settings) *leaseClient {
	host, _ := os.Hostname() // only a hint for operators; the random part is the identity
	host = strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' {
			return -1
		}
		return r
	}, host)
	return &leaseClient{
		store: store, cfg: cfg,
		holder:  fmt.Sprintf("%.64s/%d/%s", host, os.Getpid(), cryptorand.Text()),
		horizon: cfg.Layout.ticks(cfg.Horizon),
		margin:  cfg.Layout.ticks(cfg.Horizon - cfg.MaxLead),
	}
}

// acquire extends the lease on held (-1 for none) or else takes another. With
// exact, it reserves no tick beyond the one asked for.
func (l *leaseClient) acquire(ctx context.Context, req tickRequest, held int64, exact bool) (grant, error) {
	for conflicts := 0; ; conflicts++ {
		swap, err := l.find(ctx, req, held, conflicts)
		if err != nil {
			return grant{}, err
		}
		row := &swap.Lease
		if row.Holder != l.holder {
			row.Holder, row.Since = l.holder, row.Ceiling+1
		}
		reach := max(req.tick, row.Since)
		if !exact {
			reach = max(reach+l.margin, req.now+l.horizon)
			l.holds.Store(true)
		}
		row.Ceiling = max(row.Ceiling, min(reach, l.cfg.Layout.maxTick()))
		row.Version++
		res, err := l.store.SwapLease(ctx, swap)
		if err == nil && res.Swapped {
			return grant{row.WorkerID, row.Since, row.Ceiling}, nil
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return grant{}, err
		}
	}
}

// find returns the row to write next, as it is now.
func (l *leaseClient) find(ctx context.Context, req tickRequest, held int64, conflicts int) (SwapRequest, error) {
	ours := func(row Lease) bool { return row.Holder == l.holder && row.Since <= max(req.tick, req.now+1) }
	first, last := l.cfg.firstWorker, l.cfg.lastWorker
	if held >= 0 && first < last {
		rows, err := l.read(ctx, req.reading, held, held)
		if err != nil {
			return SwapRequest{}, err
		}
		if len(rows) == 1 && ours(rows[0]) {
			return SwapRequest{Lease: rows[0]}, nil
		}
	}
	rows, err := l.read(ctx, req.reading, first, last)
	if err != nil {
		return SwapRequest{}, err
	}
	if at := slices.IndexFunc(rows, ours); at >= 0 {
		return SwapRequest{Lease: rows[at]}, nil
	}
	// The lowest free id keeps the table small; rivals for it spread out.
	if free := l.free(rows, req.now, 1<<min(2*conflicts, 8)); len(free) > 0 {
		return free[rand.IntN(len(free))], nil
	}
	soonest := slices.MinFunc(rows, func(a, b Lease) int { return cmp.Compare(a.Ceiling, b.Ceiling) })
	freeAt := l.cfg.Layout.timeOf(min(soonest.Ceiling, l.cfg.Layout.maxTick()) + 1)
	return SwapRequest{}, &allTakenError{first, last, freeAt.Sub(time.UnixMicro(req.reading.at))}
}

// free returns up to limit rows that may be taken at tick now: lapsed ones, then
// ones to create, and only if there is none of those, ones that start on the next tick.
func (l *leaseClient) free(rows []Lease, now int64, limit int) []SwapRequest {
	var free, nextTick []SwapRequest
	exists := make(map[int64]bool, len(rows))
	slices.SortFunc(rows, func(a, b Lease) int { return cmp.Compare(a.WorkerID, b.WorkerID) })
	for _, row := range rows {
		exists[row.WorkerID] = true
		switch {
		case row.Ceiling < now && len(free) < limit:
			free = append(free, SwapRequest{Lease: row})
		case row.Ceiling == now:
			nextTick = append(nextTick, SwapRequest{Lease: row})
		}
	}
	for id := l.cfg.firstWorker; id <= l.cfg.lastWorker && len(free) < limit; id++ {
		if !exists[id] {
			free = append(free, SwapRequest{Lease: Lease{WorkerID: id, Ceiling: -1}, Create: true})
		}
	}
	if len(free) == 0 {
		return nextTick
	}
	return free
}

// read returns the rows first through last, if the store passes the layout and clock guards.
func (l *leaseClient) read(ctx context.Context, r reading, first, last int64) ([]Lease, error) {
	layout := l.cfg.Layout.String()
	res, err := l.store.ReadLeases(ctx, LeaseRequest{Layout: layout, First: first, Last: last, Horizon: l.cfg.Horizon})
	if err != nil {
		return nil, err
	}
	if res.Layout != layout {
		return nil, fmt.Errorf("%w: this generator has %q and the database %q; their ids could collide", ErrLayoutMismatch, layout, res.Layout)
	}
	if ahead := time.UnixMicro(r.at).Sub(res.Now); !res.Now.IsZero() && ahead > l.cfg.MaxClockAhead {
		return nil, fmt.Errorf("%w by %s, more than the %s allowed", ErrClockAhead, ahead.Round(time.Second), l.cfg.MaxClockAhead)
	}
	return res.Leases, nil
}

// release lowers the ceilings of our rows to lastTick. The ticks below Since are
// an earlier holder's, who may still be using them, so a ceiling stays above those.
func (l *leaseClient) release(ctx context.Context, lastTick int64) error {
	for again := l.holds.Load(); again; {
		rows, err := l.read(ctx, reading{}, l.cfg.firstWorker, l.cfg.lastWorker)
		if err != nil {
			return err
		}
		again = false
		for _, row := range rows {
			if row.Holder != l.holder {
				continue
			}
			row.Holder, row.Ceiling = "", min(row.Ceiling, max(lastTick, row.Since-1))
			row.Version++
			res, err := l.store.SwapLease(ctx, SwapRequest{Lease: row})
			if err != nil {
				return err
			}
			again = again || !res.Swapped
		}
	}
	return nil
}
