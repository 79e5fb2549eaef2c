package numtext

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestMemoryStaysBoundedWithEverNewPatterns(t *testing.T) {
	format, err := New(Spec{FromRow: ZoneSetting | PatternSetting})
	require.NoError(t, err)
	heapAfter := func(first, last int) int64 {
		for i := first; i < last; i++ {
			variant, err := format.For(Settings{Zone: "Europe/Berlin", Pattern: fmt.Sprintf("T%d-{n:4}", i)})
			require.NoError(t, err)
			require.Equal(t, fmt.Sprintf("T%d-0007", i), variant.Write(7, time.Time{}, nil))
		}
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapAfter(0, 1)
	grown := heapAfter(1, 100_000) - before
	t.Logf("100,000 patterns keep %d bytes", grown)
	require.Less(t, grown, int64(8<<20))
	runtime.KeepAlive(format)
}
