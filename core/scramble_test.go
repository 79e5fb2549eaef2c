package core_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

const sampleSecret = "2b7e151628aed2a6abf7158809cf4f3c"

func storeWithKey(t testing.TB, biz string, key core.ScrambleKey) *core.MemoryStore {
	t.Helper()
	store := core.NewMemoryStore()
	_, err := store.LoadKey(context.Background(), biz, key)
	require.NoError(t, err)
	return store
}

func TestSevenDigitsAreAPermutation(t *testing.T) {
	const lowest, size, batch = 1_000_000, 9_000_000, 1000
	var logs logBuffer
	s := seriesOn(
		t,
		newGenerator(t, core.NewMemoryStore(), core.Config{Logger: logs.logger()}),
		"segment,biz=a,scramble=7",
	)
	seen := make([]bool, size)
	for used := batch; used <= size; used += batch {
		for _, n := range drawFrom(t, s, core.Row{}, batch) {
			if n < lowest || n >= lowest+size || seen[n-lowest] {
				t.Fatalf("%d is repeated or has not 7 digits", n)
			}
			seen[n-lowest] = true
		}
		if used == size/4*3 {
			assert.Zero(t, logs.count("three quarters"))
		}
	}
	assert.Equal(t, 1, logs.count("three quarters"))
	_, err := s.Next(t.Context(), core.Row{})
	assert.ErrorIs(t, err, core.ErrExhausted)
}

func TestAShortScrambledCounterReservesLittleAhead(t *testing.T) {
	const drawn = 200_000
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	s := seriesOn(t, gen, "segment,biz=a,scramble=7")
	for range drawn / 100 {
		drawFrom(t, s, core.Row{}, 100)
	}
	assert.InDelta(t, drawn, gen.Stats().Segments[0].Highest, 2*9_000_000/2048)
}

func TestScrambledNumbersTurnBackIntoCounts(t *testing.T) {
	for digits := 7; digits <= 18; digits++ {
		s := memorySeries(t, fmt.Sprint("segment,biz=a,per=Tenant,scramble=", digits))
		_, err := s.Count(t.Context(), rowOf("x"), 0)
		assert.ErrorIs(t, err, core.ErrInvalidID)
		numbers := drawFrom(t, s, rowOf("x"), 50)
		assert.NotEqual(t, numbers, drawFrom(t, s, rowOf("y"), 50), "each scope has its own order")
		for i, n := range numbers {
			require.Len(t, fmt.Sprint(n), digits)
			count, err := s.Count(t.Context(), rowOf("x"), n)
			require.NoError(t, err)
			require.EqualValues(t, i+1, count)
		}
	}
}

func TestCountMakesNoKey(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	_, err := seriesOn(t, gen, "segment,biz=a,scramble=7").Count(t.Context(), core.Row{}, 1234567)
	assert.ErrorIs(t, err, core.ErrInvalidID)
	assert.ErrorContains(t, err, "never issued")
	assert.Len(t, textFrom(t, seriesOn(t, gen, "segment,biz=a,scramble=9"), core.Row{}), 9)
}

func TestSkippingScrambledNumbers(t *testing.T) {
	open := func() *core.Series {
		store := storeWithKey(t, "a", core.ScrambleKey{Digits: 12, Secret: sampleSecret})
		return seriesOn(t, newGenerator(t, store, core.Config{}), "segment,biz=a,scramble=12")
	}
	order, s := drawFrom(t, open(), core.Row{}, 10), open()
	assert.Equal(t, order[:1], drawFrom(t, s, core.Row{}, 1))
	require.NoError(t, s.Skip(t.Context(), core.Row{}, 555_555_555_555, 42, -1))
	assert.Equal(t, order[1:2], drawFrom(t, s, core.Row{}, 1), "foreign numbers cost nothing")
	require.NoError(t, s.Skip(t.Context(), core.Row{}, order[5]))
	assert.Equal(t, order[6:7], drawFrom(t, s, core.Row{}, 1))
}

func TestTheKeyIsNeverShown(t *testing.T) {
	key := core.ScrambleKey{Digits: 9, Secret: sampleSecret}
	store := storeWithKey(t, "a", key)
	gen := newGenerator(t, store, core.Config{})
	s := seriesOn(t, gen, "segment,biz=a,scramble=9")
	require.NoError(t, s.Warm(t.Context()))
	_, wrongLength := seriesOn(t, gen, "segment,biz=a,scramble=10").Next(t.Context(), core.Row{})
	require.ErrorIs(t, wrongLength, core.ErrInvalidTag)
	require.NoError(t, gen.Close())

	var shown strings.Builder
	for _, value := range []any{key, &key, store, gen, gen.Stats(), s, wrongLength} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%d"} {
			fmt.Fprintf(&shown, verb, value)
		}
	}
	slog.New(slog.NewJSONHandler(&shown, nil)).Info("key", "key", key)
	assert.NotContains(t, shown.String(), sampleSecret[:8])
	assert.NotContains(t, shown.String(), "43 126 21 22", "its first bytes")
}

func TestADamagedKeyIsRefused(t *testing.T) {
	for _, key := range []core.ScrambleKey{
		{Digits: 9, Secret: "2b7e"}, {Digits: 9, Secret: sampleSecret + "z"}, {Digits: 99, Secret: sampleSecret},
	} {
		s := seriesOn(t, newGenerator(t, storeWithKey(t, "a", key), core.Config{}), "segment,biz=a,scramble=9")
		_, err := s.Next(t.Context(), core.Row{})
		require.ErrorIs(t, err, core.ErrInvalidRow)
		assert.NotContains(t, err.Error(), "2b7e")
	}
}

// flakyKeys fails to load keys while it is down.
type flakyKeys struct {
	*core.MemoryStore
	down   atomic.Bool
	loaded atomic.Int64
}

func (f *flakyKeys) LoadKey(ctx context.Context, biz string, fresh core.ScrambleKey) (core.ScrambleKey, error) {
	if f.down.Load() {
		return core.ScrambleKey{}, errStore
	}
	f.loaded.Add(1)
	return f.MemoryStore.LoadKey(ctx, biz, fresh)
}

func TestTheKeyIsLoadedOnceThroughAnOutage(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := &flakyKeys{MemoryStore: core.NewMemoryStore()}
		store.down.Store(true)
		gen := newGenerator(t, store, core.Config{})
		draw := func(ctx context.Context) error {
			_, err := seriesOn(t, gen, "segment,biz=a,scramble=9").Next(ctx, core.Row{})
			return err
		}
		assert.Equal(t, gen.Config().WaitTimeout, took(func() {
			err := draw(t.Context())
			assert.ErrorIs(t, err, core.ErrTimeout)
			assert.ErrorIs(t, err, errStore)
		}))
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, time.Second, took(func() { assert.ErrorIs(t, draw(brief), context.DeadlineExceeded) }))

		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() { assert.NoError(t, draw(t.Context())) })
		}
		time.Sleep(time.Second)
		store.down.Store(false)
		callers.Wait()
		assert.EqualValues(t, 1, store.loaded.Load())
	})
}
