package core

import (
	"context"
	"fmt"
)

type snowflakeDrawer struct {
	snowflake *Snowflake
	shards    int64 // 1 without the option shard
}

func newSnowflakeDrawer(s *Series) (drawer, error) {
	shards := max(s.tag.Shards, 1)
	if err := s.gen.cfg.Layout.checkShard(shards, 0); err != nil {
		return nil, fmt.Errorf("%w %q: %w", ErrInvalidTag, s.tag, err)
	}
	d := &snowflakeDrawer{s.gen.Snowflake(SnowflakeOption{reverse: s.tag.Reverse}), shards}
	if !s.dated && shards == 1 {
		s.direct = d.snowflake
	}
	return d, nil
}

// shardOf is value modulo shards, a power of two. Unlike Go's %, it is never negative.
func shardOf(value, shards int64) int64 { return value & (shards - 1) }

func (d *snowflakeDrawer) next(ctx context.Context, row Row) (int64, error) {
	if d.shards == 1 {
		return d.snowflake.Next(ctx)
	}
	return d.snowflake.nextInShard(ctx, d.shards, shardOf(row.Shard, d.shards))
}

func (d *snowflakeDrawer) fill(ctx context.Context, row Row, numbers []int64) (err error) {
	if d.shards == 1 {
		return d.snowflake.Fill(ctx, numbers)
	}
	for i := range numbers {
		if numbers[i], err = d.next(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

func (*snowflakeDrawer) skip(context.Context, Row, []int64) error { return nil }

func (*snowflakeDrawer) count(_ context.Context, _ Row, n int64) (int64, error) { return n, nil }

func (d *snowflakeDrawer) warm(ctx context.Context) error {
	_, err := d.next(ctx, Row{})
	return err
}
