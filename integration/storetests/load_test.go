package storetests

import (
	"context"
	"database/sql"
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

func TestManyColdBizzesAtOnce(t *testing.T) {
	for name, c := range map[string]struct{ bizzes, poolLimit int }{"a pool of ten": {500, 10}, "no pool limit": {500, 0}} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
				db := d.Open(t)
				db.SetMaxIdleConns(10)
				db.SetMaxOpenConns(c.poolLimit)
				store := &peakWatcher{Store: newStore(t, d, db, leafdao.Config{}), db: db}
				gen := newGenerator(t, store, noTimeouts)
				var served atomic.Int64
				var wg sync.WaitGroup
				for i := range c.bizzes {
					wg.Go(func() {
						if id, err := gen.Segment("biz" + strconv.Itoa(i)).Next(t.Context()); err == nil && id == 1 {
							served.Add(1)
						}
					})
				}
				wg.Wait()
				assert.EqualValues(t, c.bizzes, served.Load())
				assert.LessOrEqual(t, store.peak, 10)
			})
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
	d.conns = append(d.conns, &mutableConn{Conn: conn})
	return d.conns[len(d.conns)-1], nil
}

func (d *mutingDialer) eachOpened(visit func(*mutableConn)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, conn := range d.conns {
		visit(conn)
	}
}

// lib/pq cancels a statement over a second connection, and keeps reading the first.
func TestSilentConnectionLeavesNoFetchStuck(t *testing.T) {
	t.Parallel()
	d, dialer := dbtest.PostgresPQ.Create(t), &mutingDialer{}
	connector, err := pq.NewConnector(d.DSN)
	require.NoError(t, err)
	connector.Dialer(dialer)
	db := sql.OpenDB(connector)
	t.Cleanup(func() { _ = db.Close() })
	store := newStore(t, d, db, leafdao.Config{})
	_, err = store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "order"})
	require.NoError(t, err)

	gen := newGenerator(t, store, core.Config{WaitTimeout: time.Second})
	dialer.eachOpened(func(c *mutableConn) { c.muted.Store(true) })
	defer dialer.eachOpened(func(c *mutableConn) { _ = c.Close() })
	require.Eventually(t, func() bool { return gen.Segment("order").Warm(t.Context()) == nil }, time.Minute, time.Millisecond)
	assert.Positive(t, gen.Stats().Segments[0].Failures)
}
