package storetests

import (
	"context"
	"database/sql"
	"flag"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// noTimeouts keeps the speed of the machine out of a test.
var noTimeouts = core.Config{WaitTimeout: 10 * time.Minute}

// peakWatcher notes the most connections that were open when a reservation ended.
type peakWatcher struct {
	core.Store
	db   *sql.DB
	mu   sync.Mutex
	peak int
}

func (w *peakWatcher) ReserveSegment(ctx context.Context, req core.SegmentRequest) (core.SegmentResult, error) {
	res, err := w.Store.ReserveSegment(ctx, req)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.peak = max(w.peak, w.db.Stats().OpenConnections)
	return res, err
}

var coldBizzes = flag.Int("bizzes", 500, "how many new bizzes TestManyColdBizzesAtOnce uses")

// drawFromNewBizzes has n callers draw at once, each from a new biz, and returns how many got its first id.
func drawFromNewBizzes(ctx context.Context, gen *core.Generator, n int) int64 {
	var served atomic.Int64
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			if id, err := gen.Segment("biz" + strconv.Itoa(i)).Next(ctx); err == nil && id == 1 {
				served.Add(1)
			}
		})
	}
	wg.Wait()
	return served.Load()
}

func TestManyColdBizzesAtOnce(t *testing.T) {
	for name, poolLimit := range map[string]int{"a pool of ten": 10, "no pool limit": 0} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
				db := d.Open(t)
				db.SetMaxIdleConns(10)
				db.SetMaxOpenConns(poolLimit)
				store := &peakWatcher{Store: newStore(t, d, db, leafdao.Config{}), db: db}
				assert.EqualValues(t, *coldBizzes, drawFromNewBizzes(t.Context(), newGenerator(t, store, noTimeouts), *coldBizzes))
				assert.LessOrEqual(t, store.peak, 10)
			})
		})
	}
}

// BenchmarkColdBizzes reports how many of 10,000 new bizzes are served within the
// default WaitTimeout, on a pool of ten.
func BenchmarkColdBizzes(b *testing.B) {
	for _, engine := range dbtest.Servers() {
		b.Run(engine.Name, func(b *testing.B) {
			var served int64
			for b.Loop() {
				db := engine.Create(b).Open(b)
				db.SetMaxIdleConns(10)
				db.SetMaxOpenConns(10)
				store, err := leafdao.New(db, leafdao.Config{Dialect: engine.Dialect})
				require.NoError(b, err)
				gen, err := core.New(store, core.Config{})
				require.NoError(b, err)
				served += drawFromNewBizzes(b.Context(), gen, 10_000)
				require.NoError(b, gen.Close())
			}
			b.ReportMetric(float64(served)/float64(b.N), "served")
		})
	}
}

func TestLockedCountersStarveNobody(t *testing.T) {
	const locked = 10 // more than the reservations that run at once
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		name := func(i int) string { return "locked" + strconv.Itoa(i) }
		peer := newGenerator(t, gen.Store(), noTimeouts)
		for i := range locked {
			require.NoError(t, peer.Segment(name(i)).Warm(t.Context()))
		}
		locker, err := db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		defer func() { _ = locker.Rollback() }()
		for i := range locked {
			_, err := locker.Exec("UPDATE id_segment SET step = step + 1 WHERE business_type = '" + name(i) + "'")
			require.NoError(t, err)
		}

		// Each of these gives up at once, and leaves its reservation waiting for the lock.
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		for i := range locked {
			require.ErrorIs(t, gen.Segment(name(i)).Warm(ended), context.Canceled)
		}
		require.Eventually(t, func() bool { return db.Stats().InUse > 8 }, time.Minute, time.Millisecond)

		must(t)(gen.Snowflake().Next(t.Context()))
		// This name sorts last, because MariaDB also locks the gap before each locked key.
		assert.EqualValues(t, 1, must(t)(gen.Segment("unlocked").Next(t.Context())))
		require.NoError(t, locker.Rollback())
		assert.Greater(t, must(t)(gen.Segment(name(0)).Next(t.Context())), int64(1000))
	})
}

func TestRefusedBizLeavesHealthAlone(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		creator, db := open(t, d)
		must(t)(creator.Segment("order").Next(t.Context()))
		gen := newGenerator(t, newStore(t, d, db, leafdao.Config{SkipCreate: true}), core.Config{})
		_, err := gen.Segment("typo").Next(t.Context())
		require.ErrorIs(t, err, core.ErrRefused)
		assert.NoError(t, gen.Health(t.Context()))
		must(t)(gen.Segment("order").Next(t.Context()))
		assert.NoError(t, gen.Health(t.Context()))
	})
}

// mutingDialer opens connections that can be made to lose all that is sent on them.
type mutingDialer struct {
	mu    sync.Mutex
	conns []*mutableConn
	// muteNext makes the next connection silent from its start.
	muteNext atomic.Bool
}

type mutableConn struct {
	net.Conn
	muted atomic.Bool
}

func (c *mutableConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (d *mutingDialer) Dial(network, address string) (net.Conn, error) {
	return d.DialTimeout(network, address, 0)
}

func (d *mutingDialer) DialTimeout(network, address string, timeout time.Duration) (net.Conn, error) {
	conn, err := net.DialTimeout(network, address, timeout)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	mutable := &mutableConn{Conn: conn}
	mutable.muted.Store(d.muteNext.Swap(false))
	d.conns = append(d.conns, mutable)
	return mutable, nil
}

func (d *mutingDialer) eachOpened(visit func(*mutableConn)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.conns {
		visit(conn)
	}
}

// lib/pq keeps reading from a silent connection after the context has ended.
func TestSilentConnectionLeavesNoFetchStuck(t *testing.T) {
	for name, goSilent := range map[string]func(*testing.T, core.Store, *mutingDialer){
		"while it connects": func(_ *testing.T, _ core.Store, dialer *mutingDialer) { dialer.muteNext.Store(true) },
		"in the pool": func(t *testing.T, store core.Store, dialer *mutingDialer) {
			_, err := store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
			require.NoError(t, err)
			dialer.eachOpened(func(c *mutableConn) { c.muted.Store(true) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d, dialer := dbtest.PostgresPQ.Create(t), &mutingDialer{}
			connector, err := pq.NewConnector(d.DSN)
			require.NoError(t, err)
			connector.Dialer(dialer)
			db := sql.OpenDB(connector)
			t.Cleanup(func() { _ = db.Close() })
			gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{WaitTimeout: time.Second})

			goSilent(t, gen.Store(), dialer)
			defer dialer.eachOpened(func(c *mutableConn) { _ = c.Close() })
			require.Eventually(t, func() bool { return gen.Segment("order").Warm(t.Context()) == nil }, 30*time.Second,
				time.Millisecond)
			assert.Positive(t, gen.Stats().Segments[0].Failures)
		})
	}
}
