package store

import "time"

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
	// Layout is the caller's layout, as core.Layout.String writes it.
	Layout      string
	First, Last int64
	// Horizon is how far ahead the caller's leases reach; see [LeaseResult.FromTop].
	Horizon time.Duration
}

// LeaseResult is what a store knows of worker ids. It has a [Lease] for each that was ever used.
type LeaseResult struct {
	// Layout is the recorded layout.
	Layout string
	// Now is the store's clock, or zero if it has none.
	Now time.Time
	// Leases are the rows that exist, in any order.
	Leases []Lease
	// FromTop is set for the request's Horizon after the database's primary has
	// changed. Leases that the new primary never got may still be in use, so new
	// ones are taken from the top of the worker range instead of the bottom.
	FromTop bool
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
