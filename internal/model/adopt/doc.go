// Package adopt keeps idgen from issuing a value that one of the application's tables already has. Such values come
// from the time before idgen, from imports, and from code that writes to the table by itself. It has four rules.
//
//   - A new counter starts above every known table that uses it (counters.go, scan.go). Once a counter exists, no table
//     is scanned for it: each process only asks for an integer column's highest value, once (adopt.go).
//   - A counter rises past the numbers that callers give their rows (presets.go). It does not rise to a stray, a number
//     so high that it would use the counter up, since a counter cannot be lowered again (strays.go).
//   - When an INSERT fails on a unique index, the drawn values are looked up. Only if a row has one of them does the
//     counter move, and then above what the table is found to hold (collision.go).
//   - Snowflakes follow the clock and cannot be moved, so a table whose ids are in their way is refused
//     (snowflakes.go).
//
// A read gives its connection back before a counter moves, since moving it needs a connection too.
//
// It imports core, leafdao and the internal packages below it. It knows no ORM, and leaves each database's SQL to
// sqldialect.
package adopt
