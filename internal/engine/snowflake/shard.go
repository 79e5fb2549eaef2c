package snowflake

import (
	"context"
	"fmt"

	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/engine/idrange"
)

// NextInShard returns an id for which id % shards == shard. It skips the
// sequence numbers before that id, so a tick holds as few as 1/shards of its ids.
func (s *Stream) NextInShard(ctx context.Context, shards, shard int64) (int64, error) {
	if err := s.issuer.layout.CheckShard(shards, shard); err != nil {
		return 0, err
	}
	want := s.inShard(shards, shard)
	var got idrange.Range
	if s.issuer.clock.sameTick() {
		got = s.withoutZero(s.issuer.open.claimFor(want))
	}
	if got.Size == 0 {
		var err error
		if got, err = s.take(ctx, want); err != nil {
			return 0, err
		}
	}
	return got.First ^ s.flip, nil
}

// inShard is the demand for one id that is in the shard once it has been reversed, if it is to be.
func (s *Stream) inShard(shards, shard int64) demand {
	return demand{count: 1, shards: shards, shard: (shard ^ s.flip) & (shards - 1)}
}

// CheckShard tells whether the layout's sequence bits can hold the shard.
func (l Layout) CheckShard(shards, shard int64) error {
	switch perTick := int64(1) << l.SequenceBits; {
	case shards < 1 || shards&(shards-1) != 0:
		return fmt.Errorf("%w: the number of shards, %d, is not a power of two", errs.ErrInvalidConfig, shards)
	case shards > perTick:
		return fmt.Errorf("%w: %d shards are more than the %d that the layout's %d sequence bits can tell apart; "+
			"use fewer shards or another layout",
			errs.ErrInvalidConfig, shards, perTick, l.SequenceBits)
	case shard < 0 || shard >= shards:
		return fmt.Errorf("%w: shard %d is outside 0 to %d", errs.ErrInvalidConfig, shard, shards-1)
	}
	return nil
}
