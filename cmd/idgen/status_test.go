package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestStatusShowsWhatAnApplicationHolds(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		layout := core.JavaScriptLayout()
		gen := application(t, d, leafdao.Config{Format: leafdao.LeafAlloc, SegmentTable: "counters", WorkerTable: "leases"},
			core.Config{Layout: layout, Horizon: time.Hour, Workers: core.WorkerRange(5, 6)})
		_, err := gen.Segment("订单", core.Step(500)).Next(t.Context())
		require.NoError(t, err)
		id, err := gen.Snowflake().Next(t.Context())
		require.NoError(t, err)
		parts, err := layout.Decode(id)
		require.NoError(t, err)

		args := []string{"status", "--format", "leaf", "--segment-table", "counters", "--worker-table", "leases"}
		text := s.ok(t, append(args, "--json")...)
		require.Contains(t, text, `"counters":[{"biz":"订单","highest":"500","step":500}]`)
		r := fromJSON[report](t, text)
		require.Equal(t, layout.String(), r.Layout)
		require.Len(t, r.Leases, 1)
		require.EqualValues(t, 5, r.Leases[0].WorkerID)
		require.Equal(t, "held", r.Leases[0].State)
		require.Contains(t, r.Leases[0].Holder, fmt.Sprintf("/%d/", os.Getpid()))
		until, err := time.Parse(time.RFC3339, r.Leases[0].Until)
		require.NoError(t, err)
		require.WithinDuration(t, parts.Time.Add(time.Hour), until, time.Minute)

		require.NoError(t, gen.Close())
		require.Regexp(t, `\n5 +released `, s.ok(t, args...))
	})
}

func TestStatusChangesNothing(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		db := d.Open(t)
		dbtest.Exec(t, db, "CREATE TABLE orders (id BIGINT)")
		require.Equal(t, "No counters in id_segment.\n\nNo leases in id_worker.\n", s.ok(t, "status"))
		require.JSONEq(t, `{"segment_table":"id_segment","counters":[],"worker_table":"id_worker","leases":[]}`,
			s.ok(t, "status", "--json"))
		require.Equal(t, []string{"orders"}, tableNames(t, d))

		s.ok(t, "next")
		s.ok(t, "next", "--new", "--biz", "order")
		const versions = "SELECT version FROM id_worker UNION ALL SELECT version FROM id_segment"
		before := dbtest.Column[int64](t, db, versions)
		s.ok(t, "status")
		require.ElementsMatch(t, before, dbtest.Column[int64](t, db, versions))
	})
}

func TestStatusLeavesSQLiteFilesAlone(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ids.db")
	forms := []string{path, "file:" + path + "?mode=rwc", path + "?_pragma=journal_mode(WAL)&_pragma=user_version(7)"}
	for _, form := range forms {
		shell{dsn: form}.fails(t, "does not exist", "status")
		require.NoFileExists(t, path)
	}
	shell{dsn: path}.ok(t, "next")
	before, err := os.ReadFile(path)
	require.NoError(t, err)
	for _, form := range forms {
		shell{dsn: form}.ok(t, "status")
		after, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, before, after, form)
	}
}

func TestStatusTable(t *testing.T) {
	layout := core.JavaScriptLayout()
	r, err := newReport(tables{Config: leafdao.Config{SegmentTable: "id_segment", WorkerTable: "id_worker"}},
		leafdao.Status{
			Counters: []leafdao.Counter{{Biz: "order", Highest: 5000, Step: 1000}, {Biz: "a\t\x1b[2J", Highest: 7, Step: 1}},
			Workers: core.LeaseResult{Layout: layout.String(), Now: layout.Epoch.Add(time.Minute), Leases: []store.Lease{
				{WorkerID: 0, Holder: "web-1/7/A", Since: 100, Ceiling: 8999},
				{WorkerID: 1, Holder: "web-2/7/B", Ceiling: 5999},
				{WorkerID: 2, Ceiling: -1},
			}},
		})
	require.NoError(t, err)
	require.Equal(t, `Counters in id_segment
BIZ           HIGHEST  STEP
order         5000     1000
"a\t\x1b[2J"  7        1

Layout         bits=38/7/8,datacenter=0,tick=10ms,epoch=2020-01-01T00:00:00Z
Runs out       `+formatTime(layout.Expiry())+`
Database time  2020-01-01T00:01:00.000Z

Leases in id_worker
WORKER ID  STATE     FROM                      UNTIL                     LEFT  HOLDER
0          held      2020-01-01T00:00:01.000Z  2020-01-01T00:01:30.000Z  30s   web-1/7/A
1          expired   2020-01-01T00:00:00.000Z  2020-01-01T00:01:00.000Z  -     web-2/7/B
2          released  2020-01-01T00:00:00.000Z  2020-01-01T00:00:00.000Z  -     -
`, r.String())
}

func TestADamagedLayoutIsReportedAndNotGuessed(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		s.ok(t, "next")
		s.ok(t, "raise", "order", "5")
		dbtest.Exec(t, d.Open(t), "UPDATE id_worker SET layout = 'bits=1' WHERE worker_id = -1")
		s.fails(t, "is damaged", "next")
		r := s.run(t, "status")
		require.Equal(t, 1, r.status)
		require.Contains(t, r.stderr, "is damaged")
		require.Regexp(t, `(?s)order +5 .*\n0 +unknown +- +- `, r.stdout)
	})
}

func TestStatusSumsUpScopesUnlessTheyAreAskedFor(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, _ dbtest.Database) {
		for _, line := range []string{
			"order 5", "order 7 --per 1", "orders 9000000000000000000 --per 1", "orders 9000000000000000000 --per 2",
			"Inv 10 --gapless --period 2026 --per 1", "Inv 20 --gapless --period 2027 --per 1",
			"Inv 30 --gapless --period 2027 --per 2",
		} {
			s.ok(t, strings.Fields("raise "+line)...)
		}
		require.Equal(t, `Counters in id_segment
BIZ    HIGHEST  STEP
order  5        1000

Counters for each scope in id_segment (--biz lists them)
BIZ     COUNTERS  TOTAL
order   1         7
orders  2         18000000000000000000

Gapless counters for each scope in id_gapless (--biz lists them)
BIZ   COUNTERS  TOTAL
^inv  3         60

No leases in id_worker.
`, s.ok(t, "status"))
		require.Contains(t, s.ok(t, "status", "--json"), `"scoped_gapless":[{"biz":"^inv","counters":3,"total":"60"}]`)

		for flag, want := range map[string]int{
			"--all": 7, "--biz=order": 2, "--biz=Inv": 3, "--biz=^inv": 3, "--biz=^inv,2027": 2, "--biz=^inv,202": 0,
		} {
			r := fromJSON[report](t, s.ok(t, "status", "--json", flag))
			require.Equal(t, want, len(r.Counters)+len(r.Gapless), flag)
			require.Empty(t, append(r.Scoped, r.ScopedGapless...), flag)
		}
	})
}
