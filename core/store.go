package core

import "github.com/idgen/idgen/core/store"

// Store is what generators coordinate through. Package leafdao has the one for SQL databases, and package [store]
// has the contract. To trace a store's calls, embed it in a struct and override the methods that you want to see.
type Store = store.Store

// These are the types in the methods of [Store], so that a struct which overrides some needs only this package.
type (
	// SegmentRequest is [store.SegmentRequest].
	SegmentRequest = store.SegmentRequest
	// SegmentResult is [store.SegmentResult].
	SegmentResult = store.SegmentResult
	// LeaseRequest is [store.LeaseRequest].
	LeaseRequest = store.LeaseRequest
	// LeaseResult is [store.LeaseResult].
	LeaseResult = store.LeaseResult
	// SwapRequest is [store.SwapRequest].
	SwapRequest = store.SwapRequest
	// SwapResult is [store.SwapResult].
	SwapResult = store.SwapResult
	// GaplessRequest is [store.GaplessRequest].
	GaplessRequest = store.GaplessRequest
	// ScrambleKey is [store.ScrambleKey].
	ScrambleKey = store.ScrambleKey
	// Scope is [store.Scope].
	Scope = store.Scope
)

// MemoryStore is a [Store] for unit tests. Generators that share one never collide, but it forgets everything with
// the process, and a rollback does not give its gapless numbers back.
type MemoryStore = store.Memory

// NewMemoryStore returns an empty store.
func NewMemoryStore() *MemoryStore { return &MemoryStore{} }
