// Package link carries unexported functions from package core to package coreapi, which documents
// them. core imports it, so it names core's types by parameters. It imports only the standard library.
package link

import (
	"context"
	"time"
)

// Funcs has a field for each function of package coreapi.
type Funcs[Generator, Store, Series, Tag, Row any] struct {
	AddTables      func(*Generator, func(context.Context, Tag, Row) (int64, error)) (remove func())
	CountCollision func(*Generator)
	Stored         func(*Series, context.Context, Row) (int64, error)
	Reserved       func(*Series, Row) int64
	Raise          func(*Series, Row, int64)
	Span           func(*Series, Row) (from, to time.Time)
	ReadStored     func(*Series, string, Row) (int64, Row, bool)
	ShowsPeriod    func(*Series) bool
	ReadGapless    func(*Series, context.Context, Row) (int64, bool, error)
	Stores         func(*Generator) []Store
	Like           func(*Series, Row) (before, after string)
}

// NeedsLatest is the key of the context value that coreapi.NeedsLatest looks for.
type NeedsLatest struct{}

// Core is the Funcs of core's types. core sets it when it is initialised.
var Core any
