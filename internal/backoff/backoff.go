// Package backoff spaces the tries of a call that keeps failing. It imports only the standard library.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff gives pauses that double from Min up to Max. Each is cut by up to half at
// random, so that rivals drift apart. It is not safe for concurrent use.
type Backoff struct {
	Min, Max time.Duration
	last     time.Duration
}

// Next returns the next pause.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.Min), b.Max)
	return b.last - rand.N(b.last/2+1)
}

// Wait sleeps for the next pause, or returns the context's error when that ends.
func (b *Backoff) Wait(ctx context.Context) error {
	select {
	case <-time.After(b.Next()):
	case <-ctx.Done():
	}
	return ctx.Err()
}
