package core

import (
	"context"
	"time"
)

// minPatience leaves time for a store call that has to dial.
const minPatience = 100 * time.Millisecond

// silence counts the background store calls that, one after another, got no answer in time.
//
// The callers who wait may be the cause: behind a pooler such as PgBouncer, their
// transactions can hold every server connection, and each that gives up makes room
// only for the next in the queue. So from the second such call on, callers wait
// less and less, until the queue moves fast enough for ours to get through.
type silence struct {
	calls int
	last  time.Time
}

// record notes the end of a call that ran on ctx.
func (s *silence) record(ctx context.Context, err error, timeout time.Duration) {
	if s.stale(timeout) {
		s.calls = 0
	}
	s.calls++
	s.last = time.Now()
	if deadline, _ := ctx.Deadline(); err == nil || s.last.Before(deadline) {
		s.calls = 0
	}
}

// stale tells whether no call has followed the last one, and so nobody has been waiting.
func (s *silence) stale(timeout time.Duration) bool {
	return time.Since(s.last) > 2*timeout+maxBackoff
}

// patience is how long a new caller waits: timeout, then a quarter of it, down to a 64th.
func (s *silence) patience(timeout time.Duration) time.Duration {
	if s.calls < 2 || s.stale(timeout) {
		return timeout
	}
	return max(timeout>>(2*min(s.calls-1, 3)), min(timeout, minPatience))
}
