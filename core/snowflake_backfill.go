package core

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Backfill issues snowflakes for past times, in any order, so that imported rows
// get ids that decode to their own times. It is safe for concurrent use. It holds
// no lease and needs no closing; it stops when its generator is closed.
type Backfill struct {
	flakes *Snowflake
	holder string
	// idle holds a token while no caller is using pasts.
	idle  chan struct{}
	pasts []*workerPast
}

// Backfill takes a worker id that was never used, and returns the snowflakes of its
// past. That past is then gone for good, so make one Backfill for a whole import.
// With no unused worker id in [Config.Workers] the error is [ErrNoWorker].
//
// The store knows only of worker ids that were leased from it. If another program
// made some of the table's ids, keep its worker ids out of [Config.Workers].
func (g *Generator) Backfill(ctx context.Context, opts ...SnowflakeOption) (*Backfill, error) {
	if g.store == nil {
		return nil, fmt.Errorf("%w: a backfill needs a store, to find a worker id that was never used", ErrInvalidConfig)
	}
	b := &Backfill{flakes: g.Snowflake(opts...), holder: g.issuer.lease.client.holder + "/backfill", idle: make(chan struct{}, 1)}
	b.idle <- struct{}{}
	r, err := g.issuer.readTickWithLock()
	if err == nil {
		err = b.grow(ctx, time.Now().Add(g.cfg.WaitTimeout), tickRequest{r, r.now})
	}
	if err != nil {
		return nil, fmt.Errorf("backfill: %w", err)
	}
	return b, nil
}

// At returns a new id of the tick that contains t. A time before the layout's epoch
// or in the future is [ErrInvalidID].
//
// It calls the store only for a time after the Backfill was made, or when a tick is
// full. The rows of a full tick go to another unused worker id, up to 16 in all;
// after that the error is [ErrExhausted].
func (b *Backfill) At(ctx context.Context, t time.Time) (int64, error) {
	return b.AtInShard(ctx, t, 1, 0)
}

// AtInShard is [Backfill.At] for a field whose tag has shard=. Its id has
// id % shards == shard, where shards is a power of two.
func (b *Backfill) AtInShard(ctx context.Context, t time.Time, shards, shard int64) (int64, error) {
	if err := b.flakes.issuer.layout.checkShard(shards, shard); err != nil {
		return 0, err
	}
	id, err := b.take(ctx, t, b.flakes.inShard(shards, shard))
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
	gen := b.flakes.issuer.gen
	deadline := time.Now().Add(gen.cfg.WaitTimeout)
	if !gen.await(ctx, deadline, b.idle) {
		return 0, gen.gaveUp(ctx, nil)
	}
	defer func() { b.idle <- struct{}{} }()
	for {
		for _, past := range b.pasts {
			id, ok := past.take(req.tick, want)
			if ok && id == b.flakes.flip { // it would be written as 0
				id, ok = past.take(req.tick, want)
			}
			if ok {
				return id ^ b.flakes.flip, nil
			}
		}
		if err := b.grow(ctx, deadline, req); err != nil {
			return 0, err
		}
	}
}

// request checks that t is in the layout's past.
func (b *Backfill) request(t time.Time) (tickRequest, error) {
	l := &b.flakes.issuer.layout
	r, err := b.flakes.issuer.readTickWithLock()
	switch {
	case err != nil:
		return tickRequest{}, err
	case t.Before(l.Epoch):
		return tickRequest{}, fmt.Errorf("%w: %s is before the layout's epoch, %s", ErrInvalidID, stamp(t), stamp(l.Epoch))
	case !t.Before(l.timeOf(r.now + 1)):
		return tickRequest{}, fmt.Errorf("%w: %s is in the future; the clock reads %s", ErrInvalidID, stamp(t), stamp(time.UnixMicro(r.wall)))
	}
	return tickRequest{r, l.tickOf(t.UnixMilli())}, nil
}

// grow gets more room for req's tick.
func (b *Backfill) grow(ctx context.Context, deadline time.Time, req tickRequest) error {
	held := make([]grant, len(b.pasts)) // a copy, since the call may outlast our wait
	for i, past := range b.pasts {
		held[i] = past.grant
	}
	issuer := b.flakes.issuer
	got, err := issuer.gen.committedGrant(ctx, deadline, func(ctx context.Context) (grant, error) {
		return issuer.lease.client.acquirePast(ctx, req, b.holder, held)
	})
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(held, func(g grant) bool { return g.workerID == got.workerID }); at >= 0 {
		b.pasts[at].grant = got
	} else {
		b.pasts = append(b.pasts, newWorkerPast(issuer.layout, got))
	}
	return nil
}
