package faults

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

func needClusters(t *testing.T) {
	t.Helper()
	if !*clusters {
		t.Skip("pass -clusters to run this; it needs galera-4, rsync, lsof and pgbouncer")
	}
}

func clusterLoad() load {
	l := load{writers: 6, batch: 2000, pause: 250 * time.Millisecond, maxStep: 2000, cycles: 2, ids: 5_000_000}
	return l.contested()
}

func startNodes(t *testing.T, e dbtest.Engine, cluster string) (nodes []server) {
	owner := newServers(t)
	for i := range 3 {
		nodes = append(nodes, owner.start(e, fmt.Sprint(cluster, i+1)))
	}
	return nodes
}

// nodeCrash kills each node in turn. Its writers use the next until it is back.
func (f *fleet) nodeCrash(nodes []server) fault {
	victim := 0
	return fault{"kill -9 of a node, whose writers fail over", func() {
		victim = (victim + 1) % len(nodes)
		node, route := nodes[victim], f.routes[victim]
		node.crash()
		route.Retarget(addressOf(f.t, nodes[(victim+1)%len(nodes)].Database))
		f.awaitRecovery()
		node.restart()
		route.Retarget(addressOf(f.t, node.Database))
		route.CutAll()
	}}
}

// Row locks do not reach across nodes, so rival reservations meet only when they commit.
func TestGalera(t *testing.T) {
	needClusters(t)
	nodes := startNodes(t, dbtest.MariaDB, "galera")
	f := newFleet(t, clusterLoad(), withSetting(t, nodes[0].Database, "wsrep_sync_wait", "1"), nodes...)
	f.run(f.everyFault(f.nodeCrash(nodes))...)
	f.audit()
	assert.Positive(t, f.rejected(), "conflicts at commit")
}

// withSetting returns a MySQL or MariaDB database whose sessions have a variable set.
func withSetting(t *testing.T, d dbtest.Database, variable, value string) dbtest.Database {
	return editDSN(t, d, func(cfg *mysql.Config) { cfg.Params = map[string]string{variable: value} }, nil)
}

// If a table is created on one member while another writes to it, both leave the group.
func TestGroupReplication(t *testing.T) {
	needClusters(t)
	nodes := startNodes(t, dbtest.MySQL, "group")
	// Through this, a statement waits for the other members, and they for it.
	direct := withSetting(t, nodes[0].Database, "group_replication_consistency", "'BEFORE_AND_AFTER'")

	for range 5 {
		empty, _, err := direct.Scratch(direct.DSN)
		require.NoError(t, err)
		startEightGenerators(t, withSetting(t, empty, "group_replication_consistency", "'EVENTUAL'"), nodes)
	}
	for _, node := range nodes {
		online := "SELECT COUNT(*) FROM performance_schema.replication_group_members WHERE member_state = 'ONLINE'"
		require.Equal(t, len(nodes), dbtest.Value[int](t, node.Open(t), online), "members that %s sees", node.name)
	}

	createTables(t, direct, schema.Segment, schema.Worker)
	f := newFleet(t, clusterLoad(), direct, nodes...)
	f.run(f.everyFault(f.nodeCrash(nodes))...)
	f.audit()
	assert.Positive(t, f.rejected(), "conflicts at commit")
}

// startEightGenerators starts them at once on a database with no tables. Each must be told how to make them.
func startEightGenerators(t *testing.T, empty dbtest.Database, nodes []server) {
	var drawing sync.WaitGroup
	for i := range 8 {
		gen := newGenerator(t, at(t, empty, nodes[i%len(nodes)]), core.Config{})
		for _, next := range []func(context.Context) (int64, error){gen.Segment("order").Next, gen.Snowflake().Next} {
			drawing.Go(func() {
				_, err := next(t.Context())
				assert.ErrorIs(t, err, core.ErrRefused)
				assert.ErrorContains(t, err, "idgen ddl")
			})
		}
	}
	drawing.Wait()
}

func TestPgBouncer(t *testing.T) {
	needClusters(t)
	owner := newServers(t)
	postgres, bouncer := owner.start(dbtest.Postgres, "postgres"), owner.start(dbtest.Postgres, "pgbouncer")
	f := newFleet(t, clusterLoad(), postgres.Database, bouncer)
	f.run(f.everyFault(f.crashOf(&postgres), f.crashOf(&bouncer))...)
	f.audit()
}
