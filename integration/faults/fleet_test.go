package faults

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/proxy"
	"github.com/idgen/idgen/integration/faults/writer"
	"github.com/idgen/idgen/schema"
)

// These are short so that a fault of seconds outlasts both a wait and a lease.
const (
	waitTimeout = 2 * time.Second
	horizon     = time.Second
)

// load is the size of a run.
type load struct {
	writers, batch int
	pause          time.Duration
	// maxStep is small, to keep reservations frequent.
	maxStep int64
	// The run goes on until each fault has happened cycles times and ids were issued.
	cycles int
	ids    int64
}

// route is the way from some of the writers to a server.
type route struct {
	*proxy.Proxy
	database dbtest.Database
}

// fleet is a set of writers on the same tables.
type fleet struct {
	t *testing.T
	load
	// direct is the database with no proxy before it.
	direct dbtest.Database
	// Writer i of live takes route i modulo their number.
	routes []route
	live   []*process
	all    []*process

	began       time.Time
	faults      map[string]int
	connections int // that cutConnections reset
}

// fault breaks something, checks that it broke, and mends it.
type fault struct {
	name   string
	inject func()
}

// newFleet creates the application's tables, but not idgen's, and starts the writers.
func newFleet(t *testing.T, l load, direct dbtest.Database, entrances ...server) *fleet {
	f := &fleet{t: t, load: l, direct: direct, live: make([]*process, l.writers), faults: map[string]int{}}
	dbtest.Exec(t, direct.Open(t),
		"CREATE TABLE orders (id BIGINT PRIMARY KEY, note VARCHAR(255) NOT NULL)",
		"CREATE TABLE events (id BIGINT PRIMARY KEY, note VARCHAR(255) NOT NULL)",
		"CREATE TABLE items (id BIGINT PRIMARY KEY, note VARCHAR(255) NOT NULL, order_id BIGINT NOT NULL, "+
			"FOREIGN KEY (order_id) REFERENCES orders (id))")
	for _, s := range entrances {
		p, database := behindProxy(t, s.Database)
		f.routes = append(f.routes, route{p, database})
	}
	f.began = time.Now()
	for slot := range f.live {
		f.startWriter(slot)
	}
	return f
}

func (f *fleet) startWriter(slot int) {
	spec := writer.Spec{
		Database: f.routes[slot%len(f.routes)].database, Serial: int64(len(f.all) + 1), ORMs: true,
		Batch: f.batch, Pause: f.pause, WaitTimeout: waitTimeout, Horizon: horizon, MaxStep: f.maxStep,
	}
	if slot%2 == 1 {
		// To this writer the others' leases look lapsed, so it takes worker ids that are in use.
		spec.Skew = 2 * horizon
	}
	f.live[slot] = spawn(f.t, spec)
	f.live[slot].proceed()
	f.all = append(f.all, f.live[slot])
}

// run injects faults, with a full recovery after each, and then audits the outcome.
func (f *fleet) run(faults ...fault) {
	f.awaitRecovery()
	for cycle := 0; cycle < f.cycles || f.total(func(r writer.Report) int64 { return r.IDs }) < f.ids; cycle++ {
		for _, i := range rand.Perm(len(faults)) {
			f.t.Logf("%6.1f s: %s", time.Since(f.began).Seconds(), faults[i].name)
			faults[i].inject()
			f.faults[faults[i].name]++
			f.awaitRecovery()
		}
	}
	for _, p := range f.live {
		p.shutDown()
	}
	for _, r := range f.routes {
		await(f.t, "the idle writers' last connection to close", func() bool { return r.Counts().Live == 0 })
	}
	f.audit()
}

// awaitRecovery finds any hang: every goroutine of every writer has to succeed
// again, and every generator to reserve a segment and renew its lease.
func (f *fleet) awaitRecovery() {
	f.t.Helper()
	now := time.Now()
	before := make([]writer.Report, len(f.live))
	for i, p := range f.live {
		before[i] = p.workingSince(now)
	}
	for i, p := range f.live {
		p.awaitProgress(before[i])
	}
}

func (f *fleet) total(of func(writer.Report) int64) (sum int64) {
	for _, p := range f.all {
		sum += of(p.report())
	}
	return sum
}

// everyFault is the faults of writers and connections, and the given ones of servers.
func (f *fleet) everyFault(ofServers ...fault) []fault {
	victim := 0 // the first is writer 1, whose successor's clock makes it take over a worker id
	return append([]fault{
		{"kill -9 of a writer", func() { victim++; f.replace(victim % f.writers) }},
		{"SIGSTOP of a writer", func() { f.whileFrozen(rand.IntN(f.writers), func() {}) }},
		{"all connections reset", f.cutConnections},
		{"cut before COMMIT", func() { f.breakCommits(proxy.CutCommit, 3) }},
		{"cut between COMMIT and its reply", func() { f.breakCommits(proxy.CutReply, 3) }},
		{"no reply to COMMIT", func() { f.breakCommits(proxy.MuteReply, 1) }},
	}, ofServers...)
}

func (f *fleet) replace(slot int) {
	f.live[slot].kill()
	f.startWriter(slot)
}

// whileFrozen keeps a writer frozen until its leases have ended.
func (f *fleet) whileFrozen(slot int, meanwhile func()) {
	require.True(f.t, f.live[slot].freeze())
	lapsed := time.After(horizon * 3 / 2)
	meanwhile()
	<-lapsed
	f.live[slot].thaw()
}

func (f *fleet) cutConnections() {
	for _, r := range f.routes {
		await(f.t, "a connection to reset", func() bool {
			cut := r.CutAll()
			f.connections += cut
			return cut > 0
		})
	}
}

func (f *fleet) breakCommits(action proxy.Action, n int) {
	r := f.routes[rand.IntN(len(f.routes))]
	defer r.Intercept(nil)
	for _, table := range []schema.Table{schema.Segment, schema.Worker} {
		done := breakCommits(r.Proxy, table, action, n)
		await(f.t, "commits on "+string(table)+" to break", func() bool {
			for _, p := range f.live {
				p.report() // ends the wait if a writer has failed
			}
			return done()
		})
	}
}

// outage keeps s down until idgen has given an error to each of the writers.
func (f *fleet) outage(s server, writers []*process) {
	s.crash()
	now := time.Now()
	before := make([]int64, len(writers))
	for i, p := range writers {
		before[i] = p.workingSince(now).IDErrors
	}
	for i, p := range writers {
		p.await("an error from idgen", func(r writer.Report) bool { return r.IDErrors > before[i] })
	}
	s.restart()
}

func (f *fleet) crashOf(s server) fault {
	return fault{"kill -9 of " + s.name, func() { f.outage(s, f.live) }}
}

// pileUp has one writer sleep through the death of another and of the server.
func (f *fleet) pileUp(s server) fault {
	return fault{"SIGSTOP, and kill -9 of a writer and of " + s.name + ", at once", func() {
		f.whileFrozen(0, func() {
			f.replace(1)
			f.outage(s, f.live[2:])
		})
	}}
}
