package overflow

import (
	"database/sql"
	"sync"
)

// slots is how many connections may be over one pool's limit. With two, one that
// waits for a row lock stops no other.
const slots = 2

// gate controls the overflow of one pool. All users of the pool in this process
// share it: two that raised the limit at once would restore it wrongly.
type gate struct {
	db *sql.DB
	// limit is held while the pool's limit is raised.
	limit sync.Mutex
	// inside counts the slots that are taken. gates.Mutex guards it.
	inside int
}

// gates has the pools that are overflowing now. Its lock is never held during I/O.
var gates = struct {
	sync.Mutex
	of map[*sql.DB]*gate
}{of: map[*sql.DB]*gate{}}

// raising is held for the instant in which any pool's limit is raised, so that no other
// request of this package gets the extra connection without counting as an overflow.
var raising sync.RWMutex

// askWithinLimit asks for a connection as the application would.
func askWithinLimit(r *connRequest) (queued bool) {
	raising.RLock()
	defer raising.RUnlock()
	return r.ask()
}

// enter takes one of db's slots. It returns nil if none is free.
func enter(db *sql.DB) *gate {
	gates.Lock()
	defer gates.Unlock()
	g := gates.of[db]
	if g == nil {
		g = &gate{db: db}
		gates.of[db] = g
	}
	if g.inside == slots {
		return nil
	}
	g.inside++
	return g
}

// leave gives back the slot, and conn unless it is nil.
func (g *gate) leave(conn *sql.Conn) {
	if conn != nil {
		// While the limit is raised, the pool would pass conn on rather than close it.
		g.limit.Lock()
		_ = conn.Close()
		g.limit.Unlock()
	}
	gates.Lock()
	defer gates.Unlock()
	g.inside--
	if g.inside == 0 {
		delete(gates.of, g.db)
	}
}

// askOverLimit makes room for one more connection and asks for it. The limit is
// raised only until the pool has admitted the request, not while it dials.
func (g *gate) askOverLimit(r *connRequest) (queued bool) {
	g.limit.Lock()
	defer g.limit.Unlock()
	raising.Lock()
	defer raising.Unlock()
	before := g.db.Stats()
	if before.MaxOpenConnections == 0 {
		return r.ask()
	}
	raised := max(before.MaxOpenConnections, before.OpenConnections) + 1
	g.db.SetMaxOpenConns(raised)
	queued = r.ask()
	if g.db.Stats().MaxOpenConnections == raised { // else the application has just set a new limit
		g.db.SetMaxOpenConns(before.MaxOpenConnections)
	}
	return queued
}
