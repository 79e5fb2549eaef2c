package storecall

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// MaxPromptCalls is how many reservations run at once while the store answers promptly.
	MaxPromptCalls = 8
	// MaxCalls also counts the slow ones, which may be waiting for a locked row.
	MaxCalls = 32
)

// ErrQueued is the cause of a wait that ended before its call had a turn.
var ErrQueued = fmt.Errorf(
	"%w: other counters' reservations are ahead, and the store is too slow for them all", ErrNoAnswer)

// queue lets reservations reach the store a few at a time and in order of
// arrival, so that thousands of new counters do not open thousands of connections.
// Calls for the lease bypass it, since there is only one at a time.
//
// Each channel is a semaphore; Go serves the senders that wait on one in order.
type queue struct{ prompt, all chan struct{} }

func newQueue() queue {
	return queue{prompt: make(chan struct{}, MaxPromptCalls), all: make(chan struct{}, MaxCalls)}
}

// Enter waits for a turn, which lasts until leave is called. After a tenth of the timeout the
// call no longer counts as prompt, so that a few locked rows hold up nobody else.
func (r *Runner) Enter(ctx context.Context) (leave func(), err error) {
	q := r.queue
	select {
	case q.prompt <- struct{}{}:
	case <-ctx.Done():
		return nil, ErrQueued
	}
	leavePrompt := sync.OnceFunc(func() { <-q.prompt })
	select {
	case q.all <- struct{}{}:
	case <-ctx.Done():
		leavePrompt()
		return nil, ErrQueued
	}
	slow := time.AfterFunc(r.cfg.Timeout/10, leavePrompt)
	return func() {
		slow.Stop()
		<-q.all
		leavePrompt()
	}, nil
}
