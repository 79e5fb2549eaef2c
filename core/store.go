package core

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"
)

const (
	// maxSegmentID leaves room for Leaf's table, which stores the id after the last.
	maxSegmentID   = math.MaxInt64 - 1
	maxRowStep     = math.MaxInt32
	defaultRowStep = 1000
)

// Store is what generators coordinate through. Its methods are called
// concurrently and must return when their context ends.
//
// Success means that the change is committed (but see [ScopeTransaction]); an
// unknown outcome is an error. Errors are retried, unless they match a sentinel
// that a retry cannot cure, such as [ErrRefused].
//
// A store may also have these methods:
//
//	Scope(ctx context.Context) (Scope, error) // how it must be called; see Scope
//	Ping(ctx context.Context) error           // for Generator.Health
//	Overflows() int64                         // for Stats.PoolOverflows
type Store interface {
	SegmentStore
	LeaseStore
}

// Scope says how a store must be called for a caller with a given context.
type Scope int

const (
	// ScopeBackground calls run on the generator's own goroutines and context.
	// It is the default; a store that has it has it for every context.
	ScopeBackground Scope = iota
	// ScopeCaller calls run on the caller's goroutine and context, and commit.
	ScopeCaller
	// ScopeTransaction calls run inside the caller's transaction, which may be
	// rolled back. The generator reserves only what that one call needs.
	ScopeTransaction
)

type (
	scoper interface {
		Scope(ctx context.Context) (Scope, error)
	}
	pinger interface {
		Ping(ctx context.Context) error
	}
	overflowCounter interface{ Overflows() int64 }
)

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
}

// SegmentResult is a reserved range.
type SegmentResult struct {
	// First through Last are the caller's.
	First, Last int64
	// Previous is the highest id that had been reserved before.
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
	below := max(previous, max(r.Floor, 1)-1)
	if below >= maxSegmentID {
		return SegmentResult{}, fmt.Errorf("%w: the counter has reached its limit, %d", ErrExhausted, int64(maxSegmentID))
	}
	size := max(r.Size, 1)
	if !r.Exact {
		size = max(size, step)
	}
	return SegmentResult{First: below + 1, Last: below + min(size, maxSegmentID-below), Previous: previous, Step: step}, nil
}

// LeaseStore keeps a [Lease] for each worker id that was ever used, and their layout.
type LeaseStore interface {
	// ReadLeases records the request's layout if the store has none, and returns the store's state.
	ReadLeases(ctx context.Context, req LeaseRequest) (LeaseResult, error)
	// SwapLease writes one lease by compare-and-set.
	SwapLease(ctx context.Context, req SwapRequest) (SwapResult, error)
}

// Lease is a worker id's row. The ticks Since through Ceiling belong to Holder,
// and nobody has used a later one.
type Lease struct {
	WorkerID int64
	// Holder is unique to one generator, and at most 128 ASCII characters. It is
	// empty once the lease was given back.
	Holder         string
	Since, Ceiling int64
	// Version goes up by one with every write.
	Version int64
}

// LeaseRequest asks for the leases of the worker ids First through Last.
type LeaseRequest struct {
	// Layout is the caller's [Layout.String].
	Layout      string
	First, Last int64
}

// LeaseResult is the state of a [LeaseStore].
type LeaseResult struct {
	// Layout is the recorded layout.
	Layout string
	// Now is the store's clock, or zero if it has none.
	Now time.Time
	// Leases are the rows that exist, in any order.
	Leases []Lease
}

// SwapRequest stores Lease if the row's version is Lease.Version-1 or, with
// Create, if there is no row.
type SwapRequest struct {
	Lease  Lease
	Create bool
}

// SwapResult tells whether the lease was written; if not, another writer came first.
type SwapResult struct {
	Swapped bool
}
