package ledger

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

func TestDistinctAgreesWithASet(t *testing.T) {
	var unique, repeated int
	rapid.Check(t, func(t *rapid.T) {
		var entries []Entry
		var all []int64
		for owner := range rapid.Int64Range(1, 4).Draw(t, "owners") {
			var ids []int64
			for _, first := range rapid.SliceOfN(rapid.Int64Range(1, 200), 1, 3).Draw(t, "firsts") {
				for i := range rapid.Int64Range(1, 6).Draw(t, "count") {
					ids = append(ids, first+i)
				}
			}
			entries, all = append(entries, Runs(Segments, owner, ids)...), append(all, ids...)
		}
		total, err := Distinct(entries)
		if len(slices.Compact(slices.Sorted(slices.Values(all)))) < len(all) {
			repeated++
			require.ErrorContains(t, err, "issued twice")
			return
		}
		unique++
		require.NoError(t, err)
		require.EqualValues(t, len(all), total)
	})
	require.Positive(t, unique)
	require.Positive(t, repeated)
}

func TestOneSharedIDAtABoundary(t *testing.T) {
	_, err := Distinct([]Entry{{First: 1000, Count: 1000}, {First: 1, Count: 1000}})
	require.ErrorContains(t, err, "id 1000 was issued twice")
	total, err := Distinct([]Entry{{First: 1001, Count: 1000}, {First: 1, Count: 1000}})
	require.NoError(t, err)
	require.EqualValues(t, 2000, total)
}

func TestTornFile(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "ledger"))
	require.NoError(t, err)
	entries := Runs(Snowflakes, 7, []int64{1 << 62, 1<<62 + 1, 5, 9})
	require.NoError(t, Append(file, entries))
	require.NoError(t, file.Truncate(3*entrySize-1))
	require.NoError(t, file.Close())
	read, err := Read(file.Name())
	require.NoError(t, err)
	require.Equal(t, entries[:2], read)
}
