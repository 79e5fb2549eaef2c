package snowflake

import (
	"context"

	"github.com/idgen/idgen/internal/engine/idrange"
)

// Stream issues an [Issuer]'s ids in one direction.
type Stream struct {
	issuer *Issuer
	flip   int64 // the bits that a reverse id inverts
}

// Stream returns the ids with the bits of flip inverted.
func (t *Issuer) Stream(flip int64) Stream { return Stream{issuer: t, flip: flip} }

// Next returns an id. It waits when the tick is used up or there is no lease.
func (s *Stream) Next(ctx context.Context) (int64, error) {
	if s.issuer.clock.sameTick() {
		if got := s.issuer.open.claim(1); got.Size > 0 && got.First != s.flip {
			return got.First ^ s.flip, nil
		}
	}
	got, err := s.take(ctx, anyIDs(1))
	if err != nil {
		return 0, err
	}
	return got.First ^ s.flip, nil
}

// Fill sets every element of ids to a new id, oldest first. After an error they are all 0.
func (s *Stream) Fill(ctx context.Context, ids []int64) error {
	for rest := ids; len(rest) > 0; {
		var got idrange.Range
		if s.issuer.clock.sameTick() {
			got = s.withoutZero(s.issuer.open.claim(int64(len(rest))))
		}
		if got.Size == 0 {
			var err error
			if got, err = s.take(ctx, anyIDs(int64(len(rest)))); err != nil {
				clear(ids)
				return err
			}
		}
		rest = got.Write(rest, s.flip)
	}
	return nil
}

// take gets at least one forward id from the issuer.
func (s *Stream) take(ctx context.Context, want demand) (idrange.Range, error) {
	for {
		got, err := s.issuer.advance(ctx, want)
		if got = s.withoutZero(got); got.Size > 0 || err != nil {
			return got, err
		}
	}
}

// withoutZero drops the one id that would be written as 0: the layout's very
// first, or in reverse worker 0's very last.
func (s *Stream) withoutZero(got idrange.Range) idrange.Range {
	switch {
	case got.Size == 0:
	case got.First == s.flip:
		got = idrange.Range{First: got.First + 1, Size: got.Size - 1}
	case got.Last() == s.flip:
		got.Size--
	}
	return got
}
