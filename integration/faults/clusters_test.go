package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/integration/dbtest"
)

func needClusters(t *testing.T) {
	t.Helper()
	if !*clusters {
		t.Skip("pass -clusters to run this; it needs galera-4, rsync, lsof and pgbouncer")
	}
}

func clusterLoad() load {
	return load{writers: 6, batch: 1000, pause: 20 * time.Millisecond, maxStep: 5000, cycles: 3, ids: 5_000_000}
}

// Row locks do not reach across nodes, so rival reservations meet only at COMMIT.
func TestGalera(t *testing.T) {
	needClusters(t)
	owner := newServers(t)
	var nodes []server
	for i := range 3 {
		nodes = append(nodes, owner.start(dbtest.MariaDB, fmt.Sprint("galera", i+1)))
	}
	f := newFleet(t, clusterLoad(), nodes[0].Database, nodes...)

	victim := 0
	f.run(f.everyFault(fault{"kill -9 of a node, whose writers fail over", func() {
		victim = (victim + 1) % len(nodes)
		node, route := nodes[victim], f.routes[victim]
		node.crash()
		route.Retarget(addressOf(t, nodes[(victim+1)%len(nodes)].Database))
		f.awaitRecovery()
		node.restart()
		route.Retarget(addressOf(t, node.Database))
		route.CutAll()
	}})...)
	assert.Positive(t, f.rejected(), "conflicts at commit")
}

func TestPgBouncer(t *testing.T) {
	needClusters(t)
	owner := newServers(t)
	postgres, bouncer := owner.start(dbtest.Postgres, "postgres"), owner.start(dbtest.Postgres, "pgbouncer")
	f := newFleet(t, clusterLoad(), postgres.Database, bouncer)
	f.run(f.everyFault(f.crashOf(postgres), f.crashOf(bouncer))...)
}
