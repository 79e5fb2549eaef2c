package core

import (
	"context"
	"errors"
	"fmt"

	"github.com/idgen/idgen/internal/coreapi/link"
)

// GaplessEditor is a [GaplessStore] that supports [Series.Peek] and [Series.SetNext].
type GaplessEditor interface {
	// ReadGapless returns the counter's last number, as the caller's transaction sees it if
	// there is one. It locks and creates nothing.
	ReadGapless(ctx context.Context, counter string) (last int64, exists bool, err error)
	// SetGapless sets the counter's last number, in the caller's transaction, which has drawn from it.
	SetGapless(ctx context.Context, counter string, last int64) error
}

// Peek returns the text that row would get now from a gapless series. It draws,
// writes and locks nothing, so another caller may take that number first.
func (s *Series) Peek(ctx context.Context, row Row) (string, error) {
	st, _, err := s.editor()
	if err == nil {
		err = s.completeForText(&row)
	}
	if err != nil {
		return "", err
	}
	last, exists, err := s.readGapless(ctx, row)
	if err == nil && !exists {
		last, err = st.initial(ctx, row)
	}
	if err != nil {
		return "", err
	}
	if last >= st.limit {
		return "", fmt.Errorf("counter %q: %w", s.Counter(row), st.tooHigh(last+1))
	}
	return s.Text(row, max(last+1, s.tag.Start)), nil
}

// SetNext makes n the next number of row's gapless counter, in the transaction in ctx.
//
// Once it has locked the counter, it refuses with [ErrNumberChange] if a stored row has n or more. It learns that
// from the ORM models that use this generator, and from the function given to [Series.StartAbove], which
// must then see the latest committed rows. With neither, it only raises a counter.
func (s *Series) SetNext(ctx context.Context, row Row, n int64) error {
	st, store, err := s.editor()
	if err == nil {
		err = s.complete(&row)
	}
	if err != nil {
		return err
	}
	counter := s.Counter(row)
	if lowest := max(s.tag.Start, 1); n < lowest || n > st.limit {
		return fmt.Errorf("%w: the tag %q has the numbers %d to %d, and not %d", ErrInvalidID, s.tag, lowest, st.limit, n)
	}
	// Drawing a number takes the lock, and makes the counter if need be.
	drawn, err := st.advance(ctx, row, GaplessRequest{Counter: counter, Count: 1})
	if err != nil {
		return err
	}
	if refusal := s.checkUnused(ctx, row, n, drawn); refusal != nil {
		return errors.Join(fmt.Errorf("counter %q: %w", counter, refusal), st.giveBack(ctx, counter, drawn, drawn))
	}
	return st.settle(ctx, counter, func(ctx context.Context) error {
		return store.SetGapless(ctx, counter, n-1)
	})
}

// checkUnused returns nil if no row has n or more of the locked counter, whose next number was next.
func (s *Series) checkUnused(ctx context.Context, row Row, n, next int64) error {
	highest, err := s.highestInTables(context.WithValue(ctx, link.NeedsLatest{}, true), row)
	switch {
	case err != nil:
		return err
	case highest >= n:
		return fmt.Errorf("%w: a stored row has the number %d, so the next cannot be %d", ErrNumberChange, highest, n)
	case n < next && highest == noTable:
		return fmt.Errorf("%w: to go back from %d to %d, the series must know your table's highest number; "+
			"give it that with StartAbove", ErrNumberChange, next, n)
	}
	return nil
}

func (s *Series) readGapless(ctx context.Context, row Row) (last int64, exists bool, err error) {
	st, store, err := s.editor()
	if err == nil {
		err = s.complete(&row)
	}
	if err != nil {
		return 0, false, err
	}
	counter := s.Counter(row)
	err = st.call(ctx, counter, func(ctx context.Context) (err error) {
		last, exists, err = store.ReadGapless(ctx, counter)
		return err
	})
	return last, exists, err
}

func (s *Series) editor() (*gaplessStrategy, GaplessEditor, error) {
	st, ok := s.strategy.(*gaplessStrategy)
	if !ok {
		return nil, nil, fmt.Errorf("%w: only a gapless counter has one next number, and the tag is %q",
			ErrUnsupported, s.tag)
	}
	store, ok := storeAs[GaplessEditor](s.gen.store)
	if !ok {
		return nil, nil, fmt.Errorf("%w: %T is not a core.GaplessEditor", ErrUnsupported, s.gen.store)
	}
	return st, store, nil
}
