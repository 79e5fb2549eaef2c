package core

import (
	"context"

	"github.com/idgen/idgen/internal/engine/segment"
)

// These let the tests in package core_test reach the engines of a whole generator.

func (g *Generator) ScopedSegment(biz, name string, opts ...SegmentOption) *segment.Counter {
	counter := g.Segment(biz).counter.Scope(name)
	applyOptions(counter, opts)
	return counter
}

func (s *Segment) HighestReserved() int64 { return s.counter.Highest() }

// EvictScopes acts as if there were room for only one scope.
func (g *Generator) EvictScopes() { g.segmentEngine.TrimScopes(1) }

func (s *Snowflake) NextInShard(ctx context.Context, shards, shard int64) (int64, error) {
	return s.stream.NextInShard(ctx, shards, shard)
}
