package core

import "errors"

// Every error of this module matches at least one of these with [errors.Is],
// or the error of the caller's context.
var (
	// ErrInvalidConfig reports a setting, option or table name that cannot work.
	ErrInvalidConfig = errors.New("idgen: invalid configuration")
	// ErrInvalidLayout reports a [Layout] that cannot work.
	ErrInvalidLayout = errors.New("idgen: invalid layout")
	// ErrInvalidWorker reports a worker or data centre number outside the layout.
	ErrInvalidWorker = errors.New("idgen: invalid worker")
	// ErrInvalidTag reports an idgen tag that is malformed or does not suit its field.
	ErrInvalidTag = errors.New("idgen: invalid tag")
	// ErrInvalidBiz reports a counter name that its column cannot hold.
	ErrInvalidBiz = errors.New("idgen: invalid biz")
	// ErrInvalidID reports a value that is not an id, or parts that make none.
	ErrInvalidID = errors.New("idgen: invalid id")
	// ErrInvalidRow reports a stored row that cannot be used, such as a step of 0.
	ErrInvalidRow = errors.New("idgen: invalid row")
	// ErrUnsupported reports a dialect, or a way to create rows, that is not supported.
	ErrUnsupported = errors.New("idgen: unsupported")
	// ErrNotInstalled reports an ent client that lacks the hook or the driver wrapper.
	ErrNotInstalled = errors.New("idgen: not installed")
	// ErrUnknownRow reports an upsert after which the stored row's id cannot be told.
	ErrUnknownRow = errors.New("idgen: cannot tell the stored row")
	// ErrIDTaken reports that another row has the id or number that was drawn. A retry draws another.
	ErrIDTaken = errors.New("idgen: another row has this id; try again")
	// ErrNumberChange reports a write that would change a row's gapless number or the
	// scope of its number, or that brings a gapless number without [WithImport].
	ErrNumberChange = errors.New("idgen: a row's number may not change")

	// ErrExhausted reports a counter, layout or field that has run out of ids.
	ErrExhausted = errors.New("idgen: out of ids")
	// ErrClockBackwards reports a clock that stepped back by more than
	// [Config.MaxRollback], or that reads a time before the layout's epoch.
	ErrClockBackwards = errors.New("idgen: clock moved backwards")
	// ErrClockAhead reports a clock further ahead of the store's than [Config.MaxClockAhead].
	ErrClockAhead = errors.New("idgen: clock is ahead of the database")
	// ErrLayoutMismatch reports a store that holds the leases of another layout.
	ErrLayoutMismatch = errors.New("idgen: layout differs from the database's")
	// ErrNoWorker reports that every permitted worker id is leased.
	ErrNoWorker = errors.New("idgen: no free worker id")

	// ErrUnavailable reports a store that failed or did not answer.
	ErrUnavailable = errors.New("idgen: database unavailable")
	// ErrRefused reports a store failure that a retry would not cure, such as a
	// missing right or table, or an answer that cannot be right.
	ErrRefused = errors.New("idgen: database refused")
	// ErrPoolFull reports a full connection pool that may not be exceeded.
	ErrPoolFull = errors.New("idgen: connection pool is full")
	// ErrTimeout reports a wait that reached its bound; see [Config.WaitTimeout].
	ErrTimeout = errors.New("idgen: timed out")
	// ErrClosed reports use after Close.
	ErrClosed = errors.New("idgen: generator is closed")
)

// permanent tells whether waiting callers should get err now rather than wait for a retry.
func permanent(err error) bool {
	for _, sentinel := range [...]error{
		ErrInvalidConfig, ErrInvalidBiz, ErrInvalidRow, ErrUnsupported, ErrExhausted,
		ErrClockAhead, ErrLayoutMismatch, ErrNoWorker, ErrRefused, ErrPoolFull, ErrClosed,
	} {
		if errors.Is(err, sentinel) {
			return true
		}
	}
	return false
}
