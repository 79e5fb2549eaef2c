// Package numbertests tests scoped, gapless and scrambled numbers on real databases, with no ORM.
package numbertests
