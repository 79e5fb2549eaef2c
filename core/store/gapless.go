package store

import "context"

// MaxGapless is the highest gapless number. It is so far below the end of an
// int64 that a store's sum cannot overflow.
const MaxGapless int64 = 1e18 - 1

// GaplessRequest asks to move a gapless counter, whose value is the last number used.
type GaplessRequest struct {
	Counter string
	// Neither is negative, and at least one is positive.
	Floor, Count int64
	// First is where the series begins if the counter is still at 0, as with a tag's start or an import. 0 means 1.
	First int64
	// Initial gives First and Last for a counter that has to be created. They are 0 unless tables
	// have numbers of it already. It is never nil.
	Initial func(context.Context) (GaplessCounter, error)
}

// GaplessCounter is one gapless counter.
type GaplessCounter struct {
	// Name is as core.Series.Counter gives it.
	Name string
	// First is the number at which its series began, or 0 if there is no record of that.
	First int64
	// Last is the last number used.
	Last int64
}
