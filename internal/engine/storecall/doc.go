// Package storecall calls a generator's store so that no caller hangs: in the background or, where the
// store forbids that, on the caller's goroutine. It queues, retries and abandons calls, and explains timeouts.
//
// A background call belongs to no caller, and survives any caller's cancellation. No goroutine
// starts after Close. It imports the standard library, errs beside it, internal/backoff and internal/flight.
package storecall
