package core

import "context"

// NextInShard lets the external tests call nextInShard.
func (s *Snowflake) NextInShard(ctx context.Context, shards, shard int64) (int64, error) {
	return s.nextInShard(ctx, shards, shard)
}
