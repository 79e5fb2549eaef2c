package core

import (
	"context"
	"fmt"
)

// nextInShard returns an id for which id % shards == shard.
func (s *Snowflake) nextInShard(ctx context.Context, shards, shard int64) (int64, error) {
	if err := s.issuer.layout.checkShard(shards, shard); err != nil {
		return 0, err
	}
	for {
		got, err := s.take(ctx, shards)
		if err != nil {
			return 0, err
		}
		if offset := (shard ^ s.flip - got.first) & (shards - 1); offset < got.size {
			return (got.first + offset) ^ s.flip, nil
		}
	}
}

// checkShard tells whether the layout's sequence bits can hold the shard.
func (l Layout) checkShard(shards, shard int64) error {
	switch perTick := int64(1) << l.SequenceBits; {
	case shards < 1 || shards&(shards-1) != 0:
		return fmt.Errorf("%w: the number of shards, %d, is not a power of two", ErrInvalidConfig, shards)
	case shards > perTick:
		return fmt.Errorf("%w: %d shards are more than the %d that the layout's %d sequence bits can tell apart; use fewer shards or another layout",
			ErrInvalidConfig, shards, perTick, l.SequenceBits)
	case shard < 0 || shard >= shards:
		return fmt.Errorf("%w: shard %d is outside 0 to %d", ErrInvalidConfig, shard, shards-1)
	}
	return nil
}
