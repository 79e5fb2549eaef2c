package series

import (
	"context"

	"github.com/idgen/idgen/internal/engine/snowflake"
)

type snowflakeStrategy struct {
	stream *snowflake.Stream
	shards int64 // 1 without the option shard
}

// NewSnowflake returns a series on stream, whose layout must have room for spec.Shards.
func (e *Engine) NewSnowflake(spec Spec, stream *snowflake.Stream) *Series {
	s := e.newSeries(spec)
	s.strategy = &snowflakeStrategy{stream, max(spec.Shards, 1)}
	if !s.dated && spec.Shards <= 1 {
		s.direct = stream.Next
	}
	return s
}

// shardOf is value modulo shards, a power of two. Unlike Go's %, it is never negative.
func shardOf(value, shards int64) int64 { return value & (shards - 1) }

func (st *snowflakeStrategy) next(ctx context.Context, call Call) (int64, error) {
	if st.shards == 1 {
		return st.stream.Next(ctx)
	}
	return st.stream.NextInShard(ctx, st.shards, shardOf(call.Shard, st.shards))
}

func (st *snowflakeStrategy) fill(ctx context.Context, call Call, numbers []int64) (err error) {
	if st.shards == 1 {
		return st.stream.Fill(ctx, numbers)
	}
	for i := range numbers {
		if numbers[i], err = st.next(ctx, call); err != nil {
			return err
		}
	}
	return nil
}

func (*snowflakeStrategy) skip(context.Context, Call, []int64) error { return nil }

func (*snowflakeStrategy) count(_ context.Context, _ Row, n int64) (int64, error) { return n, nil }

func (st *snowflakeStrategy) warm(ctx context.Context, _ Call) error {
	_, err := st.next(ctx, Call{})
	return err
}
