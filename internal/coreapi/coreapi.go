// Package coreapi is the part of package core that only this module uses, and that godoc
// therefore must not show. It holds no logic. It imports core and its own package link.
package coreapi

import (
	"context"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/coreapi/link"
)

var funcs = link.Core.(link.Funcs[core.Generator, core.Store, core.Series, core.Tag, core.Row])

// Tables returns the highest number that some tables hold of the counter that tag and row lead to, or 0.
//
// For [core.Generator.Segment] the tag has only its strategy and biz. For a scrambled tag only the
// error counts; if it is the key that is missing, the row is the zero Row and stands for all scopes.
type Tables func(ctx context.Context, tag core.Tag, row core.Row) (highest int64, err error)

// NoTable is the answer of a [Tables] that knows no table of the counter, or cannot tell which rows are of it.
// A new counter takes it for 0, but [core.Series.SetNext] lowers no counter on it.
const NoTable = -1

// AddTables makes gen's new counters start above what tables returns, until remove is called.
//
// tables is called before a counter that the store does not have issues, skips or warms anything, on
// the caller's goroutine and context and with no lock held. Callers who come at once each call it.
// Its error fails the caller, and nothing is stored.
func AddTables(gen *core.Generator, tables Tables) (remove func()) {
	return funcs.AddTables(gen, tables)
}

// NeedsLatest tells a [Tables] that its caller holds a gapless counter's lock, and may lower the counter to
// just above the answer. That must then cover every row that is committed by now, or is the caller's own.
func NeedsLatest(ctx context.Context) bool { return ctx.Value(link.NeedsLatest{}) != nil }

// ReadGapless returns the last number of row's gapless counter, as the transaction in ctx sees it if there is one.
func ReadGapless(ctx context.Context, series *core.Series, row core.Row) (last int64, exists bool, err error) {
	return funcs.ReadGapless(series, ctx, row)
}

// Stores returns gen's store and those inside it, the outermost first.
func Stores(gen *core.Generator) []core.Store { return funcs.Stores(gen) }

// CountCollision adds one to [core.Stats.Collisions].
func CountCollision(gen *core.Generator) { funcs.CountCollision(gen) }

// Stored returns the highest number that any process has reserved of row's segment counter. It is 0 for
// a new counter and for other strategies, and [core.ErrUnsupported] if the store is no [core.CounterReader].
func Stored(ctx context.Context, series *core.Series, row core.Row) (highest int64, err error) {
	return funcs.Stored(series, ctx, row)
}

// Reserved returns the highest number that this generator has reserved of row's counter.
// It is 0 before the first, and for any series but an unscrambled segment.
func Reserved(series *core.Series, row core.Row) int64 { return funcs.Reserved(series, row) }

// Raise keeps this generator from issuing any number up to highest for row's counter. The next
// reservation stores that. It does nothing for any series but an unscrambled segment.
func Raise(series *core.Series, row core.Row, highest int64) { funcs.Raise(series, row, highest) }

// Span returns the first instant of row's period and that of the next. Both are zero if the tag has no reset.
func Span(series *core.Series, row core.Row) (from, to time.Time) { return funcs.Span(series, row) }

// Like returns patterns for SQL's LIKE … ESCAPE '!' that match what comes before
// and after the number, in the texts of row's counter. A field that is not in per is a wildcard.
func Like(series *core.Series, row core.Row) (before, after string) { return funcs.Like(series, row) }

// ReadStored returns the number in text, if the series could have written that text with any padding.
//
// row is what the stored row's columns say, and may be zero. shown is row, but with the date and the
// fields of the text where those differ, so that it leads to the counter which the text is of.
func ReadStored(series *core.Series, text string, row core.Row) (n int64, shown core.Row, ok bool) {
	return funcs.ReadStored(series, text, row)
}

// ShowsPeriod tells whether the tag has a reset, and its texts say which period they are of.
func ShowsPeriod(series *core.Series) bool { return funcs.ShowsPeriod(series) }
