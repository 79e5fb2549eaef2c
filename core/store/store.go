// Package store is the contract between a generator and the place where it keeps its counters, leases and keys.
// It is for the few who write a [Store]; applications use package leafdao, or [Memory] in unit tests.
// Package storetest checks an implementation.
//
// It imports only the standard library and the sentinel errors that package core exports.
package store

import "context"

// Store is what generators coordinate through. Its methods are called
// concurrently and must return when their context ends.
//
// Success means that the change is committed, except for gapless counters and in [ScopeTransaction]. An
// unknown outcome is an error. Errors are retried, unless they match a sentinel that a retry cannot cure, such as
// core.ErrRefused. A store that lacks a feature, such as gapless numbers, answers its calls with core.ErrUnsupported.
//
// A call that a caller waits for has that caller's context values, for tracing. Its result serves
// all callers, so a store with [ScopeBackground] must choose no transaction or database by them.
//
// To trace a store, embed it in a struct and override the methods that you want to see.
type Store interface {
	// Scope says how the store must be called for a caller with this context.
	Scope(ctx context.Context) (Scope, error)
	// Ping returns nil if the store answers.
	Ping(ctx context.Context) error
	// StoreStats answers from memory.
	StoreStats() Stats

	// ReserveSegment atomically reads the biz's counter, creating it if need be,
	// applies [SegmentRequest.Apply] and raises the counter to the result's Last.
	ReserveSegment(ctx context.Context, req SegmentRequest) (SegmentResult, error)
	// ReadCounters returns, for each of bizzes, the highest id that has been reserved, or 0 if the
	// counter has no row or no table. It creates nothing, and is called as ReserveSegment is.
	ReadCounters(ctx context.Context, bizzes []string) (highest []int64, err error)
	// ReadKeys returns, for each of bizzes, its scramble key, or the zero key if it has none. It creates nothing.
	ReadKeys(ctx context.Context, bizzes []string) ([]ScrambleKey, error)
	// LoadKey returns the scramble key of biz. If there is none, it first stores fresh, or returns the
	// zero key if fresh is that. A stored key never changes, and callers who race all get the same one.
	LoadKey(ctx context.Context, biz string, fresh ScrambleKey) (ScrambleKey, error)

	// ReadLeases records the request's layout if the store has none, and returns the store's leases.
	ReadLeases(ctx context.Context, req LeaseRequest) (LeaseResult, error)
	// SwapLease writes one lease by compare-and-set.
	SwapLease(ctx context.Context, req SwapRequest) (SwapResult, error)

	// PrepareGapless creates what all gapless counters need, outside any transaction.
	PrepareGapless(ctx context.Context) error
	// AdvanceGapless sets the counter to max(counter, req.Floor) + req.Count, and returns that. It works inside the
	// caller's transaction, which the store finds in the context. The counter stays locked until that transaction
	// ends, and a rollback undoes the move.
	AdvanceGapless(ctx context.Context, req GaplessRequest) (last int64, err error)
	// ReturnGapless takes back the numbers first through last, the latest that the
	// caller's transaction drew. If a rollback has already undone them, it does nothing.
	ReturnGapless(ctx context.Context, counter string, first, last int64) error
	// SetGapless sets the counter's last number, in the caller's transaction, which has drawn one number from it. If
	// that was the first of its series, or the counter goes back below its first, the series now begins after last.
	SetGapless(ctx context.Context, counter string, last int64) error
	// ReadGapless returns the counter's last number, as the caller's transaction sees it if
	// there is one. It locks and creates nothing.
	ReadGapless(ctx context.Context, counter string) (last int64, exists bool, err error)
	// GaplessCounters returns all gapless counters in order of name, for an audit. It reads as ReadGapless does.
	GaplessCounters(ctx context.Context) ([]GaplessCounter, error)
	// FindGapless is GaplessCounters for those of the named counters that exist, in any order.
	FindGapless(ctx context.Context, names []string) ([]GaplessCounter, error)
	// GaplessPeriods returns the names of an earliest and a latest gapless counter, among those whose names have prefix
	// and then a period. Both are "" if there are none.
	GaplessPeriods(ctx context.Context, prefix string) (earliest, latest string, err error)
	// RecordGaplessTables notes that the application's tables draw from their bizzes. tentative is
	// set if it had to write that in the caller's transaction, where a rollback would undo it.
	RecordGaplessTables(ctx context.Context, tables []GaplessTable) (tentative bool, err error)
	// GaplessTables returns the tables that are recorded for biz. It reads as ReadGapless does.
	GaplessTables(ctx context.Context, biz string) ([]string, error)
	// GaplessSchema returns the SQL schema that holds the gapless counters, or "" if they are in none. The ORM
	// adapters use it to notice that the tables of several tenants' schemas would share one counter.
	GaplessSchema(ctx context.Context) (string, error)
}

// Scope says how a store must be called for a caller with a given context.
type Scope int

const (
	// ScopeBackground calls run on the generator's own goroutines, and outlive their callers.
	// A store that gives this answer must give it for every context.
	ScopeBackground Scope = iota
	// ScopeCaller calls run on the caller's goroutine and context, and commit. This is for a database
	// with one writer at a time, such as SQLite, where a background call would wait for its own caller.
	ScopeCaller
	// ScopeTransaction calls run inside the caller's transaction, which may be
	// rolled back. The generator reserves only what that one call needs.
	ScopeTransaction
)

// Stats counts what a store has seen since it was made.
type Stats struct {
	// PoolOverflows counts the times that the store went over its pool's limit.
	PoolOverflows int64
	// PrimaryChanges counts the times that another server was found to be the primary.
	PrimaryChanges int64
	// TablesRecreated counts the times that a table in use was gone and was made again.
	TablesRecreated int64
}
