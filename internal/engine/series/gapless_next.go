package series

import (
	"context"
	"errors"
	"fmt"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
)

// Peek returns the text that the call's row would get now from a gapless series. It writes and locks nothing.
func (s *Series) Peek(ctx context.Context, call Call) (string, error) {
	st, err := s.asGapless()
	if err == nil {
		err = s.beginText(&call)
	}
	if err != nil {
		return "", err
	}
	last, exists, err := s.ReadGapless(ctx, call.Row)
	if err == nil && !exists {
		var initial store.GaplessCounter
		initial, err = st.initial(ctx, call)
		last = initial.Last
	}
	if err != nil {
		return "", err
	}
	if last >= st.limit {
		return "", fmt.Errorf("counter %q: %w", s.Counter(call.Row), st.tooHigh(last+1))
	}
	return s.Text(call.Row, max(last+1, s.spec.Start)), nil
}

// SetNext makes n the next number of the call's gapless counter, unless a known table has n or more.
func (s *Series) SetNext(ctx context.Context, call Call, n int64) error {
	st, err := s.asGapless()
	if err == nil {
		err = s.begin(&call)
	}
	if err != nil {
		return err
	}
	counter := s.Counter(call.Row)
	if lowest := max(s.spec.Start, 1); n < lowest || n > st.limit {
		return fmt.Errorf("%w: the tag %q has the numbers %d to %d, and not %d",
			errs.ErrInvalidID, s.spec.Tag, lowest, st.limit, n)
	}
	// Drawing a number takes the lock, and makes the counter if need be.
	drawn, err := st.advance(ctx, call, store.GaplessRequest{Counter: counter, Count: 1})
	if err != nil {
		return err
	}
	if refusal := s.checkUnused(ctx, call, n, drawn); refusal != nil {
		return errors.Join(fmt.Errorf("counter %q: %w", counter, refusal), st.giveBack(ctx, counter, drawn, drawn))
	}
	return st.settle(ctx, counter, func(ctx context.Context) error {
		return st.store.SetGapless(ctx, counter, n-1)
	})
}

// checkUnused returns nil if no row has n or more of the locked counter, whose next number was next.
func (s *Series) checkUnused(ctx context.Context, call Call, n, next int64) error {
	highest, err := s.highestInTables(ctx, call, true)
	switch {
	case err != nil:
		return err
	case highest >= n:
		return fmt.Errorf("%w: a stored row has the number %d, so the next cannot be %d", errs.ErrNumberChange, highest, n)
	case n < next && highest == NoTable:
		return fmt.Errorf("%w: to go back from %d to %d, the series must know your table's highest number; "+
			"give it that with StartAbove", errs.ErrNumberChange, next, n)
	}
	return nil
}

// ReadGapless returns the last number of row's gapless counter, as the transaction in ctx sees it if there is one.
func (s *Series) ReadGapless(ctx context.Context, row Row) (last int64, exists bool, err error) {
	st, err := s.asGapless()
	if err == nil {
		err = s.complete(&row)
	}
	if err != nil {
		return 0, false, err
	}
	counter := s.Counter(row)
	err = st.callStore(ctx, counter, func(ctx context.Context) (err error) {
		last, exists, err = st.store.ReadGapless(ctx, counter)
		return err
	})
	return last, exists, err
}

// asGapless returns the strategy of a gapless series, and refuses any other.
func (s *Series) asGapless() (*gaplessStrategy, error) {
	st, ok := s.strategy.(*gaplessStrategy)
	if !ok {
		return nil, fmt.Errorf("%w: only a gapless counter has one next number, and the tag is %q",
			errs.ErrUnsupported, s.spec.Tag)
	}
	return st, nil
}
