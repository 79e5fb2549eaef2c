package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/idgen/idgen/internal/engine/errs"
)

// MaxGapless is the highest gapless number. It is so far below the end of an
// int64 that a store's sum cannot overflow.
const MaxGapless int64 = 1e18 - 1

// GaplessStore is a [Store] that also keeps gapless counters. Unlike a segment's,
// such a counter moves inside the caller's transaction, which the store finds in the
// context. It stays locked until that transaction ends, and a rollback undoes the move.
type GaplessStore interface {
	// AdvanceGapless sets the counter to max(counter, req.Floor) + req.Count, and returns that.
	AdvanceGapless(ctx context.Context, req GaplessRequest) (last int64, err error)
	// ReturnGapless takes back the numbers first through last, the latest that the
	// caller's transaction drew. If a rollback has already undone them, it does nothing.
	ReturnGapless(ctx context.Context, counter string, first, last int64) error
	// PrepareGapless creates what all gapless counters need, outside any transaction.
	PrepareGapless(ctx context.Context) error
}

// GaplessRequest asks to move a gapless counter, whose value is the last number used.
type GaplessRequest struct {
	Counter string
	// Neither is negative, and at least one is positive.
	Floor, Count int64
	// Initial gives the value for a counter that has to be created. It is never nil.
	Initial func(context.Context) (int64, error)
}

type importKey struct{}

// WithImport marks the creates made with ctx as an import. A new row then keeps
// the gapless number that it comes with, and the counter is raised to it. Without
// the mark such a row gets the next number, since it may be a copy of another.
func WithImport(ctx context.Context) context.Context {
	return context.WithValue(ctx, importKey{}, true)
}

// IsImport tells whether ctx comes from [WithImport].
func IsImport(ctx context.Context) bool { return ctx.Value(importKey{}) != nil }

type gaplessStrategy struct {
	series *Series
	store  GaplessStore
	limit  int64
	counts *gaplessCounts
}

func newGaplessStrategy(s *Series) (strategy, error) {
	if err := checkBiz(s.tag.Biz); err != nil {
		return nil, err
	}
	store, ok := storeAs[GaplessStore](s.gen.store)
	if !ok {
		return nil, fmt.Errorf("%w: gapless numbers need a store that is a core.GaplessStore, and %T is not",
			ErrUnsupported, s.gen.store)
	}
	found, _ := s.gen.gapless.LoadOrStore(s.tag.Biz, new(gaplessCounts))
	counts, _ := found.(*gaplessCounts)
	return &gaplessStrategy{series: s, store: store, limit: min(s.format.Limit(), MaxGapless), counts: counts}, nil
}

// GiveBack undoes the latest draw, the numbers first through last, from row's gapless
// counter. Call it in the same transaction, if the INSERT failed and the transaction may
// still commit. It is safe after a failure that ended the transaction. If it fails, roll back.
// For a series that is not gapless it does nothing.
func (s *Series) GiveBack(ctx context.Context, row Row, first, last int64) error {
	st, ok := s.strategy.(*gaplessStrategy)
	if !ok {
		return nil
	}
	if err := s.complete(&row); err != nil {
		return err
	}
	if first < 1 || last < first {
		return fmt.Errorf("%w: %d to %d are not numbers that were drawn", ErrInvalidID, first, last)
	}
	return st.giveBack(ctx, s.Counter(row), first, last)
}

func (st *gaplessStrategy) giveBack(ctx context.Context, counter string, first, last int64) error {
	return st.settle(ctx, counter, func(ctx context.Context) error {
		return st.store.ReturnGapless(ctx, counter, first, last)
	})
}

func (st *gaplessStrategy) next(ctx context.Context, row Row) (int64, error) {
	return st.draw(ctx, row, 1)
}

func (st *gaplessStrategy) fill(ctx context.Context, row Row, numbers []int64) error {
	first, err := st.draw(ctx, row, int64(len(numbers)))
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
	return err
}

func (st *gaplessStrategy) draw(ctx context.Context, row Row, count int64) (first int64, err error) {
	counter, floor := st.series.Counter(row), max(st.series.tag.Start-1, 0)
	last, err := st.advance(ctx, row, GaplessRequest{Counter: counter, Floor: floor, Count: count})
	if err != nil {
		return 0, err
	}
	first = last - count + 1
	if last > st.limit {
		if err := st.giveBack(ctx, counter, first, last); err != nil {
			return 0, err
		}
		return 0, fmt.Errorf("counter %q: %w", counter, st.tooHigh(last))
	}
	st.counts.drawn.Add(count)
	return first, nil
}

