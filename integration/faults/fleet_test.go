package faults

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/proxy"
	"github.com/idgen/idgen/integration/faults/writer"
)

// load is the size of a run.
type load struct {
	writers, batch, snowflakeBatch int
	pause                          time.Duration
	// maxStep is small, to keep reservations frequent.
	maxStep int64
	// The run goes on until each fault has happened cycles times and ids were issued.
	cycles               int
	ids                  int64
	waitTimeout, horizon time.Duration
	// Every second writer's clock is skew ahead.
	skew time.Duration
	// unguarded turns the failover guard off.
	unguarded bool
	// invoices makes the writers do nothing but create invoices and issue drafts.
	invoices bool
}

// contested makes waits and leases so short that a fault outlasts them. To half of the writers
// the others' leases look lapsed, so they take worker ids that are in use. A wait still
// has room for the several store calls of a lease, each on a new connection of a busy machine.
func (l load) contested() load {
	l.waitTimeout, l.horizon, l.skew = 6*time.Second, 2*time.Second, 3*time.Second
	return l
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
	failovers   int
	connections int // that cutConnections reset
}

// createShop creates the application's tables.
func createShop(t *testing.T, d dbtest.Database) {
	t.Helper()
	db := d.Open(t)
	dbtest.Exec(t, db,
		"CREATE TABLE orders (id BIGINT PRIMARY KEY, note VARCHAR(255) NOT NULL)",
		"CREATE TABLE events (id BIGINT PRIMARY KEY, note VARCHAR(255) NOT NULL)",
		"CREATE TABLE items (id BIGINT PRIMARY KEY, note VARCHAR(255) NOT NULL, order_id BIGINT NOT NULL, "+
			"FOREIGN KEY (order_id) REFERENCES orders (id))")
	require.NoError(t, db.Close())
}

// newFleet creates the application's tables, but not idgen's, and starts the writers.
func newFleet(t *testing.T, l load, direct dbtest.Database, entrances ...server) *fleet {
	createShop(t, direct)
	return startFleet(t, l, direct, entrances...)
}

func startFleet(t *testing.T, l load, direct dbtest.Database, entrances ...server) *fleet {
	f := &fleet{t: t, load: l, direct: direct, faults: map[string]int{}}
	for _, s := range entrances {
		p, database := behindProxy(t, s.Database)
		f.routes = append(f.routes, route{p, database})
	}
	f.began = time.Now()
	f.grow(l.writers)
	return f
}

// spec describes the next writer, for a slot of live. Those beyond the fleet's first size serve a new tenant.
func (f *fleet) spec(slot int) writer.Spec {
	return writer.Spec{
		Database: f.routes[slot%len(f.routes)].database, Serial: int64(len(f.all) + 1), ORMs: true,
		Invoices: f.invoices, Drafts: f.invoices, SnowflakeBatch: f.snowflakeBatch,
		Batch: f.batch, Pause: f.pause, WaitTimeout: f.waitTimeout, Horizon: f.horizon, MaxStep: f.maxStep,
		Skew: time.Duration(slot%2) * f.skew, Unguarded: f.unguarded, Tenant: int64(1 + slot/f.writers),
	}
}

func (f *fleet) start(spec writer.Spec) *process {
	p := spawn(f.t, spec)
	p.proceed()
	f.all = append(f.all, p)
	return p
}

func (f *fleet) grow(writers int) {
	for range writers {
		f.live = append(f.live, f.start(f.spec(len(f.live))))
	}
}

func (f *fleet) killAll() {
	for _, p := range f.live {
		p.kill()
	}
}

// run injects faults, with a full recovery after each, and then stops the writers.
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
}

// awaitRecovery finds any hang: every goroutine of every writer has to succeed
// again, and every generator to reserve a segment and renew its lease.
func (f *fleet) awaitRecovery() { f.awaitProgress(ofTasksAndGenerators) }

// awaitWork waits only for the goroutines.
func (f *fleet) awaitWork() { f.awaitProgress(ofTasks) }

func (f *fleet) awaitProgress(counts progress) {
	f.t.Helper()
	now := time.Now()
	before := make([]writer.Report, len(f.live))
	for i, p := range f.live {
		before[i] = p.workingSince(now)
	}
	for i, p := range f.live {
		p.awaitProgress(before[i], counts)
	}
}

func (f *fleet) total(of func(writer.Report) int64) (sum int64) {
	for _, p := range f.all {
		sum += of(p.report())
	}
	return sum
}
