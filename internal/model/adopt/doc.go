// Package adopt keeps counters and the application's tables in step. It has three rules.
//
//   - A counter is made only after every known table that uses it has been read, and above them all (counters.go).
//     A counter that exists costs no scan: each process only looks at the end of each table, once (adopt.go).
//   - A counter follows the numbers that rows come with (presets.go), but never a stray one, since it could not be
//     lowered again (strays.go).
//   - Nothing moves on a guess. After a duplicate the drawn values are looked up, and the counter then goes above what
//     the table is found to hold (collision.go).
//
// A read gives its connection back before a counter moves, since that needs another.
//
// It imports core, leafdao and the internal packages below it. It knows no ORM, and leaves each database's SQL to
// sqldialect.
package adopt
