// Package numtext writes numbers as text and reads them back: formats, numerals, periods, check
// digits and the cipher that scrambles. Its functions do no I/O but to load a time zone.
//
// What it writes is part of the storage format: a stored text keeps its meaning, and still reads.
// It imports only the standard library.
package numtext
