package storetests

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// watchedConnector dials a real server slowly, and notes the most connections that the pool ever had.
type watchedConnector struct {
	driver driver.Driver
	dsn    string
	delay  time.Duration
	pool   *sql.DB
	peak   atomic.Int64
	// counted are the dials with a countedKey that lasted half of delay.
	counted atomic.Int64
}

type countedKey struct{}

func (c *watchedConnector) Driver() driver.Driver { return c.driver }

func (c *watchedConnector) Connect(ctx context.Context) (driver.Conn, error) {
	open := int64(c.pool.Stats().OpenConnections)
	for peak := c.peak.Load(); open > peak && !c.peak.CompareAndSwap(peak, open); {
		peak = c.peak.Load()
	}
	if ctx.Value(countedKey{}) != nil {
		defer time.AfterFunc(c.delay/2, func() { c.counted.Add(1) }).Stop()
	}
	select {
	case <-time.After(c.delay):
		return c.driver.Open(c.dsn)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// watch makes a pool of one.
func watch(t *testing.T, d dbtest.Database, delay time.Duration) *watchedConnector {
	c := &watchedConnector{driver: d.Open(t).Driver(), dsn: d.DSN, delay: delay}
	c.pool = sql.OpenDB(c)
	c.pool.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = c.pool.Close() })
	return c
}

func hold(t *testing.T, db *sql.DB) *sql.Tx {
	t.Helper()
	tx, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = tx.Rollback() })
	return tx
}

func TestPoolFullOfTransactions(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		limit := 4
		if d.Memory {
			limit = 1
		}
		db.SetMaxOpenConns(limit)
		var gens [2]*core.Generator
		for i := range gens {
			gens[i] = newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{})
		}
		count := together(t, 200, func(i int) []int64 {
			tx, err := db.BeginTx(t.Context(), nil)
			if !assert.NoError(t, err) {
				return nil
			}
			ctx, gen := leafdao.WithTx(t.Context(), tx), gens[i%2]
			segment, err := gen.Segment("order", core.Step(5)).Next(ctx)
			assert.NoError(t, err)
			snowflake, err := gen.Snowflake().Next(ctx)
			assert.NoError(t, err)
			assert.NoError(t, tx.Commit())
			return []int64{segment, snowflake}
		})
		assert.Equal(t, 400, count)
		require.NoError(t, gens[0].Close())
		require.NoError(t, gens[1].Close())
		assert.Equal(t, limit, db.Stats().MaxOpenConnections)
	})
}

func TestOverflowIsCapped(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		c := watch(t, d, 5*time.Millisecond)
		hold(t, c.pool)
		var gens [4]*core.Generator
		for i := range gens {
			gens[i] = newGenerator(t, newStore(t, d, c.pool, leafdao.Config{}), core.Config{})
		}
		together(t, 40, func(i int) []int64 {
			_, err := gens[i%4].Segment("biz" + strconv.Itoa(i)).Next(t.Context())
			assert.NoError(t, err)
			return nil
		})
		assert.LessOrEqual(t, c.peak.Load(), int64(1+2))
		assert.Positive(t, gens[0].Stats().Store.PoolOverflows)
		assert.Equal(t, 1, c.pool.Stats().MaxOpenConnections)
	})
}

func TestSlowDialIsNotCutShort(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		c := watch(t, d, 200*time.Millisecond)
		strict := newGenerator(t, newStore(t, d, c.pool, leafdao.Config{StrictPool: true}), core.Config{})
		must(t)(strict.Segment("order").Next(t.Context()))

		hold(t, c.pool)
		gen := newGenerator(t, newStore(t, d, c.pool, leafdao.Config{}), core.Config{})
		must(t)(gen.Segment("order").Next(t.Context()))
		assert.EqualValues(t, 1, gen.Stats().Store.PoolOverflows)
		assert.EqualValues(t, 2, c.peak.Load())
	})
}

func TestStrictPool(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		c := watch(t, d, 0)
		tx := hold(t, c.pool)
		gen := newGenerator(t, newStore(t, d, c.pool, leafdao.Config{StrictPool: true}), core.Config{})
		_, err := gen.Segment("order").Next(t.Context())
		assert.ErrorIs(t, err, core.ErrPoolFull)
		require.NoError(t, tx.Rollback())
		must(t)(gen.Segment("order").Next(t.Context()))
		assert.EqualValues(t, 1, c.peak.Load())
	})
}

func TestReservationOutlivesRollback(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		tx := hold(t, db)
		id := must(t)(gen.Segment("order").Next(leafdao.WithTx(t.Context(), tx)))
		require.NoError(t, tx.Rollback())
		other, _ := open(t, d)
		assert.Greater(t, must(t)(other.Segment("order").Next(t.Context())), id)
	})
}

func TestLockedRowTimesOut(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		first, db := open(t, d)
		must(t)(first.Segment("order").Next(t.Context()))
		tx := hold(t, db)
		_, err := tx.Exec("UPDATE id_segment SET step = 7 WHERE business_type = 'order'")
		require.NoError(t, err)

		gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{WaitTimeout: 200 * time.Millisecond})
		_, err = gen.Segment("order").Next(t.Context())
		assert.ErrorIs(t, err, core.ErrTimeout)
		require.NoError(t, tx.Rollback())
	})
}

// Others who join the queue must not make a request that is dialling look queued.
func TestABusyQueueMultipliesNoDial(t *testing.T) {
	t.Parallel()
	for dial, most := range map[time.Duration]int64{300 * time.Millisecond: 1, 4500 * time.Millisecond: 2} {
		t.Run(dial.String(), func(t *testing.T) {
			t.Parallel()
			d := dbtest.MariaDB.Create(t)
			c := watch(t, d, dial)
			hold(t, c.pool)
			ctx, cancel := context.WithCancel(t.Context())
			var queueing sync.WaitGroup
			defer queueing.Wait()
			defer cancel()
			for range 4 {
				queueing.Go(func() {
					for ctx.Err() == nil {
						brief, stop := context.WithTimeout(ctx, 200*time.Microsecond)
						_ = c.pool.PingContext(brief)
						stop()
					}
				})
			}
			require.NoError(t, newStore(t, d, c.pool, leafdao.Config{}).Ping(context.WithValue(t.Context(), countedKey{}, true)))
			assert.LessOrEqual(t, c.counted.Load(), most)
		})
	}
}
