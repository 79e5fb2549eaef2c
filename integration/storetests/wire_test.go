package storetests

import (
	"context"
	"database/sql"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/relay"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// openWithoutPings keeps pgx from pinging a connection after a second's rest, as on a busy machine.
func openWithoutPings(t *testing.T, d dbtest.Database) *sql.DB {
	if d.Driver != "pgx" {
		return d.Open(t)
	}
	cfg, err := pgx.ParseConfig(d.DSN)
	require.NoError(t, err)
	db := stdlib.OpenDB(*cfg,
		stdlib.OptionShouldPing(func(context.Context, stdlib.ShouldPingParams) bool { return false }))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// muteIn swallows the n-th reply from now, and all that follows on its connection. It closes the channel then.
func muteIn(wire *relay.Relay, n int64) <-chan struct{} {
	muted := make(chan struct{})
	var trips atomic.Int64
	wire.Intercept(func([]byte) relay.Fate {
		if trips.Add(1) != n {
			return relay.Pass
		}
		close(muted)
		return relay.Mute
	})
	return muted
}

func TestRoundTrips(t *testing.T) {
	t.Parallel()
	type trips struct{ veryFirst, reservation, otherBiz, newBiz, lease, gapless int64 }
	most := map[string]trips{
		"mysql": {10, 4, 5, 6, 6, 4}, "mariadb": {10, 4, 5, 6, 6, 4},
		"postgres": {10, 2, 3, 6, 6, 1}, "postgres-pq": {10, 3, 5, 6, 6, 2},
	}
	dbtest.Each(t, append(dbtest.Servers(), dbtest.PostgresPQ), func(t *testing.T, d dbtest.Database) {
		earlier, _ := open(t, d)
		must(t)(earlier.Snowflake().Next(t.Context()))
		reserve(t, earlier.Store(), "order")
		reserve(t, earlier.Store(), "other")

		wire, through := relay.Before(t, d, 0)
		count := func(call func()) int64 { return wire.Count(call).Trips }
		db := openWithoutPings(t, through)
		handshake := count(func() {
			conn, err := openWithoutPings(t, through).Conn(t.Context())
			require.NoError(t, err)
			require.NoError(t, conn.Close())
		})
		store := newStore(t, d, db, leafdao.Config{})
		var got trips
		got.veryFirst = count(func() { reserve(t, store, "order") }) - handshake
		got.reservation = count(func() { reserve(t, store, "order") })
		got.otherBiz = count(func() { reserve(t, store, "other") })
		reserve(t, store, "first new")
		got.newBiz = count(func() { reserve(t, store, "new") })
		got.lease = count(func() { must(t)(newGenerator(t, store, core.Config{}).Snowflake().Next(t.Context())) })

		tx := hold(t, db)
		draw := core.GaplessRequest{Counter: "invoice,,7", Count: 1}
		draw.Initial = func(context.Context) (c leafdao.GaplessCounter, _ error) { return c, nil }
		for range 2 {
			got.gapless = count(func() { must(t)(store.AdvanceGapless(leafdao.WithTx(t.Context(), tx), draw)) })
		}

		t.Logf("%+v", got)
		want := most[d.Name]
		assert.Positive(t, got.reservation)
		assert.LessOrEqual(t, got.veryFirst, want.veryFirst)
		assert.LessOrEqual(t, got.reservation, want.reservation)
		assert.LessOrEqual(t, got.otherBiz, want.otherBiz)
		assert.LessOrEqual(t, got.newBiz, want.newBiz)
		assert.LessOrEqual(t, got.lease, want.lease)
		assert.LessOrEqual(t, got.gapless, want.gapless)
	})
}

// To the server, a process that has frozen looks like one that hears no reply.
func TestAFrozenProcessBlocksNobody(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, append(dbtest.Servers(), dbtest.PostgresPQ), func(t *testing.T, d dbtest.Database) {
		peer := newStore(t, d, d.Open(t), leafdao.Config{})
		use := func(ctx context.Context, store core.Store, biz string) error {
			for _, biz := range []string{"order", biz} {
				if _, err := store.ReserveSegment(ctx, core.SegmentRequest{Biz: biz}); err != nil {
					return err
				}
			}
			read, err := store.ReadLeases(ctx, core.LeaseRequest{Layout: "a"})
			if err != nil {
				return err
			}
			req := core.SwapRequest{Lease: corestore.Lease{Holder: "h", Version: 1}, Create: len(read.Leases) == 0}
			if !req.Create {
				req.Lease.Version += read.Leases[0].Version
			}
			_, err = store.SwapLease(ctx, req)
			return err
		}
		require.NoError(t, use(t.Context(), peer, "new"))

		wire, through := relay.Before(t, d, 0)
		frozen, thaw := context.WithCancel(t.Context())
		var sleepers sync.WaitGroup
		defer sleepers.Wait()
		defer thaw()
		for trip := int64(1); ; trip++ {
			store, biz := newStore(t, d, openWithoutPings(t, through), leafdao.Config{}), "new"+strconv.FormatInt(trip, 10)
			reserve(t, store, "order")
			muted := muteIn(wire, trip)
			finished := make(chan error, 1)
			sleepers.Go(func() { finished <- use(frozen, store, biz) })
			select {
			case err := <-finished:
				require.NoError(t, err)
				require.Greater(t, trip, int64(8))
				return
			case <-muted:
			}
			bounded, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			err := use(bounded, peer, biz)
			cancel()
			require.NoError(t, err, "with a process frozen at round trip %d", trip)
		}
	})
}

func TestASilentConnectionEndsWithItsContext(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, append(dbtest.Servers(), dbtest.PostgresPQ), func(t *testing.T, d dbtest.Database) {
		wire, through := relay.Before(t, d, 0)
		db := openWithoutPings(t, through)
		db.SetMaxOpenConns(1)
		store := newStore(t, d, db, leafdao.Config{})
		reserve(t, store, "order")
		for range 3 { // more than may be over the pool's limit
			ctx, cancel := context.WithCancel(t.Context())
			muted := muteIn(wire, 1)
			go func() {
				<-muted
				cancel()
			}()
			_, err := store.ReserveSegment(ctx, core.SegmentRequest{Biz: "order"})
			require.Error(t, err)
			assert.Zero(t, db.Stats().InUse)
			reserve(t, store, "order")
		}

		if d.Dialect == schema.Postgres { // where the client speaks first
			db.SetMaxIdleConns(0)
			muteIn(wire, 1)
			ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
			defer cancel()
			assert.ErrorIs(t, store.Ping(ctx), core.ErrUnavailable, "a dial that gets no answer")
		}
	})
}
