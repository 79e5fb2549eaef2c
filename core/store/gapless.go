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
	// Initial gives the value for a counter that has to be created. It is never nil.
	Initial func(context.Context) (int64, error)
}

// GaplessCounter is one gapless counter.
type GaplessCounter struct {
	// Name is as core.Series.Counter gives it.
	Name string
	// Last is the last number used.
	Last int64
}
