package core

import (
	"context"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/engine/snowflake"
)

// Backfill issues snowflakes for past times, in any order, so that imported rows
// get ids that decode to their own times. It is safe for concurrent use. It holds
// no lease and needs no closing; it stops when its generator is closed.
type Backfill struct {
	engine *snowflake.Backfill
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
	engine, err := g.Snowflake(opts...).stream.Backfill(ctx)
	if err != nil {
		return nil, err
	}
	return &Backfill{engine}, nil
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
	return b.engine.AtInShard(ctx, t, shards, shard)
}
