package core

import (
	"context"
	"fmt"
)

type snowflakeStrategy struct {
	snowflake *Snowflake
	shards    int64 // 1 without the option shard
}

func newSnowflakeStrategy(s *Series) (strategy, error) {
	shards := max(s.tag.Shards, 1)
	if err := s.gen.cfg.Layout.engine().CheckShard(shards, 0); err != nil {
		return nil, fmt.Errorf("%w %q: %w", ErrInvalidTag, s.tag, err)
	}
	st := &snowflakeStrategy{s.gen.Snowflake(SnowflakeOption{reverse: s.tag.Reverse}), shards}
	if !s.dated && shards == 1 {
		s.direct = st.snowflake
	}
	return st, nil
}

// shardOf is value modulo shards, a power of two. Unlike Go's %, it is never negative.
func shardOf(value, shards int64) int64 { return value & (shards - 1) }

func (st *snowflakeStrategy) next(ctx context.Context, row Row) (int64, error) {
	if st.shards == 1 {
		return st.snowflake.Next(ctx)
	}
	return st.snowflake.stream.NextInShard(ctx, st.shards, shardOf(row.Shard, st.shards))
}

func (st *snowflakeStrategy) fill(ctx context.Context, row Row, numbers []int64) (err error) {
	if st.shards == 1 {
		return st.snowflake.Fill(ctx, numbers)
	}
	for i := range numbers {
		if numbers[i], err = st.next(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func (*snowflakeStrategy) skip(context.Context, Row, []int64) error { return nil }

func (*snowflakeStrategy) count(_ context.Context, _ Row, n int64) (int64, error) { return n, nil }

func (st *snowflakeStrategy) warm(ctx context.Context) error {
	_, err := st.next(ctx, Row{})
	return err
}
