package storecall

import "context"

// NewContext returns the context for one background call, which ends after the timeout or at Close.
// It has the values of caller, who waits for the call, so that a trace shows the call within its request.
func (r *Runner) NewContext(caller context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(r.life, r.cfg.Timeout)
	return withCaller{ctx, caller}, cancel
}

// withCaller takes only values from caller.
type withCaller struct {
	context.Context
	caller context.Context
}

type backgroundKey struct{}

func (c withCaller) Value(key any) any {
	if key == (backgroundKey{}) {
		return true
	}
	// First our own, since package context finds the cause of a cancellation by a value.
	if value := c.Context.Value(key); value != nil {
		return value
	}
	return c.caller.Value(key)
}

// ForConnecting returns the context with which a store must take a connection. In a background call it has none of
// the caller's values: a connect hook may choose a tenant's database by them, and the call is for all tenants.
func ForConnecting(ctx context.Context) context.Context {
	if ctx.Value(backgroundKey{}) == nil {
		return ctx
	}
	return withoutValues{ctx}
}

type withoutValues struct{ context.Context }

func (withoutValues) Value(any) any { return nil }