func (st *gaplessStrategy) skip(ctx context.Context, row Row, numbers []int64) error {
	counter, highest := st.series.Counter(row), slices.Max(numbers)
	switch {
	case highest < 1:
		return nil
	case highest > st.limit:
		return fmt.Errorf("counter %q: %w", counter, st.tooHigh(highest))
	}
	_, err := st.advance(ctx, row, GaplessRequest{Counter: counter, Floor: highest})
	return err
}

func (st *gaplessStrategy) tooHigh(n int64) error {
	return fmt.Errorf("%w: %d is above %d, the highest number of the tag %q", ErrExhausted, n, st.limit, st.series.tag)
}

func (st *gaplessStrategy) advance(ctx context.Context, row Row, req GaplessRequest) (last int64, err error) {
	var initialErr error
	var reading time.Duration
	req.Initial = func(ctx context.Context) (n int64, _ error) {
		defer func(began time.Time) { reading += time.Since(began) }(time.Now())
		n, initialErr = st.initial(ctx, row)
		return n, initialErr
	}
	began := time.Now()
	err = st.call(ctx, req.Counter, func(ctx context.Context) (err error) {
		last, err = st.store.AdvanceGapless(ctx, req)
		return err
	})
	if initialErr != nil { // the caller's own error, which is no failure of the store
		return 0, fmt.Errorf("counter %q: finding the number to start above: %w", req.Counter, initialErr)
	}
	if err == nil && last < req.Floor+req.Count {
		err = fmt.Errorf("counter %q: %w: the store moved it to %d, which is too low", req.Counter, ErrInvalidRow, last)
	}
	st.record(ctx, req.Counter, time.Since(began)-reading, err)
	return last, err
}

// record counts one try to lock and move a counter. A caller who has gone away is no failure.
func (st *gaplessStrategy) record(ctx context.Context, counter string, waited time.Duration, err error) {
	st.counts.lockWait.Add(int64(waited))
	switch {
	case errors.Is(err, ErrTimeout) || errors.Is(err, context.DeadlineExceeded):
		st.counts.timeouts.Add(1)
		st.series.gen.calls.Log().Warn("idgen: timed out waiting for a gapless counter's lock",
			"biz", st.series.tag.Biz, "counter", counter, "waited", waited)
	case err != nil && ctx.Err() == nil:
		st.counts.failures.Add(1)
	}
}

func (st *gaplessStrategy) initial(ctx context.Context, row Row) (int64, error) {
	n, err := st.series.highestInTables(ctx, row)
	if err == nil && n > st.limit {
		err = st.tooHigh(n)
	}
	return max(n, 0), err
}

func (*gaplessStrategy) count(_ context.Context, _ Row, n int64) (int64, error) { return n, nil }

func (st *gaplessStrategy) warm(ctx context.Context) error {
	return st.call(ctx, st.series.tag.Biz, st.store.PrepareGapless)
}

// call bounds a store call by WaitTimeout. It never retries: the transaction is the caller's.
func (st *gaplessStrategy) call(ctx context.Context, counter string, storeCall func(context.Context) error) error {
	if st.series.gen.calls.Closed() {
		return fmt.Errorf("counter %q: %w", counter, ErrClosed)
	}
	return st.callWithinTimeout(ctx, counter, storeCall)
}

// settle is call for a step that corrects a draw. The transaction may outlive both ctx and the generator.
func (st *gaplessStrategy) settle(ctx context.Context, counter string, storeCall func(context.Context) error) error {
	return st.callWithinTimeout(context.WithoutCancel(ctx), counter, storeCall)
}

func (st *gaplessStrategy) callWithinTimeout(
	ctx context.Context, counter string, storeCall func(context.Context) error,
) error {
	g := st.series.gen
	bounded, cancel := context.WithTimeout(ctx, g.cfg.WaitTimeout)
	defer cancel()
	err := errs.FromStore(storeCall(bounded))
	switch {
	case err == nil:
		return nil
	case bounded.Err() != nil:
		err = g.calls.GaveUp(ctx, fmt.Errorf("another transaction may be holding its lock: %w", err))
	}
	return fmt.Errorf("counter %q: %w", counter, err)
}
