package segment

import (
	"cmp"
	"hash/maphash"
	"slices"
)

// evictedFloors remembers, for counters that have left memory, the ids that the
// store may not know to be used: those drawn in a SQLite transaction, which may have
// been rolled back, and those below a Start that no reservation has stored yet.
//
// On SQLite that is nearly every counter, so an entry is only 16 bytes; a Go map
// would take twice as much. Two names with the same hash share the higher floor,
// which leaves a gap and repeats nothing. The zero value is empty.
type evictedFloors struct {
	// buckets are each sorted by hash. There are many so that inserting moves little.
	buckets [][]evictedFloor
}

type evictedFloor struct {
	hash   uint64
	passed int64
}

const floorBuckets = 1024

var floorSeed = maphash.MakeSeed()

// get returns the id that the counter's ranges must lie above, or 0.
func (f *evictedFloors) get(counter string) int64 {
	if f.buckets == nil {
		return 0
	}
	hash := maphash.String(floorSeed, counter)
	if bucket, at, found := f.find(hash); found {
		return (*bucket)[at].passed
	}
	return 0
}

// raise notes that the counter's ranges must lie above passed.
func (f *evictedFloors) raise(counter string, passed int64) {
	if f.buckets == nil {
		f.buckets = make([][]evictedFloor, floorBuckets)
	}
	hash := maphash.String(floorSeed, counter)
	bucket, at, found := f.find(hash)
	if !found {
		*bucket = slices.Insert(*bucket, at, evictedFloor{hash: hash})
	}
	(*bucket)[at].passed = max((*bucket)[at].passed, passed)
}

// find returns the bucket for hash, and where in it the entry is or belongs.
func (f *evictedFloors) find(hash uint64) (bucket *[]evictedFloor, at int, found bool) {
	bucket = &f.buckets[hash%floorBuckets]
	at, found = slices.BinarySearchFunc(*bucket, hash, func(e evictedFloor, hash uint64) int {
		return cmp.Compare(e.hash, hash)
	})
	return bucket, at, found
}
