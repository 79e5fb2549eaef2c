package store

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/idgen/idgen/internal/engine/errs"
)

const (
	// MaxID is the highest id of a segment counter. It leaves room for Leaf's table, which stores the id after the last.
	MaxID = math.MaxInt64 - 1
	// MaxStep is the highest step that a counter's row can hold.
	MaxStep = math.MaxInt32

	defaultRowStep = 1000
	// stepsInCapacity keeps restarts, each of which drops a step, from using up a narrow column.
	stepsInCapacity = 1024
	// maxBizLength is the widest column of any table format; a store may allow less.
	maxBizLength = 128
)

// SegmentRequest asks for a range of ids.
type SegmentRequest struct {
	Biz string
	// Size is how many ids are wanted. Unless Exact is set, the row's step is the least,
	// or a 1,024th of Capacity if that is less.
	Size  int64
	Exact bool
	// Floor is the lowest id allowed.
	Floor int64
	// Step is the step for a new row; use [SegmentRequest.NewRowStep].
	Step int64
	// IfBelow, unless it is 0, asks for a range only if the counter is below it.
	// Otherwise Apply gives an empty result, and there is nothing to write.
	IfBelow int64
	// Capacity, unless it is 0, is the highest id that the caller has a use for, as when its column is narrow. The
	// store need not stop there. One that skips ids, as after a failover, should skip only a small part of it.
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
func (r SegmentRequest) NewRowStep() int64 {
	return r.limitStep(cmp.Or(r.Step, defaultRowStep), r.Floor-1)
}

// limitStep keeps step to a small part of the capacity. A counter that is past that serves a wider column by now.
func (r SegmentRequest) limitStep(step, counter int64) int64 {
	if r.Capacity <= max(counter, 0) {
		return step
	}
	return min(step, max(r.Capacity/stepsInCapacity, 1))
}

// Apply computes the range that r takes from a row with the given step, whose
// highest reserved id is previous. Near the end of the ids it may be short.
func (r SegmentRequest) Apply(previous, step int64) (SegmentResult, error) {
	if step <= 0 {
		return SegmentResult{}, fmt.Errorf("%w: its step is %d; set it to 1 or more", errs.ErrInvalidRow, step)
	}
	if r.needsNoRange(previous) {
		last := min(previous, MaxID)
		return SegmentResult{First: last + 1, Last: last, Previous: previous, Step: step}, nil
	}
	below := max(previous, max(r.Floor, 1)-1)
	if below >= MaxID {
		return SegmentResult{}, fmt.Errorf("%w: the counter has reached its limit, %d", errs.ErrExhausted, int64(MaxID))
	}
	size := max(r.Size, 1)
	if !r.Exact {
		size = max(size, r.limitStep(step, below))
	}
	return SegmentResult{
		First:    below + 1,
		Last:     below + min(size, MaxID-below),
		Previous: previous,
		Step:     step,
	}, nil
}

// needsNoRange tells whether a counter at previous is already as high as r asks.
func (r SegmentRequest) needsNoRange(previous int64) bool {
	return r.IfBelow > 0 && previous >= r.IfBelow
}

// Check refuses a result that cannot be the answer to r, since using it could repeat ids. Generators check each one.
func (r SegmentRequest) Check(res SegmentResult) error {
	var problem string
	switch {
	case res.Last > MaxID:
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
		errs.ErrRefused, r, res, problem)
}

// CheckBiz returns core.ErrInvalidBiz for a counter name that no store has to accept.
func CheckBiz(biz string) error {
	var problem string
	switch {
	case strings.TrimSpace(biz) == "":
		problem = "it is empty"
	case !utf8.ValidString(biz) || strings.ContainsRune(biz, 0):
		problem = "it must be valid UTF-8 with no NUL"
	case utf8.RuneCountInString(biz) > maxBizLength:
		problem = "it is longer than any counter table's column"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s", errs.ErrInvalidBiz, problem)
}
