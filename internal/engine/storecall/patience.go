package storecall

import (
	"sync"
	"time"
)

// minPatience leaves time for a store call that has to dial.
const minPatience = 100 * time.Millisecond

// Patience shortens callers' waits while background store calls go unanswered.
//
// Those callers may be the cause: behind a pooler such as PgBouncer, their
// transactions can hold every server connection, and each that gives up makes room
// only for the next in the queue. So after two WaitTimeouts of silence, callers wait
// less and less, until the queue moves fast enough for our call to get through.
type Patience struct {
	mu sync.Mutex
	// silence is for how long calls have gone unanswered while callers waited.
	silence time.Duration
	// lastCallEnded keeps calls that overlap from counting twice.
	lastCallEnded time.Time
	// lastWaitEnds is when the latest caller gives up.
	lastWaitEnds time.Time
}

// Record notes the end of a call. One that fails quickly was answered; one that
// fails slowly was not, though a driver's or pooler's timeout may have ended it.
func (p *Patience) Record(took time.Duration, err error, timeout time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silence += min(took, time.Since(p.lastCallEnded))
	p.lastCallEnded = time.Now()
	if err == nil || took < timeout/10 {
		p.silence = 0
	}
}

// Admit returns how long a new caller waits: timeout, then a quarter of it, down to a 64th.
func (p *Patience) Admit(timeout time.Duration) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	if time.Since(p.lastWaitEnds) > timeout {
		p.silence = 0
	}
	quarterings := min(max(p.silence/timeout-1, 0), 3)
	patience := max(timeout>>(2*int(quarterings)), min(timeout, minPatience))
	p.lastWaitEnds = time.Now().Add(patience)
	return patience
}
