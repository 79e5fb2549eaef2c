package adapter

import (
	"context"
	"database/sql"
	"sync"
	"time"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/bounded"
	"github.com/idgen/idgen/internal/sqldialect"
)

const (
	// groupPatience is how long a group gathers callers while the one before it runs. That one may be stuck at a counter
	// which these callers turn out not to need.
	groupPatience = 25 * time.Millisecond
	// maxPools bounds what is remembered of pools. Forgetting costs one query.
	maxPools = 256
)

// groups forms the groups of one source. A group takes callers until its transaction has begun, and begins when the
// one before it has ended. So a lone caller waits for nobody, and groups grow with the load.
type groups struct {
	dialect *sqldialect.Dialect
	timeout time.Duration
	// skipsLocked tells for each pool whether its server has SKIP LOCKED.
	skipsLocked *bounded.Map[*sql.DB, bool]

	// mu also guards what a group and its members say that it does.
	mu     sync.Mutex
	closed bool
	// newest has the latest group for each key, and running has all. A group leaves both when it ends.
	newest  map[groupKey]*group
	running map[*group]struct{}
}

func newGroups(dialect *sqldialect.Dialect, timeout time.Duration) *groups {
	return &groups{
		dialect: dialect, timeout: timeout, skipsLocked: bounded.NewMap[*sql.DB, bool](maxPools),
		newest: map[groupKey]*group{}, running: map[*group]struct{}{},
	}
}

// group is the callers who share one transaction.
type group struct {
	*groups
	key groupKey
	// call is the first member's, and stands for all. Its rows must not be read.
	call   Assignment
	cancel context.CancelFunc
	ended  chan struct{}

	// These are guarded by mu. Once sealed is set, members and deadline do not change.
	sealed   bool
	members  []*member
	deadline time.Time // the latest of the members'
	waiting  int       // how many members are not settled
}

// member is one caller in one group.
type member struct {
	given  *storedRow
	answer chan verdict
	// settled is set once it has its answer, or has left. It is guarded by mu.
	settled bool

	// These belong to the group's goroutine.
	stored  *storedRow
	counter string
	// verdict is what it will be told when the transaction is over.
	verdict verdict
}

// verdict is a group's answer. The zero value tells the caller to run alone.
type verdict struct {
	served *Served
	// unsure is set if it is unknown whether served was committed.
	unsure bool
	// again asks the caller to join another group, for this counter.
	again   bool
	counter string
}

// possibleOn is false for a server on which one locked row would hold up a whole group.
func (gs *groups) possibleOn(ctx context.Context, pool *sql.DB) bool {
	skips, known := gs.skipsLocked.Get(pool)
	if !known {
		var err error
		if skips, err = gs.dialect.SkipsLocked(ctx, pool); err == nil {
			gs.skipsLocked.Put(pool, skips)
		}
	}
	return skips
}

// await joins a group, and returns its answer. ctx has a deadline.
func (gs *groups) await(ctx context.Context, key groupKey, call *Assignment, row *storedRow) (verdict, error) {
	m := &member{given: row, answer: make(chan verdict, 1)}
	g, err := gs.join(ctx, key, call, m)
	if err != nil {
		return verdict{}, err
	}
	select {
	case v := <-m.answer:
		return v, nil
	case <-ctx.Done():
		if g.leave(m) {
			return verdict{}, ctx.Err()
		}
		return <-m.answer, nil
	}
}

func (gs *groups) join(ctx context.Context, key groupKey, call *Assignment, m *member) (*group, error) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.closed {
		return nil, core.ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	g := gs.newest[key]
	if before := g; g == nil || g.sealed || len(g.members) == maxRows {
		// The work belongs to no caller, so none can cancel it for the others.
		shared, cancel := context.WithCancel(context.WithoutCancel(ctx))
		g = &group{groups: gs, key: key, call: *call, cancel: cancel, ended: make(chan struct{})}
		gs.newest[key], gs.running[g] = g, struct{}{}
		go g.run(shared, before)
	}
	g.members, g.waiting = append(g.members, m), g.waiting+1
	if deadline, _ := ctx.Deadline(); deadline.After(g.deadline) {
		g.deadline = deadline
	}
	return g, nil
}

// leave returns false if m has its answer already. A group ends when nobody waits for it.
func (g *group) leave(m *member) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if m.settled {
		return false
	}
	m.settled, g.waiting = true, g.waiting-1
	// A transaction whose deadline has come ends by that, and so counts as timed out.
	if g.waiting == 0 && (!g.sealed || time.Now().Before(g.deadline)) {
		g.sealed = true
		g.cancel()
	}
	return true
}

// seal takes no more callers, and returns those who still wait.
func (g *group) seal() (waiting []*member) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sealed = true
	for _, m := range g.members {
		if !m.settled {
			waiting = append(waiting, m)
		}
	}
	return waiting
}

// tell answers m, unless it is settled.
func (g *group) tell(m *member, v verdict) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !m.settled {
		m.settled, g.waiting = true, g.waiting-1
		m.answer <- v
	}
}

func (g *group) run(ctx context.Context, before *group) {
	defer g.end()
	// A panic of the application's code, such as a Scanner, comes again when the caller that caused it runs alone.
	defer func() { _ = recover() }()
	if before != nil {
		select {
		case <-before.ended:
		case <-time.After(groupPatience):
		case <-ctx.Done():
		}
	}
	st := g.call.Statement
	_ = inOwnTx(ctx, g.key.pool, &st, func(tx *sql.Tx) error { return g.serve(ctx, tx, &st) })
}

// end follows the end of the transaction, so those who try again find their rows free.
func (g *group) end() {
	g.cancel()
	for _, m := range g.seal() {
		g.tell(m, m.verdict)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if delete(g.running, g); g.newest[g.key] == g {
		delete(g.newest, g.key)
	}
	close(g.ended)
}

// close ends all groups. Its wait is bounded, since MySQL's driver cannot interrupt a COMMIT that gets no answer.
func (gs *groups) close() {
	gs.mu.Lock()
	gs.closed = true
	var ends []chan struct{}
	for g := range gs.running {
		g.cancel()
		ends = append(ends, g.ended)
	}
	gs.mu.Unlock()
	limit := time.After(gs.timeout)
	for _, ended := range ends {
		select {
		case <-ended:
		case <-limit:
			return
		}
	}
}
