// Package errs holds the sentinel errors, so that the engines below package core can return
// them. core exports and documents each. It imports only the standard library.
package errs

import (
	"errors"
	"fmt"
)

// Each is core's error of the same name after "Err".
var (
	InvalidConfig  = errors.New("idgen: invalid configuration")
	InvalidLayout  = errors.New("idgen: invalid layout")
	InvalidWorker  = errors.New("idgen: invalid worker")
	InvalidTag     = errors.New("idgen: invalid tag")
	InvalidBiz     = errors.New("idgen: invalid biz")
	InvalidID      = errors.New("idgen: invalid id")
	InvalidRow     = errors.New("idgen: invalid row")
	Unsupported    = errors.New("idgen: unsupported")
	NotInstalled   = errors.New("idgen: not installed")
	UnknownRow     = errors.New("idgen: cannot tell the stored row")
	IDTaken        = errors.New("idgen: another row has this id; try again")
	NumberChange   = errors.New("idgen: a row's number may not change")
	Exhausted      = errors.New("idgen: out of ids")
	ClockBackwards = errors.New("idgen: clock moved backwards")
	ClockAhead     = errors.New("idgen: clock is ahead of the database")
	LayoutMismatch = errors.New("idgen: layout differs from the database's")
	NoWorker       = errors.New("idgen: no free worker id")
	Unavailable    = errors.New("idgen: database unavailable")
	Refused        = errors.New("idgen: database refused")
	PoolFull       = errors.New("idgen: connection pool is full")
	Timeout        = errors.New("idgen: timed out")
	Closed         = errors.New("idgen: generator is closed")
)

// Permanent tells whether waiting callers should get err now rather than wait for a retry.
func Permanent(err error) bool {
	for _, sentinel := range [...]error{
		InvalidConfig, InvalidBiz, InvalidRow, Unsupported, Exhausted,
		ClockAhead, LayoutMismatch, NoWorker, Refused, PoolFull, Closed,
	} {
		if errors.Is(err, sentinel) {
			return true
		}
	}
	return false
}

// FromStore makes a store's failure match a sentinel.
func FromStore(err error) error {
	if err == nil || Permanent(err) || errors.Is(err, Unavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", Unavailable, err)
}
