package storecall

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/idgen/idgen/internal/engine/errs"
)

var (
	// ErrNoAnswer is the cause of a wait in which the store neither succeeded nor failed.
	ErrNoAnswer  = fmt.Errorf("%w: no answer", errs.ErrUnavailable)
	errAbandoned = fmt.Errorf("%w, and the call went on after its context ended", ErrNoAnswer)
)

// Config describes a [Runner].
type Config struct {
	// Timeout is core.Config.WaitTimeout.
	Timeout time.Duration
	Logger  *slog.Logger
	// InTx is set for a store that allows no background work. It tells whether
	// a call with this context runs inside the caller's transaction.
	InTx func(context.Context) (bool, error)
}

// Runner makes one generator's store calls.
type Runner struct {
	cfg Config
	// turn is taken by callers who are in no transaction, to call the store themselves one at a time.
	turn  chan struct{}
	queue queue

	// life ends at Close. Background calls end with it, and not with any caller's context.
	life context.Context
	end  context.CancelFunc
	// spawning makes sure that no goroutine is started once Wait waits for them.
	spawning   sync.Mutex
	background sync.WaitGroup
}

// NewRunner starts no goroutine.
func NewRunner(cfg Config) *Runner {
	r := &Runner{cfg: cfg, turn: make(chan struct{}, 1), queue: newQueue()}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// Timeout bounds every wait and every call.
func (r *Runner) Timeout() time.Duration { return r.cfg.Timeout }

// Log must not be used with a lock held: a handler may itself create rows.
func (r *Runner) Log() *slog.Logger { return cmp.Or(r.cfg.Logger, slog.Default()) }

// Inline tells whether store calls run on callers' goroutines.
func (r *Runner) Inline() bool { return r.cfg.InTx != nil }

// Close cancels the calls under way, and lets no other start.
func (r *Runner) Close() {
	r.spawning.Lock()
	defer r.spawning.Unlock()
	r.end()
}

// Closed tells whether Close was called.
func (r *Runner) Closed() bool { return r.life.Err() != nil }

// Wait returns once the goroutines of a closed Runner have ended.
func (r *Runner) Wait() { r.background.Wait() }

// spawn runs work on a goroutine that Close waits for. After Close it does nothing, and returns false.
func (r *Runner) spawn(work func()) bool {
	r.spawning.Lock()
	defer r.spawning.Unlock()
	if r.Closed() {
		return false
	}
	r.background.Go(work)
	return true
}

// Await waits for done, and tells whether it came before the context's end, the deadline and Close.
func (r *Runner) Await(ctx context.Context, deadline time.Time, done <-chan struct{}) bool {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-timer.C:
	case <-r.life.Done():
	}
	return false
}

// GaveUp explains a wait that ended with nothing. cause is the last failure, if any.
func (r *Runner) GaveUp(ctx context.Context, cause error) error {
	return r.GaveUpAfter(ctx, r.cfg.Timeout, cause)
}

// GaveUpAfter is GaveUp for a wait that was shorter than the timeout.
func (r *Runner) GaveUpAfter(ctx context.Context, patience time.Duration, cause error) error {
	cause = r.withAdvice(cmp.Or(cause, ErrNoAnswer))
	switch {
	case r.Closed():
		return errs.ErrClosed
	case ctx.Err() != nil:
		return fmt.Errorf("%w while waiting: %w", ctx.Err(), cause)
	default:
		return fmt.Errorf("%w after %s: %w", errs.ErrTimeout, patience, cause)
	}
}

// withAdvice adds the cure for the set-ups in which a background call waits for
// the very transactions that are waiting for it.
func (r *Runner) withAdvice(cause error) error {
	if r.Inline() || !errors.Is(cause, ErrNoAnswer) {
		return cause
	}
	return fmt.Errorf("%w; if waiting transactions can fill a pool that idgen cannot exceed (pgxpool, PgBouncer), "+
		"give it one of its own in Config.DB", cause)
}
