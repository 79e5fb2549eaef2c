package core

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// maxPromptCalls is how many reservations run at once while the store answers promptly.
	maxPromptCalls = 8
	// maxCalls also counts the slow ones, which may be waiting for a locked row.
	maxCalls = 32
)

var errQueued = fmt.Errorf("%w: other counters' reservations are ahead, and the store is too slow for them all", errNoAnswer)

// callQueue lets reservations reach the store a few at a time and in order of
// arrival, so that thousands of new counters do not open thousands of connections.
// Calls for the lease bypass it, since there is only one at a time.
//
// Each channel is a semaphore; Go serves the senders that wait on one in order.
type callQueue struct{ prompt, all chan struct{} }

func newCallQueue() callQueue {
	return callQueue{prompt: make(chan struct{}, maxPromptCalls), all: make(chan struct{}, maxCalls)}
}

// enter waits for a turn, which lasts until leave is called. After slowAfter the
// call no longer counts as prompt, so that a few locked rows hold up nobody else.
func (q callQueue) enter(ctx context.Context, slowAfter time.Duration) (leave func(), err error) {
	select {
	case q.prompt <- struct{}{}:
	case <-ctx.Done():
		return nil, errQueued
	}
	leavePrompt := sync.OnceFunc(func() { <-q.prompt })
	select {
	case q.all <- struct{}{}:
	case <-ctx.Done():
		leavePrompt()
		return nil, errQueued
	}
	slow := time.AfterFunc(slowAfter, leavePrompt)
	return func() {
		slow.Stop()
		<-q.all
		leavePrompt()
	}, nil
}
