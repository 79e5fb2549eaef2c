package core

import (
	"context"

	"github.com/idgen/idgen/internal/engine/snowflake"
)

// Snowflake issues time-ordered ids. Those of one generator strictly increase,
// or strictly decrease if reversed. It is safe for concurrent use.
type Snowflake struct {
	stream snowflake.Stream
}

// SnowflakeOption is an option of [Generator.Snowflake] and [Layout.Bounds].
type SnowflakeOption struct{ reverse bool }

// Reverse selects ids whose time and sequence bits are inverted, so that the
// newest sorts first. A column must keep to one direction: mixed ids do not
// sort, and in the second half of a layout's life they can collide.
func Reverse() SnowflakeOption { return SnowflakeOption{reverse: true} }

func reversed(opts []SnowflakeOption) bool {
	for _, opt := range opts {
		if opt.reverse {
			return true
		}
	}
	return false
}

// Snowflake returns the generator's snowflakes. The first id leases a worker id.
func (g *Generator) Snowflake(opts ...SnowflakeOption) *Snowflake {
	if reversed(opts) {
		return &g.reverse
	}
	return &g.forward
}

// Next returns an id. It waits when the tick is used up or there is no lease.
func (s *Snowflake) Next(ctx context.Context) (int64, error) { return s.stream.Next(ctx) }

// Fill sets every element of ids to a new id, oldest first. After an error they are all 0.
func (s *Snowflake) Fill(ctx context.Context, ids []int64) error { return s.stream.Fill(ctx, ids) }
