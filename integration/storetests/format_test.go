package storetests

import (
	"database/sql"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// The stored copy was written at this time by two generators. The one on worker
// id 0 was never closed, and the one on worker id 1 was.
var storedAt = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func loadFormat1(t *testing.T, d dbtest.Database) *sql.DB { return loadFormat(t, d, 1) }

func loadFormat(t *testing.T, d dbtest.Database, format int) *sql.DB {
	t.Helper()
	script, err := os.ReadFile(fmt.Sprintf("testdata/format%d/%s.sql", format, d.Dialect))
	require.NoError(t, err)
	db := d.Open(t)
	dbtest.Exec(t, db, strings.Split(strings.TrimRight(string(script), ";\r\n"), ";")...)
	return db
}

func TestFormat1Counters(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		db := loadFormat1(t, d)
		for format, counters := range map[leafdao.Format][]leafdao.Counter{
			leafdao.IDSegment: {{Biz: "order", Highest: 1000, Step: 1000}, {Biz: "订单", Highest: 5_000_000_050, Step: 50}},
			leafdao.LeafAlloc: {{Biz: "order", Highest: 1000, Step: 1000}},
		} {
			store := newStore(t, d, db, leafdao.Config{Format: format})
			status, err := store.Status(t.Context())
			require.NoError(t, err)
			require.Equal(t, counters, status.Counters)

			gen := newGenerator(t, store, core.Config{})
			for _, c := range append(counters, leafdao.Counter{Biz: "new"}) {
				assert.Equal(t, c.Highest+1, must(t)(gen.Segment(c.Biz).Next(t.Context())), c.Biz)
			}
		}
	})
}

func TestFormat1Leases(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		store := newStore(t, d, loadFormat1(t, d), leafdao.Config{})
		for _, c := range []struct {
			after    time.Duration
			workerID int64
		}{
			{time.Millisecond, 1},               // given back
			{59 * time.Second, 2},               // 0 is still leased, and 1 is leased again
			{time.Minute + time.Millisecond, 0}, // lapsed
		} {
			now := storedAt.Add(c.after)
			gen := newGenerator(t, store, core.Config{Now: func() time.Time { return now }})
			parts, err := core.DefaultLayout().Decode(must(t)(gen.Snowflake().Next(t.Context())))
			require.NoError(t, err)
			assert.Equal(t, c.workerID, parts.WorkerID, c.after)
			assert.Equal(t, now, parts.Time)
		}
		_, err := newGenerator(t, store, core.Config{Layout: core.TwitterLayout()}).Snowflake().Next(t.Context())
		assert.ErrorIs(t, err, core.ErrLayoutMismatch)
	})
}

// A database records its layout as this text, and ids keep their meaning only while it stays.
func TestFormat1Layouts(t *testing.T) {
	for text, layout := range map[string]core.Layout{
		"bits=41/10/12,datacenter=5,tick=1ms,epoch=2020-01-01T00:00:00Z":     core.DefaultLayout(),
		"bits=41/10/12,datacenter=5,tick=1ms,epoch=2010-11-04T01:42:54.657Z": core.TwitterLayout(),
		"bits=28/22/13,datacenter=0,tick=1000ms,epoch=2016-05-19T16:00:00Z":  core.BaiduLayout(),
		"bits=38/7/8,datacenter=0,tick=10ms,epoch=2020-01-01T00:00:00Z":      core.JavaScriptLayout(),
	} {
		assert.Equal(t, text, layout.String())
	}
	const forward, reverse = 794354201395204565, 8429017835455389226
	parts, err := core.DefaultLayout().Decode(forward)
	require.NoError(t, err)
	assert.Equal(t, core.Parts{Time: storedAt, WorkerID: 1, Worker: 1, Sequence: 469}, parts)
	assert.EqualValues(t, int64(reverse), core.DefaultLayout().Reverse(forward))
}
