package storecall

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/idgen/idgen/internal/backoff"
	"github.com/idgen/idgen/internal/engine/errs"
	"github.com/idgen/idgen/internal/flight"
)

// InBackground runs call on a goroutine of its own, no earlier than notBefore, and with a
// context from [Runner.NewContext]. After Close it does nothing.
func (r *Runner) InBackground(caller context.Context, notBefore time.Time, call func(context.Context)) {
	r.spawn(func() {
		if delay := time.Until(notBefore); delay > 0 {
			select {
			case <-time.After(delay):
			case <-r.life.Done():
				return
			}
		}
		ctx, cancel := r.NewContext(caller)
		defer cancel()
		call(ctx)
	})
}

// CallOrAbandon makes a store call, and returns soon after ctx ends even if the
// call does not: some drivers keep waiting on a connection that has gone silent.
// Close still waits for such a call. It is not for calls in a caller's transaction.
//
// A success that comes after ctx has ended counts as an unknown outcome. A driver
// may have cancelled a commit that was waiting for a standby, and reported no error.
func CallOrAbandon[T any](ctx context.Context, r *Runner, call func(context.Context) (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	started := r.spawn(func() {
		value, err := call(ctx)
		if ctx.Err() != nil && !errs.Permanent(err) {
			err = fmt.Errorf("%w in time: %w", ErrNoAnswer, cmp.Or(err, ctx.Err()))
		}
		done <- outcome{value, err}
	})
	var none T
	if !started {
		return none, errs.ErrClosed
	}
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
	}
	select {
	case o := <-done: // its own error says more than ours
		return o.value, o.err
	case <-time.After(r.cfg.Timeout / 10):
		return none, errAbandoned
	}
}

// CallInline runs call on the caller's goroutine and context. A caller inside a
// transaction holds a connection that the others may be waiting for, so it
// never waits for its turn.
func (r *Runner) CallInline(
	ctx context.Context, deadline time.Time, call func(ctx context.Context, inTx bool) error,
) error {
	bounded, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	defer context.AfterFunc(r.life, cancel)()

	inTx, err := r.cfg.InTx(bounded)
	if err == nil && !inTx {
		select {
		case r.turn <- struct{}{}:
			defer func() { <-r.turn }()
		case <-bounded.Done():
		}
	}
	if err == nil && bounded.Err() == nil {
		if err = call(bounded, inTx); err == nil {
			return nil
		}
	}
	if bounded.Err() != nil {
		return r.GaveUp(ctx, errs.FromStore(err))
	}
	return errs.FromStore(err)
}

// Ask makes a store call that may be repeated, and whose answer is good for all who ask with the same key.
// On a server they share one call, which is tried until the store answers or refuses, or WaitTimeout has passed.
func Ask[K comparable, V any](
	ctx context.Context, r *Runner, calls *flight.Group[K, V], key K,
	call func(ctx context.Context, inTx bool) (V, error),
) (answer V, err error) {
	if r.Closed() {
		return answer, errs.ErrClosed
	}
	if r.Inline() {
		err = r.CallInline(ctx, time.Now().Add(r.cfg.Timeout), func(ctx context.Context, inTx bool) (err error) {
			answer, err = call(ctx, inTx)
			return err
		})
		return answer, err
	}
	answer, err = calls.Do(ctx, key, r.spawn, func() (V, error) {
		return retry(ctx, r, func(ctx context.Context) (V, error) { return call(ctx, false) })
	})
	if err != nil && (ctx.Err() != nil || r.Closed()) {
		err = r.GaveUp(ctx, nil)
	}
	return answer, err
}

func retry[V any](caller context.Context, r *Runner, call func(context.Context) (V, error)) (V, error) {
	bounded, cancel := r.NewContext(caller)
	defer cancel()
	var none V
	var cause error
	for pauses := (backoff.Backoff{Min: minBackoff, Max: maxBackoff}); ; {
		leave, err := r.Enter(bounded)
		if err != nil {
			return none, r.GaveUp(r.life, cmp.Or(cause, err))
		}
		answer, err := CallOrAbandon(bounded, r, call)
		leave()
		if err == nil || errs.Permanent(err) {
			return answer, err
		}
		if cause = errs.FromStore(err); pauses.Wait(bounded) != nil {
			return none, r.GaveUp(r.life, cause)
		}
	}
}
