// Package overflow gets a connection from a *sql.DB even if its pool is full.
//
// The pool may be full of transactions that all wait for an id, and so for the
// very statement that needs one more connection. After a short wait in the queue,
// this package raises the pool's limit for an instant, takes a connection and
// restores the limit. assumptions_test.go checks what that needs of database/sql.
//
// It may import core and internal/bounded.
package overflow

import (
	"context"
	"database/sql"
	"fmt"
	"time"
	"weak"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/bounded"
)

const (
	// queuePatience is how long a request stays in the queue of a full pool.
	queuePatience = 50 * time.Millisecond
	// stuckFor is how long a pool counts as stuck once a request has queued in vain. Meanwhile others skip the queue.
	stuckFor = 500 * time.Millisecond
	// dialPatience is how long a request that began to dial is left alone. After
	// that it may have met a dead connection, and gone back to the queue.
	dialPatience = time.Second
	// slotPatience is the pause before another try for an overflow slot.
	slotPatience = 2 * time.Millisecond
)

// stuckSince has the time at which a request last gave up on each pool's queue.
var stuckSince = bounded.NewMap[weak.Pointer[sql.DB], time.Time](256)

// Options adjust [Conn].
type Options struct {
	// Strict makes a full pool an error, [core.ErrPoolFull].
	Strict bool
	// OnOverflow, if set, is called once before the limit is exceeded. It must not
	// wait for the pool.
	OnOverflow func()
}

// Conn returns a connection of db, and the function that gives it back. It returns
// soon after ctx has ended, even if the driver's dial does not.
func Conn(ctx context.Context, db *sql.DB, opts Options) (conn *sql.Conn, release func(), err error) {
	pool, patience := weak.Make(db), queuePatience
	if since, _ := stuckSince.Get(pool); time.Since(since) < stuckFor && !opts.Strict {
		patience = 0
	}
	l, err := borrow(ctx, db, opts, patience)
	if err != nil {
		return nil, nil, err
	}
	if l.gate != nil && patience > 0 {
		stuckSince.Put(pool, time.Now())
	}
	return l.conn, l.release, nil
}

// loan is a connection that has to go back to its pool.
type loan struct {
	conn *sql.Conn
	// gate is nil unless the connection is over the pool's limit.
	gate *gate
}

func (l loan) release() {
	if l.gate != nil {
		l.gate.leave(l.conn)
	} else if l.conn != nil {
		_ = l.conn.Close()
	}
}

// borrow goes over the limit once it has queued for the given time.
func borrow(ctx context.Context, db *sql.DB, opts Options, patience time.Duration) (loan, error) {
	r := newConnRequest(ctx, db)
	defer r.end()
	entered, err := await(r, opts, patience)
	if err != nil {
		loan{gate: entered}.release()
		return loan{}, err
	}
	return loan{r.conn, entered}, nil
}

// await asks the pool until r has a connection or an error. If it had to go over
// the limit, it returns the pool's gate, which the caller must leave.
func await(r *connRequest, opts Options, patience time.Duration) (entered *gate, err error) {
	forDial := dialPatience
	if queued := askWithinLimit(r); !queued {
		patience = forDial
	}
	for !r.wait(patience) {
		if err := r.ctx.Err(); err != nil {
			return entered, err
		}
		if !r.mayBeQueued() {
			continue
		}
		if r.latest.dialled.Load() && (patience < dialPatience || r.hedged) {
			patience = dialPatience
			continue
		}
		if opts.Strict {
			return nil, fmt.Errorf("%w: all %d connections stayed busy, and StrictPool is set; "+
				"raise the limit or give idgen a pool of its own", core.ErrPoolFull, r.db.Stats().MaxOpenConnections)
		}
		if entered == nil {
			if entered = enter(r.db); entered == nil {
				patience = slotPatience
				continue
			}
			if opts.OnOverflow != nil {
				opts.OnOverflow()
			}
		}
		if patience >= dialPatience {
			forDial *= 2 // the try that is withdrawn may have been a slow dial
		}
		patience = forDial
		r.withdrawQueued()
		if queued := entered.askOverLimit(r); queued {
			patience = time.Millisecond // the application got the extra connection first, so ask again at once
		}
	}
	return entered, r.err
}
