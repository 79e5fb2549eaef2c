package series

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/engine/errs"
)

type gaplessStrategy struct {
	series *Series
	store  store.Store
	limit  int64
	counts *gaplessCounts
}

// NewGapless returns a series on the store's gapless counters.
func (e *Engine) NewGapless(spec Spec) (*Series, error) {
	if err := store.CheckBiz(spec.Biz); err != nil {
		return nil, err
	}
	if e.Store == nil {
		return nil, fmt.Errorf("%w: gapless numbers need a store", errs.ErrUnsupported)
	}
	s := e.newSeries(spec)
	found, _ := e.gapless.LoadOrStore(spec.Biz, new(gaplessCounts))
	counts, _ := found.(*gaplessCounts)
	limit := min(spec.Format.Limit(), store.MaxGapless)
	s.strategy = &gaplessStrategy{series: s, store: e.Store, limit: limit, counts: counts}
	return s, nil
}

// GiveBack undoes the latest draw, the numbers first through last, from row's gapless counter.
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
		return fmt.Errorf("%w: %d to %d are not numbers that were drawn", errs.ErrInvalidID, first, last)
	}
	return st.giveBack(ctx, s.Counter(row), first, last)
}

func (st *gaplessStrategy) giveBack(ctx context.Context, counter string, first, last int64) error {
	return st.settle(ctx, counter, func(ctx context.Context) error {
		return st.store.ReturnGapless(ctx, counter, first, last)
	})
}

func (st *gaplessStrategy) next(ctx context.Context, call Call) (int64, error) {
	return st.draw(ctx, call, 1)
}

func (st *gaplessStrategy) fill(ctx context.Context, call Call, numbers []int64) error {
	first, err := st.draw(ctx, call, int64(len(numbers)))
	for i := range numbers {
		numbers[i] = first + int64(i)
	}
	return err
}

func (st *gaplessStrategy) draw(ctx context.Context, call Call, count int64) (first int64, err error) {
	counter, floor := st.series.Counter(call.Row), max(st.series.spec.Start-1, 0)
	last, err := st.advance(ctx, call, store.GaplessRequest{Counter: counter, Floor: floor, Count: count})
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

func (st *gaplessStrategy) skip(ctx context.Context, call Call, numbers []int64) error {
	counter, highest := st.series.Counter(call.Row), slices.Max(numbers)
	switch {
	case highest < 1:
		return nil
	case highest > st.limit:
		return fmt.Errorf("counter %q: %w", counter, st.tooHigh(highest))
	}
	_, err := st.advance(ctx, call, store.GaplessRequest{Counter: counter, Floor: highest, First: slices.Min(numbers)})
	return err
}

// Pass leaves out the numbers from next, which is the next of the call's locked gapless counter, up to last. Unlike
// [Series.Skip], it records that no row is expected to have them.
func (s *Series) Pass(ctx context.Context, call Call, next, last int64) error {
	st, err := s.asGapless()
	if err == nil {
		err = s.begin(&call)
	}
	if err == nil && last >= next {
		req := store.GaplessRequest{Counter: s.Counter(call.Row), Floor: last, Passed: last - next + 1}
		_, err = st.advance(ctx, call, req)
	}
	return err
}

func (st *gaplessStrategy) tooHigh(n int64) error {
	return fmt.Errorf("%w: %d is above %d, the highest number of the tag %q",
		errs.ErrExhausted, n, st.limit, st.series.spec.Tag)
}

func (st *gaplessStrategy) advance(
	ctx context.Context, call Call, req store.GaplessRequest,
) (last int64, err error) {
	var initialErr error
	var reading time.Duration
	req.Initial = func(ctx context.Context) (initial store.GaplessCounter, _ error) {
		defer func(began time.Time) { reading += time.Since(began) }(time.Now())
		initial, initialErr = st.initial(ctx, call)
		return initial, initialErr
	}
	began := time.Now()
	err = st.callStore(ctx, req.Counter, func(ctx context.Context) (err error) {
		last, err = st.store.AdvanceGapless(ctx, req)
		return err
	})
	if initialErr != nil { // the caller's own error, which is no failure of the store
		return 0, fmt.Errorf("counter %q: finding the number to start above: %w", req.Counter, initialErr)
	}
	if err == nil && last < req.Floor+req.Count {
		err = fmt.Errorf("counter %q: %w: the store moved it to %d, which is too low", req.Counter, errs.ErrInvalidRow, last)
	}
	st.record(ctx, req.Counter, time.Since(began)-reading, err)
	return last, err
}

// record counts one try to lock and move a counter. A caller who has gone away is no failure.
func (st *gaplessStrategy) record(ctx context.Context, counter string, waited time.Duration, err error) {
	st.counts.lockWait.Add(int64(waited))
	switch {
	case errors.Is(err, errs.ErrTimeout) || errors.Is(err, context.DeadlineExceeded):
		st.counts.timeouts.Add(1)
		st.series.engine.Calls.Log().Warn("idgen: timed out waiting for a gapless counter's lock",
			"biz", st.series.spec.Biz, "counter", counter, "waited", waited)
	case err != nil && ctx.Err() == nil:
		st.counts.failures.Add(1)
	}
}

// initial returns a new counter that goes on from the tables' rows. Its series began at the lowest of those. If only
// the highest is known, all that can be said is that the series has every number after that. With no rows it begins
// at the tag's start.
func (st *gaplessStrategy) initial(ctx context.Context, call Call) (store.GaplessCounter, error) {
	lowest := store.MaxGapless
	q := Question{Family: st.series.Family(), Row: call.Row, SawLowest: func(n int64) { lowest = min(lowest, n) }}
	highest, err := st.series.engine.Tables.ask(ctx, q, call.Caller)
	switch {
	case err != nil || highest < 1:
		return store.GaplessCounter{First: st.series.spec.Start}, err
	case highest > st.limit:
		return store.GaplessCounter{}, st.tooHigh(highest)
	}
	return store.GaplessCounter{First: min(lowest, highest+1), Last: highest}, nil
}

func (*gaplessStrategy) count(_ context.Context, _ Row, n int64) (int64, error) { return n, nil }

func (st *gaplessStrategy) warm(ctx context.Context, _ Call) error {
	return st.callStore(ctx, st.series.spec.Biz, st.store.PrepareGapless)
}

// callStore bounds a store call by WaitTimeout. It never retries: the transaction is the caller's.
func (st *gaplessStrategy) callStore(
	ctx context.Context, counter string, storeCall func(context.Context) error,
) error {
	if st.series.engine.Calls.Closed() {
		return fmt.Errorf("counter %q: %w", counter, errs.ErrClosed)
	}
	return st.callWithinTimeout(ctx, counter, storeCall)
}

// settle is callStore for a step that corrects a draw. The transaction may outlive both ctx and the generator.
func (st *gaplessStrategy) settle(ctx context.Context, counter string, storeCall func(context.Context) error) error {
	return st.callWithinTimeout(context.WithoutCancel(ctx), counter, storeCall)
}

func (st *gaplessStrategy) callWithinTimeout(
	ctx context.Context, counter string, storeCall func(context.Context) error,
) error {
	calls := st.series.engine.Calls
	bounded, cancel := context.WithTimeout(ctx, calls.Timeout())
	defer cancel()
	err := errs.FromStore(storeCall(bounded))
	switch {
	case err == nil:
		return nil
	case bounded.Err() != nil:
		err = calls.GaveUp(ctx, fmt.Errorf("another transaction may be holding its lock: %w", err))
	}
	return fmt.Errorf("counter %q: %w", counter, err)
}
