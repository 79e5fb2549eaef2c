package core

import "github.com/idgen/idgen/internal/engine/errs"

// Every error of this module matches at least one of these with [errors.Is],
// or the error of the caller's context.
var (
	// ErrInvalidConfig reports a setting, option or table name that cannot work.
	ErrInvalidConfig = errs.ErrInvalidConfig
	// ErrInvalidLayout reports a [Layout] that cannot work.
	ErrInvalidLayout = errs.ErrInvalidLayout
	// ErrInvalidWorker reports a worker or data centre number outside the layout.
	ErrInvalidWorker = errs.ErrInvalidWorker
	// ErrInvalidTag reports an idgen tag that is malformed or does not suit its field.
	ErrInvalidTag = errs.ErrInvalidTag
	// ErrInvalidBiz reports a counter name that its column cannot hold.
	ErrInvalidBiz = errs.ErrInvalidBiz
	// ErrInvalidID reports a value that is not an id, or parts that make none.
	ErrInvalidID = errs.ErrInvalidID
	// ErrInvalidRow reports a stored row that cannot be used, such as a step of 0.
	ErrInvalidRow = errs.ErrInvalidRow
	// ErrUnsupported reports a dialect, or a way to create rows, that is not supported.
	ErrUnsupported = errs.ErrUnsupported
	// ErrNotInstalled reports an ent client that was generated without idgen's extension.
	ErrNotInstalled = errs.ErrNotInstalled
	// ErrUnknownRow reports an upsert after which the stored row's id cannot be told.
	ErrUnknownRow = errs.ErrUnknownRow
	// ErrIDTaken reports that another row has the id or number that was drawn. A retry draws another.
	ErrIDTaken = errs.ErrIDTaken
	// ErrNumberChange reports a write that would change a row's gapless number or the
	// scope of its number, or that brings a gapless number without [WithImport].
	ErrNumberChange = errs.ErrNumberChange

	// ErrExhausted reports a counter, layout or field that has run out of ids.
	ErrExhausted = errs.ErrExhausted
	// ErrClockBackwards reports a clock that stepped back by more than
	// [Config.MaxRollback], or that reads a time before the layout's epoch.
	ErrClockBackwards = errs.ErrClockBackwards
	// ErrClockAhead reports a clock further ahead of the store's than [Config.MaxClockAhead].
	ErrClockAhead = errs.ErrClockAhead
	// ErrLayoutMismatch reports a store that holds the leases of another layout.
	ErrLayoutMismatch = errs.ErrLayoutMismatch
	// ErrNoWorker reports that every permitted worker id is leased.
	ErrNoWorker = errs.ErrNoWorker

	// ErrUnavailable reports a store that failed or did not answer.
	ErrUnavailable = errs.ErrUnavailable
	// ErrRefused reports a store failure that a retry would not cure, such as a
	// missing right or table, or an answer that cannot be right.
	ErrRefused = errs.ErrRefused
	// ErrPoolFull reports a full connection pool that may not be exceeded.
	ErrPoolFull = errs.ErrPoolFull
	// ErrTimeout reports a wait that reached its bound; see [Config.WaitTimeout].
	ErrTimeout = errs.ErrTimeout
	// ErrClosed reports use after Close.
	ErrClosed = errs.ErrClosed
)
