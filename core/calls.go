package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/backoff"
	"github.com/idgen/idgen/internal/flight"
)

const (
	minBackoff = 5 * time.Millisecond
	maxBackoff = 500 * time.Millisecond
	// maxRefusedBackoff is short because callers wait through it only to be refused.
	maxRefusedBackoff = 50 * time.Millisecond
)

var (
	errNoAnswer  = fmt.Errorf("%w: no answer", ErrUnavailable)
	errAbandoned = fmt.Errorf("%w, and the call went on after its context ended", errNoAnswer)
)

// attempts is the record of a counter's or lease's store calls. Its owner's lock guards it.
type attempts struct {
	succeeded, failed int64
	lastErr           error // nil after a success
	pauses            backoff.Backoff
	notBefore         time.Time
}

// record notes an outcome, and tells whether it is the first of a run of failures.
func (a *attempts) record(err error) (firstFailure bool) {
	firstFailure = err != nil && a.lastErr == nil
	a.lastErr = err
	if err == nil {
		a.succeeded++
		a.pauses, a.notBefore = backoff.Backoff{}, time.Time{}
		return false
	}
	a.failed++
	a.pauses.Min, a.pauses.Max = minBackoff, maxBackoff
	if permanent(err) {
		a.pauses.Max = maxRefusedBackoff
	}
	a.notBefore = time.Now().Add(a.pauses.Next())
	return firstFailure
}

// spawn runs work on a goroutine that Close waits for. After Close it does nothing, and returns false.
func (g *Generator) spawn(work func()) bool {
	g.spawning.Lock()
	defer g.spawning.Unlock()
	if g.closed() {
		return false
	}
	g.background.Go(work)
	return true
}

// callInBackground runs call on a goroutine that belongs to no caller, no
// earlier than notBefore. After Close it does nothing.
func (g *Generator) callInBackground(notBefore time.Time, call func(context.Context)) {
	g.spawn(func() {
		if delay := time.Until(notBefore); delay > 0 {
			select {
			case <-time.After(delay):
			case <-g.life.Done():
				return
			}
		}
		ctx, cancel := context.WithTimeout(g.life, g.cfg.WaitTimeout)
		defer cancel()
		call(ctx)
	})
}

// callOrAbandon makes a store call, and returns soon after ctx ends even if the
// call does not: some drivers keep waiting on a connection that has gone silent.
// Close still waits for such a call. It is not for calls in a caller's transaction.
//
// A success that comes after ctx has ended counts as an unknown outcome. A driver
// may have cancelled a commit that was waiting for a standby, and reported no error.
func callOrAbandon[T any](ctx context.Context, g *Generator, call func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	started := g.spawn(func() {
		value, err := call(ctx)
		if ctx.Err() != nil && !permanent(err) {
			err = fmt.Errorf("%w in time: %w", errNoAnswer, cmp.Or(err, ctx.Err()))
		}
		done <- outcome{value, err}
	})
	var none T
	if !started {
		return none, ErrClosed
	}
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
	}
	select {
	case o := <-done: // its own error says more than ours
		return o.value, o.err
	case <-time.After(g.cfg.WaitTimeout / 10):
		return none, errAbandoned
	}
}

// callInline runs call on the caller's goroutine and context. A caller inside a
// transaction holds a connection that the others may be waiting for, so it
// never waits for its turn.
func (g *Generator) callInline(ctx context.Context, deadline time.Time, call func(context.Context, Scope) error) error {
	bounded, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	defer context.AfterFunc(g.life, cancel)()

	scope, err := g.scope(bounded)
	if err == nil && scope != ScopeTransaction {
		select {
		case g.turn <- struct{}{}:
			defer func() { <-g.turn }()
		case <-bounded.Done():
		}
	}
	if err == nil && bounded.Err() == nil {
		if err = call(bounded, scope); err == nil {
			return nil
		}
	}
	if bounded.Err() != nil {
		return g.gaveUp(ctx, storeError(err))
	}
	return storeError(err)
}

// ask makes a store call that may be repeated, and whose answer is good for all who ask with the same key.
// On a server they share one call, which is tried until the store answers or refuses, or WaitTimeout has passed.
func ask[K comparable, V any](
	ctx context.Context, g *Generator, calls *flight.Group[K, V], key K, call func(context.Context, Scope) (V, error),
) (answer V, err error) {
	if g.closed() {
		return answer, ErrClosed
	}
	if g.inline() {
		err = g.callInline(ctx, time.Now().Add(g.cfg.WaitTimeout), func(ctx context.Context, scope Scope) (err error) {
			answer, err = call(ctx, scope)
			return err
		})
		return answer, err
	}
	answer, err = calls.Do(ctx, key, g.spawn, func() (V, error) {
		return retry(g.life, g, func(ctx context.Context) (V, error) { return call(ctx, ScopeBackground) })
	})
	if err != nil && (ctx.Err() != nil || g.closed()) {
		err = g.gaveUp(ctx, nil)
	}
	return answer, err
}

func retry[V any](ctx context.Context, g *Generator, call func(context.Context) (V, error)) (V, error) {
	bounded, cancel := context.WithTimeout(ctx, g.cfg.WaitTimeout)
	defer cancel()
	var none V
	var cause error
	for pauses := (backoff.Backoff{Min: minBackoff, Max: maxBackoff}); ; {
		leave, err := g.queue.enter(bounded, g.cfg.WaitTimeout/10)
		if err != nil {
			return none, g.gaveUp(ctx, cmp.Or(cause, err))
		}
		answer, err := callOrAbandon(bounded, g, call)
		leave()
		if err == nil || permanent(err) {
			return answer, err
		}
		if cause = storeError(err); pauses.Wait(bounded) != nil {
			return none, g.gaveUp(ctx, cause)
		}
	}
}

// await waits for done, and tells whether it came before the context's end, the deadline and Close.
func (g *Generator) await(ctx context.Context, deadline time.Time, done <-chan struct{}) bool {
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-timer.C:
	case <-g.life.Done():
	}
	return false
}

// gaveUp explains a wait that ended with nothing. cause is the last failure, if any.
func (g *Generator) gaveUp(ctx context.Context, cause error) error {
	return g.gaveUpAfter(ctx, g.cfg.WaitTimeout, cause)
}

func (g *Generator) gaveUpAfter(ctx context.Context, patience time.Duration, cause error) error {
	cause = g.withAdvice(cmp.Or(cause, errNoAnswer))
	switch {
	case g.closed():
		return ErrClosed
	case ctx.Err() != nil:
		return fmt.Errorf("%w while waiting: %w", ctx.Err(), cause)
	default:
		return fmt.Errorf("%w after %s: %w", ErrTimeout, patience, cause)
	}
}

// withAdvice adds the cure for the set-ups in which a background call waits for
// the very transactions that are waiting for it.
func (g *Generator) withAdvice(cause error) error {
	switch {
	case g.inline() || !errors.Is(cause, ErrUnavailable):
		return cause
	case g.scoper == nil:
		return fmt.Errorf("%w; if %T wraps a store on SQLite, give it the method Unwrap() core.Store", cause, g.store)
	case errors.Is(cause, errNoAnswer):
		return fmt.Errorf("%w; if waiting transactions can fill a pool that idgen cannot exceed (pgxpool, PgBouncer), "+
			"give it one of its own in Config.DB", cause)
	default:
		return cause
	}
}

// storeError makes a store's failure match a sentinel.
func storeError(err error) error {
	if err == nil || permanent(err) || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
