package core

import "github.com/idgen/idgen/internal/errs"

// Every error of this module matches at least one of these with [errors.Is],
// or the error of the caller's context.
var (
	// ErrInvalidConfig reports a setting, option or table name that cannot work.
	ErrInvalidConfig = errs.InvalidConfig
	// ErrInvalidLayout reports a [Layout] that cannot work.
	ErrInvalidLayout = errs.InvalidLayout
	// ErrInvalidWorker reports a worker or data centre number outside the layout.
	ErrInvalidWorker = errs.InvalidWorker
	// ErrInvalidTag reports an idgen tag that is malformed or does not suit its field.
	ErrInvalidTag = errs.InvalidTag
	// ErrInvalidBiz reports a counter name that its column cannot hold.
	ErrInvalidBiz = errs.InvalidBiz
	// ErrInvalidID reports a value that is not an id, or parts that make none.
	ErrInvalidID = errs.InvalidID
	// ErrInvalidRow reports a stored row that cannot be used, such as a step of 0.
	ErrInvalidRow = errs.InvalidRow
	// ErrUnsupported reports a dialect, or a way to create rows, that is not supported.
	ErrUnsupported = errs.Unsupported
	// ErrNotInstalled reports an ent client that lacks the hook or the driver wrapper.
	ErrNotInstalled = errs.NotInstalled
	// ErrUnknownRow reports an upsert after which the stored row's id cannot be told.
	ErrUnknownRow = errs.UnknownRow
	// ErrIDTaken reports that another row has the id or number that was drawn. A retry draws another.
	ErrIDTaken = errs.IDTaken
	// ErrNumberChange reports a write that would change a row's gapless number or the
	// scope of its number, or that brings a gapless number without [WithImport].
	ErrNumberChange = errs.NumberChange

	// ErrExhausted reports a counter, layout or field that has run out of ids.
	ErrExhausted = errs.Exhausted
	// ErrClockBackwards reports a clock that stepped back by more than
	// [Config.MaxRollback], or that reads a time before the layout's epoch.
	ErrClockBackwards = errs.ClockBackwards
	// ErrClockAhead reports a clock further ahead of the store's than [Config.MaxClockAhead].
	ErrClockAhead = errs.ClockAhead
	// ErrLayoutMismatch reports a store that holds the leases of another layout.
	ErrLayoutMismatch = errs.LayoutMismatch
	// ErrNoWorker reports that every permitted worker id is leased.
	ErrNoWorker = errs.NoWorker

	// ErrUnavailable reports a store that failed or did not answer.
	ErrUnavailable = errs.Unavailable
	// ErrRefused reports a store failure that a retry would not cure, such as a
	// missing right or table, or an answer that cannot be right.
	ErrRefused = errs.Refused
	// ErrPoolFull reports a full connection pool that may not be exceeded.
	ErrPoolFull = errs.PoolFull
	// ErrTimeout reports a wait that reached its bound; see [Config.WaitTimeout].
	ErrTimeout = errs.Timeout
	// ErrClosed reports use after Close.
	ErrClosed = errs.Closed
)
