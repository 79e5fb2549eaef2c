package leafdao

import (
	"context"
	"database/sql"
	"sync"
	"sync/atomic"
	"time"
)

// race is a series of requests for one connection; the first to end decides. A new
// one withdraws the one before, so that they do not all dial. But a request that was
// seen to dial is never cut short: it is joined by one more, in case it met a dead
// connection and has since gone back to the queue.
type race struct {
	db     *sql.DB
	ctx    context.Context
	cancel context.CancelFunc
	// waits is the pool's WaitCount before the latest request.
	waits  int64
	latest *seenContext
	// hedged is set once a dial has been joined by another request.
	hedged bool

	decide  sync.Once
	decided chan struct{}
	conn    *sql.Conn
	err     error
	claimed bool // by wait
}

func newRace(ctx context.Context, db *sql.DB) *race {
	r := &race{db: db, decided: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(ctx)
	return r
}

// request asks the pool once more, and returns when the pool has admitted or
// queued the request. It may mistake another's queueing at that instant for ours.
func (r *race) request() (queued bool) {
	seen := &seenContext{seen: make(chan struct{})}
	seen.Context, seen.withdraw = context.WithCancel(r.ctx)
	r.latest, r.waits = seen, r.db.Stats().WaitCount
	go func() {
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

// makeWay comes before another request.
func (r *race) makeWay() {
	if r.latest.dialled.Load() {
		r.hedged = true
	} else {
		r.latest.withdraw()
	}
}

// mayBeQueued is false while the latest request is surely dialling.
func (r *race) mayBeQueued() bool { return r.db.Stats().WaitCount != r.waits }

// wait tells whether the race was decided within d.
func (r *race) wait(d time.Duration) bool {
	select {
	case <-r.decided:
		r.claimed = true
	case <-time.After(d):
	}
	return r.claimed
}

// end withdraws the other requests, and gives back a connection that nobody waited for.
func (r *race) end() {
	r.cancel()
	r.decide.Do(func() {})
	if !r.claimed && r.conn != nil {
		_ = r.conn.Close()
	}
}

// seenContext signals the first call of Done. database/sql makes that call under
// the pool's lock, and keeps the lock until it has admitted or queued the request;
// so any later call on the pool comes after that decision.
type seenContext struct {
	context.Context
	withdraw context.CancelFunc
	once     sync.Once
	seen     chan struct{}
	// dialled is set by a call of Deadline or Value, which a dialler makes and database/sql does not.
	dialled atomic.Bool
}

func (c *seenContext) Deadline() (time.Time, bool) {
	c.dialled.Store(true)
	return c.Context.Deadline()
}

func (c *seenContext) Value(key any) any {
	c.dialled.Store(true)
	return c.Context.Value(key)
}

func (c *seenContext) signal() { c.once.Do(func() { close(c.seen) }) }

func (c *seenContext) Done() <-chan struct{} {
	c.signal()
	return c.Context.Done()
}
