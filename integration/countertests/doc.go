// Package countertests checks where counters start and how they follow the application's tables. Each test runs
// through GORM, through ent and, where it applies, with no ORM, on each database.
package countertests
