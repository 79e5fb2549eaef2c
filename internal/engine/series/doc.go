// Package series issues the numbers that one tag describes: it finds a row's counter, draws from the segment engine,
// the snowflake engine or the store's gapless counters, and writes and reads the numbers' texts. core.Series is its
// public face, and documents what users see. The ORM adapters use it directly, since they know the tables.
//
// No counter issues a number before it stands above every table that is known for it. A counter that the
// store has is taken to stand there, since its row is made with that floor.
//
// It imports the standard library, core/store, internal/flight and the packages beside it. It does not know core.
package series
