// Package core generates distributed ids. It knows no SQL and no ORM.
//
// A [Generator] offers two kinds of id, and numbers for people, over one [Store]:
//
//   - [Generator.Segment]: dense numbers from a named counter, reserved a range at a time.
//   - [Generator.Snowflake]: time-ordered numbers made of a tick, a worker id and a sequence.
//   - [Generator.Series]: the numbers that a [Tag] describes: scoped, gapless, scrambled or written as text.
//
// Generators that share a store never issue the same id twice, whatever their
// clocks do. When that cannot be assured the caller gets an error, which
// matches one of this package's sentinels with [errors.Is].
//
// Package leafdao is the store for SQL databases; [MemoryStore] is for unit tests.
// For a store of your own, package store has the contract, and package storetest checks it.
//
// This package is the API. It imports only the standard library, package store and the
// engines in internal/engine, which do the same.
package core
