package bounded_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/internal/bounded"
)

func TestMapKeepsItsLimitAndWhatIsInUse(t *testing.T) {
	m := bounded.NewMap[int, int](10)
	m.Put(-1, 7)
	for i := range 1000 {
		m.Put(i, i)
		require.LessOrEqual(t, m.Len(), 10)
		if i%4 == 0 {
			require.Equal(t, 7, m.GetOrPut(-1, func() int { return 0 }))
		}
	}
	_, ok := m.Get(0)
	require.False(t, ok)
}

func TestMapHasOneValueForEachKey(t *testing.T) {
	m := bounded.NewMap[string, int](4)
	for i, key := range []string{"a", "b", "c", "a"} {
		m.Put(key, i)
	}
	require.Equal(t, map[string]int{"a": 3, "b": 1, "c": 2}, maps.Collect(m.All()))
	require.Equal(t, 3, m.Len())
	for key := range m.All() {
		m.Delete(key)
	}
	require.Zero(t, m.Len())
	require.Equal(t, 5, m.GetOrPut("a", func() int { return 5 }))
	m.Clear()
	require.Zero(t, m.Len())
}
