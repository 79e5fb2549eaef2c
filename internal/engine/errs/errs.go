// Package errs holds the sentinel errors, so that the engines below package core can return
// them. core exports and documents each. It imports only the standard library.
package errs

import (
	"errors"
	"fmt"
)

// Each is core's error of the same name.
var (
	ErrInvalidConfig  = errors.New("idgen: invalid configuration")
	ErrInvalidLayout  = errors.New("idgen: invalid layout")
	ErrInvalidWorker  = errors.New("idgen: invalid worker")
	ErrInvalidTag     = errors.New("idgen: invalid tag")
	ErrInvalidBiz     = errors.New("idgen: invalid biz")
	ErrInvalidID      = errors.New("idgen: invalid id")
	ErrInvalidRow     = errors.New("idgen: invalid row")
	ErrUnsupported    = errors.New("idgen: unsupported")
	ErrNotInstalled   = errors.New("idgen: not installed")
	ErrUnknownRow     = errors.New("idgen: cannot tell the stored row")
	ErrIDTaken        = errors.New("idgen: another row has this id; try again")
	ErrNumberChange   = errors.New("idgen: a row's number may not change")
	ErrExhausted      = errors.New("idgen: out of ids")
	ErrClockBackwards = errors.New("idgen: clock moved backwards")
	ErrClockAhead     = errors.New("idgen: clock is ahead of the database")
	ErrLayoutMismatch = errors.New("idgen: layout differs from the database's")
	ErrNoWorker       = errors.New("idgen: no free worker id")
	ErrUnavailable    = errors.New("idgen: database unavailable")
	ErrRefused        = errors.New("idgen: database refused")
	ErrPoolFull       = errors.New("idgen: connection pool is full")
	ErrTimeout        = errors.New("idgen: timed out")
	ErrClosed         = errors.New("idgen: generator is closed")
)

// Permanent tells whether waiting callers should get err now rather than wait for a retry.
func Permanent(err error) bool {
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

// FromStore makes a store's failure match a sentinel.
func FromStore(err error) error {
	if err == nil || Permanent(err) || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
