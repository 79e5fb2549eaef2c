package overflow

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"
)

// connRequest is the need for one connection. It may ask the pool several times,
// and the first try to end decides. A new try withdraws the one before, so that
// they do not all dial. A try that is dialling is never withdrawn: one more runs
// beside it, in case it met a dead connection and has gone back to the queue.
type connRequest struct {
	db     *sql.DB
	ctx    context.Context
	cancel context.CancelFunc
	// waits is the pool's WaitCount before the latest try.
	waits  int64
	latest *watchedContext
	// hedged is set once a second try has been started beside one that is dialling.
	hedged bool

	decide  sync.Once
	decided chan struct{}
	conn    *sql.Conn
	err     error
	// claimed is set once wait has reported the outcome.
	claimed bool
}

func newConnRequest(ctx context.Context, db *sql.DB) *connRequest {
	r := &connRequest{db: db, decided: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// ask asks the pool once more, and returns when the pool has admitted or
// queued the request. It may mistake another's queueing at that instant for ours.
func (r *connRequest) ask() (queued bool) {
	seen := &watchedContext{seen: make(chan struct{}), ended: make(chan struct{})}
	seen.Context, seen.withdraw = context.WithCancel(r.ctx)
	r.latest, r.waits = seen, r.db.Stats().WaitCount
	go func() {
		defer close(seen.ended)
		conn, err := r.db.Conn(seen)
		seen.signal()
		if err != nil && seen.Err() != nil && r.ctx.Err() == nil {
			return // withdrawn
		}
		won := false
		r.decide.Do(func() {
			r.conn, r.err, won = conn, err, true
			close(r.decided)
		})
		if !won && err == nil {
			_ = conn.Close()
		}
	}()
	<-seen.seen
	return r.db.Stats().WaitCount != r.waits
}

// withdrawQueued takes the latest try out of the queue, unless it is dialling.
func (r *connRequest) withdrawQueued() {
	if r.latest.dialled.Load() {
		r.hedged = true
		return
	}
	r.latest.withdraw()
	select { // if it was just about to dial, the pool counts it until it has ended
	case <-r.latest.ended:
	case <-time.After(dialPatience):
	}
}

// mayBeQueued is false while the latest try is surely dialling.
func (r *connRequest) mayBeQueued() bool { return r.db.Stats().WaitCount != r.waits }

// wait tells whether a try has ended within d.
func (r *connRequest) wait(d time.Duration) bool {
	select {
	case <-r.decided:
		r.claimed = true
	case <-time.After(d):
	}
	return r.claimed
}

// end withdraws the other tries, and gives back a connection that nobody waited for.
func (r *connRequest) end() {
	r.cancel()
	r.decide.Do(func() {})
	if !r.claimed && r.conn != nil {
		_ = r.conn.Close()
	}
}

// watchedContext signals the first call of Done. database/sql makes that call under
// the pool's lock, and keeps the lock until it has admitted or queued the request;
// so any later call on the pool comes after that decision.
type watchedContext struct {
	context.Context
	withdraw context.CancelFunc
	once     sync.Once
	seen     chan struct{}
	// ended is closed when the try has returned.
	ended chan struct{}
	// dialled is set by a call of Deadline or Value, which a dialler makes and database/sql does not.
	dialled atomic.Bool
}

func (c *watchedContext) Deadline() (time.Time, bool) {
	c.dialled.Store(true)
	return c.Context.Deadline()
}

func (c *watchedContext) Value(key any) any {
	c.dialled.Store(true)
	return c.Context.Value(key)
}

func (c *watchedContext) signal() { c.once.Do(func() { close(c.seen) }) }

func (c *watchedContext) Done() <-chan struct{} {
	c.signal()
	return c.Context.Done()
}
