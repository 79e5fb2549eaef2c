package core

import "context"

// Snowflake issues time-ordered ids. Those of one generator strictly increase,
// or strictly decrease if reversed. It is safe for concurrent use.
type Snowflake struct {
	issuer *tickIssuer
	flip   int64 // the bits that a reverse id inverts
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
func (s *Snowflake) Next(ctx context.Context) (int64, error) {
	if s.issuer.clock.sameTick() {
		if got := s.issuer.open.claim(1); got.size > 0 && got.first != s.flip {
			return got.first ^ s.flip, nil
		}
	}
	got, err := s.take(ctx, anyIDs(1))
	if err != nil {
		return 0, err
	}
	return got.first ^ s.flip, nil
}

// Fill sets every element of ids to a new id, oldest first. After an error they are all 0.
func (s *Snowflake) Fill(ctx context.Context, ids []int64) error {
	for rest := ids; len(rest) > 0; {
		var got span
		if s.issuer.clock.sameTick() {
			got = s.withoutZero(s.issuer.open.claim(int64(len(rest))))
		}
		if got.size == 0 {
			var err error
			if got, err = s.take(ctx, anyIDs(int64(len(rest)))); err != nil {
				clear(ids)
				return err
			}
		}
		rest = got.write(rest, s.flip)
	}
	return nil
}

// take gets at least one forward id from the issuer.
func (s *Snowflake) take(ctx context.Context, want demand) (span, error) {
	for {
		got, err := s.issuer.advance(ctx, want)
		if got = s.withoutZero(got); got.size > 0 || err != nil {
			return got, err
		}
	}
}

// withoutZero drops the one id that would be written as 0: the layout's very
// first, or in reverse worker 0's very last.
func (s *Snowflake) withoutZero(got span) span {
	switch {
	case got.size == 0:
	case got.first == s.flip:
		got = span{got.first + 1, got.size - 1}
	case got.last() == s.flip:
		got.size--
	}
	return got
}
