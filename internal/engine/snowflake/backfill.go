package snowflake

import (
	"context"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/errs"
)

// Backfill issues ids for past times, in any order; see core.Backfill.
type Backfill struct {
	stream *Stream
	// holder is this backfill's alone, since it uses any row that has it.
	holder string
	// idle is the lock of pasts. It is a channel, so that a wait for it can end with the caller's context.
	idle  chan struct{}
	pasts []*workerPast
}

// Backfill takes a worker id that was never used. The issuer must have a store.
func (s *Stream) Backfill(ctx context.Context) (*Backfill, error) {
	client := s.issuer.lease.client
	holder := fmt.Sprintf("%s/backfill/%d", client.holder, client.backfills.Add(1))
	b := &Backfill{stream: s, holder: holder, idle: make(chan struct{}, 1)}
	b.idle <- struct{}{}
	r, err := s.issuer.readTickWithLock()
	if err == nil {
		err = b.grow(ctx, time.Now().Add(s.issuer.calls.Timeout()), tickRequest{r, r.now})
	}
	if err != nil {
		return nil, fmt.Errorf("backfill: %w", err)
	}
	return b, nil
}

// AtInShard returns a new id of the tick that contains t, with id % shards == shard.
func (b *Backfill) AtInShard(ctx context.Context, t time.Time, shards, shard int64) (int64, error) {
	if err := b.stream.issuer.layout.CheckShard(shards, shard); err != nil {
		return 0, err
	}
	id, err := b.take(ctx, t, b.stream.inShard(shards, shard))
	if err != nil {
		return 0, fmt.Errorf("backfill: %w", err)
	}
	return id, nil
}

func (b *Backfill) take(ctx context.Context, t time.Time, want demand) (int64, error) {
	req, err := b.request(t)
	if err != nil {
		return 0, err
	}
	calls := b.stream.issuer.calls
	deadline := time.Now().Add(calls.Timeout())
	if !calls.Await(ctx, deadline, b.idle) {
		return 0, calls.GaveUp(ctx, nil)
	}
	defer func() { b.idle <- struct{}{} }()
	for {
		for _, past := range b.pasts {
			id, ok := past.take(req.tick, want)
			if ok && id == b.stream.flip { // it would be written as 0
				id, ok = past.take(req.tick, want)
			}
			if ok {
				return id ^ b.stream.flip, nil
			}
		}
		if err := b.grow(ctx, deadline, req); err != nil {
			return 0, err
		}
	}
}

// request checks that t is in the layout's past.
func (b *Backfill) request(t time.Time) (tickRequest, error) {
	l := &b.stream.issuer.layout
	r, err := b.stream.issuer.readTickWithLock()
	switch {
	case err != nil:
		return tickRequest{}, err
	case t.Before(l.Epoch):
		return tickRequest{}, fmt.Errorf("%w: %s is before the layout's epoch, %s",
			errs.ErrInvalidID, Stamp(t), Stamp(l.Epoch))
	case !t.Before(l.TimeOf(r.now + 1)):
		return tickRequest{}, fmt.Errorf("%w: %s is in the future; the clock reads %s",
			errs.ErrInvalidID, Stamp(t), Stamp(time.UnixMicro(r.wall)))
	}
	return tickRequest{r, l.TickOf(t.UnixMilli())}, nil
}

// grow extends a worker id's grant to req's tick or, if that tick is full, takes another worker id.
func (b *Backfill) grow(ctx context.Context, deadline time.Time, req tickRequest) error {
	held := make([]grant, len(b.pasts)) // a copy, since the call may outlast our wait
	for i, past := range b.pasts {
		held[i] = past.grant
	}
	issuer := b.stream.issuer
	got, err := issuer.committedGrant(ctx, deadline, func(ctx context.Context) (grant, error) {
		return issuer.lease.client.acquirePast(ctx, req, b.holder, held)
	})
	if err != nil {
		return err
	}
	if at := indexOfWorker(held, got.workerID); at >= 0 {
		b.pasts[at].grant = got
	} else {
		b.pasts = append(b.pasts, newWorkerPast(issuer.layout, got))
	}
	return nil
}
