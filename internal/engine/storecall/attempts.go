package storecall

import (
	"time"

	"github.com/idgen/idgen/internal/backoff"
	"github.com/idgen/idgen/internal/engine/errs"
)

const (
	minBackoff = 5 * time.Millisecond
	maxBackoff = 500 * time.Millisecond
	// MaxRefusedBackoff is the longest pause after a refusal. It is short, since a caller
	// who arrives meanwhile waits for the next try, and is most likely refused too.
	MaxRefusedBackoff = 50 * time.Millisecond
)

// Attempts is the record of a counter's or lease's store calls. Its owner's lock guards it.
type Attempts struct {
	Succeeded, Failed int64
	LastErr           error // nil after a success
	pauses            backoff.Backoff
	NotBefore         time.Time // of the next try
}

// Record notes an outcome, and tells whether it is the first of a run of failures.
func (a *Attempts) Record(err error) (firstFailure bool) {
	firstFailure = err != nil && a.LastErr == nil
	a.LastErr = err
	if err == nil {
		a.Succeeded++
		a.pauses, a.NotBefore = backoff.Backoff{}, time.Time{}
		return false
	}
	a.Failed++
	a.pauses.Min, a.pauses.Max = minBackoff, maxBackoff
	if errs.Permanent(err) {
		a.pauses.Max = MaxRefusedBackoff
	}
	a.NotBefore = time.Now().Add(a.pauses.Next())
	return firstFailure
}
