package faults

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// When the wait for a synchronous standby is cancelled, PostgreSQL reports success with a
// mere warning. lib/pq cancels in that way at a deadline, and hands on the success.
func TestASynchronousStandbyIsAway(t *testing.T) {
	t.Parallel()
	needServer(t, dbtest.Postgres)
	t.Run("the UPDATE waits", func(t *testing.T) {
		checkNoRangeWithoutStandby(t, newPair(t, dbtest.Postgres))
	})
	t.Run("a COMMIT waits", func(t *testing.T) {
		p := newPair(t, dbtest.Postgres)
		// By this table the store recognises Citus, where it writes in a transaction.
		dbtest.Exec(t, p.primary.Open(t), "CREATE TABLE pg_dist_local_group AS SELECT 0 AS groupid")
		checkNoRangeWithoutStandby(t, p)
	})
}

func checkNoRangeWithoutStandby(t *testing.T, p *pair) {
	open := func(e dbtest.Engine) *leafdao.Store {
		// The guard is off, since its gap would hide a range that is issued twice.
		pool := dbtest.Database{Engine: e, DSN: p.primary.DSN}.Open(t)
		store, err := leafdao.New(pool, leafdao.Config{Dialect: schema.Postgres, SkipFailoverGuard: true})
		require.NoError(t, err)
		return store
	}
	reserve := func(store *leafdao.Store, biz string, limit time.Duration) (core.SegmentResult, error) {
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		defer cancel()
		return store.ReserveSegment(ctx, core.SegmentRequest{Biz: biz})
	}
	admin := p.primary.Open(t)
	dbtest.Exec(t, admin, "ALTER SYSTEM SET synchronous_standby_names = '*'", "SELECT pg_reload_conf()")
	await(t, "a synchronous standby", func() bool {
		return dbtest.Value[int](t, admin, "SELECT COUNT(*) FROM pg_stat_replication WHERE sync_state = 'sync'") == 1
	})
	engines := append(dbtest.OtherDrivers(), dbtest.Postgres)
	stores, granted := map[string]*leafdao.Store{}, map[string]int64{}
	for _, e := range engines {
		stores[e.Name] = open(e)
		res, err := reserve(stores[e.Name], e.Name, hangLimit)
		require.NoError(t, err)
		granted[e.Name] = res.Last
	}

	p.replica.crash()
	for biz, store := range stores {
		// Once the primary shows a higher counter, a wait for the standby has been cancelled.
		cancelled := func() bool {
			res, err := reserve(store, biz, 500*time.Millisecond)
			require.Error(t, err, "%s was granted %+v", biz, res)
			return dbtest.Value[int64](t, admin, "SELECT max_id FROM id_segment WHERE business_type = '"+biz+"'") > granted[biz]
		}
		await(t, "a commit that the standby lacks, through "+biz, cancelled)
	}

	p.primary.crash()
	p.replica.restart()
	p.promote()
	for _, e := range engines {
		res, err := reserve(open(e), e.Name, hangLimit)
		require.NoError(t, err)
		assert.Equal(t, granted[e.Name]+1, res.First, e.Name)
	}
}
