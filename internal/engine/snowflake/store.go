package snowflake

import (
	"context"
	"time"
)

// Store is core.LeaseStore, which documents it and the types below.
type Store interface {
	ReadLeases(ctx context.Context, req LeaseRequest) (LeaseResult, error)
	SwapLease(ctx context.Context, req SwapRequest) (swapped bool, err error)
}

// Lease is a worker id's row. The ticks Since through Ceiling belong to Holder.
type Lease struct {
	WorkerID                int64
	Holder                  string
	Since, Ceiling, Version int64
}

// LeaseRequest asks for the leases of the worker ids First through Last.
type LeaseRequest struct {
	Layout      string
	First, Last int64
	Horizon     time.Duration
}

// LeaseResult is the state of a [Store].
type LeaseResult struct {
	Layout  string
	Now     time.Time
	Leases  []Lease
	FromTop bool
}

// SwapRequest stores Lease if the row's version is Lease.Version-1 or, with Create, if there is no row.
type SwapRequest struct {
	Lease  Lease
	Create bool
}
