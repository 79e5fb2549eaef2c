package faults

import (
	"database/sql"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

// pair is a primary and its asynchronous replica.
type pair struct {
	t                *testing.T
	primary, replica server
	beats            int
}

func newPair(t *testing.T, e dbtest.Engine) *pair {
	t.Helper()
	owner := newServers(t)
	p := &pair{t: t, primary: owner.start(e, e.Name+"1")}
	p.on(p.primary, func(db *sql.DB) { dbtest.Exec(t, db, "CREATE TABLE heartbeats (n INT PRIMARY KEY)") })
	p.replicateTo(e.Name + "2")
	return p
}

func (p *pair) on(s server, use func(*sql.DB)) {
	db := s.Open(p.t)
	use(db)
	require.NoError(p.t, db.Close())
}

// replicateTo makes a new replica. For that, a MySQL or MariaDB primary is killed and started again.
func (p *pair) replicateTo(name string) {
	p.t.Helper()
	p.primary.owner.run("replicate", p.primary.name, name)
	p.replica = p.primary.owner.start(p.primary.Engine, name)
}

// catchUp waits until the replica has all that the primary has now.
func (p *pair) catchUp() {
	p.t.Helper()
	p.beats++
	p.on(p.primary, func(db *sql.DB) { dbtest.Exec(p.t, db, fmt.Sprintf("INSERT INTO heartbeats VALUES (%d)", p.beats)) })
	p.on(p.replica, func(db *sql.DB) {
		await(p.t, "the replica to catch up", func() bool {
			return dbtest.Value[int](p.t, db, "SELECT COUNT(*) FROM heartbeats") == p.beats
		})
	})
}

// stopReplication begins the time whose writes a failover will lose.
func (p *pair) stopReplication() {
	p.t.Helper()
	p.catchUp()
	p.on(p.replica, func(db *sql.DB) {
		if p.replica.Dialect == schema.MySQL {
			dbtest.Exec(p.t, db, "STOP REPLICA")
			return
		}
		dbtest.Exec(p.t, db, "ALTER SYSTEM SET primary_conninfo = ''", "SELECT pg_reload_conf()")
		await(p.t, "replication to stop", func() bool {
			return dbtest.Value[int](p.t, db, "SELECT COUNT(*) FROM pg_stat_wal_receiver") == 0
		})
	})
}

// promote swaps the two servers' roles. The old primary must be down.
func (p *pair) promote() {
	p.t.Helper()
	p.on(p.replica, func(db *sql.DB) {
		if p.replica.Dialect == schema.MySQL {
			dbtest.Exec(p.t, db, "RESET REPLICA ALL", "SET GLOBAL read_only = OFF")
			return
		}
		require.True(p.t, dbtest.Value[bool](p.t, db, "SELECT pg_promote()"))
	})
	p.primary, p.replica = p.replica, p.primary
}

// lossyFailover loses a reservation and a renewal of every generator, and all that a new writer leased.
func (f *fleet) lossyFailover(p *pair) fault {
	return fault{"a lossy failover", func() {
		p.stopReplication()
		f.replace(0)
		f.awaitRecovery()
		f.outage(p.primary.crash, f.live, func() {
			p.promote()
			f.moveTo(p.primary)
		})
		f.replace(1)
		f.awaitRecovery()
		p.replicateTo(p.replica.name)
	}}
}

// moveTo sends the writers to a new primary.
func (f *fleet) moveTo(primary server) {
	f.failovers++
	f.direct = at(f.t, f.direct, primary)
	for _, r := range f.routes {
		r.Retarget(addressOf(f.t, primary.Database))
	}
}
