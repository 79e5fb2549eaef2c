package core

import (
	"cmp"
	"context"
	"fmt"

	"github.com/idgen/idgen/internal/engine/segment"
)

const (
	maxSegmentID   = segment.MaxID
	maxRowStep     = segment.MaxRowStep
	defaultRowStep = 1000
)

// Store is what generators coordinate through. Its methods are called
// concurrently and must return when their context ends.
//
// Success means that the change is committed (but see [ScopeTransaction]); an
// unknown outcome is an error. Errors are retried, unless they match a sentinel
// that a retry cannot cure, such as [ErrRefused].
//
// A call that a caller waits for has that caller's context values, for tracing. Its result serves
// all callers, so a store with [ScopeBackground] must choose no transaction or database by them.
//
// A store may also be a [GaplessStore], a [GaplessEditor], a [KeyStore], a [CounterReader], a [Scoper],
// a [Pinger], a [StatsReporter] or a [Wrapper]. Package storetest checks an implementation.
type Store interface {
	SegmentStore
	LeaseStore
}

// SegmentStore keeps a counter for each biz.
type SegmentStore interface {
	// ReserveSegment atomically reads the biz's counter, creating it if need be,
	// applies [SegmentRequest.Apply] and raises the counter to the result's Last.
	ReserveSegment(ctx context.Context, req SegmentRequest) (SegmentResult, error)
}

// SegmentRequest asks for a range of ids.
type SegmentRequest struct {
	Biz string
	// Size is how many ids are wanted. Unless Exact is set, the row's step is the least.
	Size  int64
	Exact bool
	// Floor is the lowest id allowed.
	Floor int64
	// Step is the step for a new row; use [SegmentRequest.NewRowStep].
	Step int64
	// IfBelow, unless it is 0, asks for a range only if the counter is below it.
	// Otherwise Apply gives an empty result, and there is nothing to write.
	IfBelow int64
	// Capacity, unless it is 0, is the highest id that the caller has a use for. The store
	// need not stop there. One that skips ids, as after a failover, should size that by it.
	Capacity int64
}

// SegmentResult is a reserved range.
type SegmentResult struct {
	// First through Last are the caller's. In an empty result, Last is the counter
	// and First is Last+1.
	First, Last int64
	// Previous is the highest id that had been reserved before. First may be
	// far above it, because of the request's Floor or a gap that the store leaves.
	Previous int64
	// Step is the row's step.
	Step int64
}

// NewRowStep is the step to give the row if it has to be created.
func (r SegmentRequest) NewRowStep() int64 { return cmp.Or(r.Step, defaultRowStep) }

// Apply computes the range that r takes from a row with the given step, whose
// highest reserved id is previous. Near the end of the ids it may be short.
func (r SegmentRequest) Apply(previous, step int64) (SegmentResult, error) {
	if step <= 0 {
		return SegmentResult{}, fmt.Errorf("%w: its step is %d; set it to 1 or more", ErrInvalidRow, step)
	}
	if r.needsNoRange(previous) {
		last := min(previous, maxSegmentID)
		return SegmentResult{First: last + 1, Last: last, Previous: previous, Step: step}, nil
	}
	below := max(previous, max(r.Floor, 1)-1)
	if below >= maxSegmentID {
		return SegmentResult{}, fmt.Errorf("%w: the counter has reached its limit, %d", ErrExhausted, int64(maxSegmentID))
	}
	size := max(r.Size, 1)
	if !r.Exact {
		size = max(size, step)
	}
	return SegmentResult{
		First:    below + 1,
		Last:     below + min(size, maxSegmentID-below),
		Previous: previous,
		Step:     step,
	}, nil
}

// needsNoRange tells whether a counter at previous is already as high as r asks.
func (r SegmentRequest) needsNoRange(previous int64) bool {
	return r.IfBelow > 0 && previous >= r.IfBelow
}

// check refuses a result that cannot be the answer to r. Using it could repeat ids.
func (r SegmentRequest) check(res SegmentResult) error {
	var problem string
	switch {
	case res.Last > maxSegmentID:
		problem = "ends past the highest id"
	case res.First == res.Last+1 && r.needsNoRange(res.Last):
		return nil
	case res.First > res.Last:
		problem = "is empty"
	case res.First <= res.Previous:
		problem = "overlaps earlier reservations"
	case res.First < max(r.Floor, 1):
		problem = "starts below the floor"
	default:
		return nil
	}
	return fmt.Errorf("%w: the store answered %+v with %+v, which %s; it must return what SegmentRequest.Apply computes",
		ErrRefused, r, res, problem)
}
