package main

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func parseIDs(t *testing.T, text string) []int64 {
	t.Helper()
	var ids []int64
	for line := range strings.Lines(text) {
		id, err := core.ParseID(line)
		require.NoError(t, err)
		ids = append(ids, int64(id))
	}
	return ids
}

func TestNextSharesACounterWithAnApplication(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		s.fails(t, "the counter is new", "next", "--biz", "order")
		require.Empty(t, tableNames(t, d))
		require.Equal(t, "1\n2\n3\n", s.ok(t, "next", "--new", "--biz", "order", "-n", "3"))
		id, err := application(t, d, leafdao.Config{}, core.Config{}).Segment("order").Next(t.Context())
		require.NoError(t, err)
		require.EqualValues(t, 4, id)
		require.Equal(t, "{\"id\":\"1004\"}\n{\"id\":\"1005\"}\n", s.ok(t, "next", "--biz", "order", "-n", "2", "--json"))
		s.fails(t, "holds 64", "next", "--new", "--biz", strings.Repeat("x", 65))
	})
}

func TestNextPrintsACountersLastIDsAndFails(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, _ dbtest.Database) {
		s.ok(t, "raise", "order", "9223372036854775805")
		r := s.run(t, "next", "--biz", "order", "-n", "3")
		require.Equal(t, result{"9223372036854775806\n", "idgen: biz \"order\": out of ids after 1 of 3\n", 1}, r)
		s.fails(t, "out of ids", "next", "--biz", "order")
	})
}

func TestNextUsesTheRecordedLayout(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, _ dbtest.Database) {
		layout := core.TwitterLayout()
		s.ok(t, "next", "--layout", "twitter")

		ids := parseIDs(t, s.ok(t, "next", "-n", "2500", "--workers", "32-63"))
		require.True(t, slices.IsSorted(ids))
		require.Len(t, slices.Compact(ids), 2500)
		reverse := parseIDs(t, s.ok(t, "next", "--reverse", "--workers", "40"))
		for id, workerID := range map[int64]int64{ids[0]: 32, layout.Reverse(reverse[0]): 40} {
			parts, err := layout.Decode(id)
			require.NoError(t, err)
			require.Equal(t, workerID, parts.WorkerID)
			require.WithinDuration(t, time.Now(), parts.Time, time.Hour)
		}

		s.fails(t, "layout differs", "next", "--layout", "default")
		s.fails(t, "outside 0 to 1023", "next", "--workers", "1024")
		require.NotContains(t, s.ok(t, "status"), "held")
	})
}

func TestConcurrentRunsNeverRepeatAnID(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, _ dbtest.Database) {
		results := make([]result, 8)
		var runs sync.WaitGroup
		for i := range results {
			args := []string{"next", "-n", "500", "--timeout", "2m"}
			if i%2 == 0 {
				args = append(args, "--new", "--biz", "order")
			}
			runs.Go(func() { results[i] = s.run(t, args...) })
		}
		runs.Wait()
		var ids []int64
		for _, r := range results {
			require.Zero(t, r.status, r.stderr)
			ids = append(ids, parseIDs(t, r.stdout)...)
		}
		slices.Sort(ids)
		require.Len(t, slices.Compact(ids), 8*500)
	})
}

// interrupting cancels a run at its first output.
type interrupting struct {
	strings.Builder
	cancel context.CancelFunc
}

func (w *interrupting) Write(p []byte) (int, error) {
	w.cancel()
	return w.Builder.Write(p)
}

func TestAnInterruptedRunGivesItsLeaseBack(t *testing.T) {
	eachDatabase(t, func(t *testing.T, s shell, d dbtest.Database) {
		ctx, cancel := context.WithCancel(t.Context())
		stdout, stderr := &interrupting{cancel: cancel}, &strings.Builder{}
		require.Equal(t, 1,
			run(ctx, []string{"next", "-n", "10000000", "--dsn", d.DSN}, process{stdout: stdout, stderr: stderr}))
		require.Contains(t, stderr.String(), "interrupted")
		require.Len(t, parseIDs(t, stdout.String()), batchSize)
		require.Regexp(t, `\n0 +released `, s.ok(t, "status"))
	})
}
