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
	// First is where the series begins if the counter is still at 0, as at a first import. 0 means 1.
	First int64
	// Passed is how many of the numbers up to Floor the counter leaves out on purpose. It is added to the counter's.
	Passed int64
	// Initial gives First and Last for a counter that has to be created. Last is 0 unless tables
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
	// Passed is how many numbers it has left out on purpose, which an audit does not miss. A counter does so if
	// a tenant comes back to it, and finds its next texts issued by the counter that it used in between.
	Passed int64
}

// GaplessTable is an application's table that draws from a gapless biz.
type GaplessTable struct {
	Biz string
	// Name has no schema, which changes from tenant to tenant, and when a dump is restored under another name.
	Name string
}
