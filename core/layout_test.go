package core_test

import (
	"flag"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/idgen/idgen/core"
)

// Properties run on a fixed seed, unless -rapid.seed gives another.
func init() { _ = flag.Set("rapid.seed", "1") }

func presets() map[string]core.Layout {
	return map[string]core.Layout{
		"default": core.DefaultLayout(), "twitter": core.TwitterLayout(),
		"baidu": core.BaiduLayout(), "javascript": core.JavaScriptLayout(),
	}
}

func parseLayout(t *testing.T, text string) core.Layout {
	t.Helper()
	l, err := core.ParseLayout(text)
	require.NoError(t, err)
	return l
}

func TestVectors(t *testing.T) {
	for text, c := range map[string]struct {
		id   int64
		want core.Parts
	}{
		"default": {662082630451204096, core.Parts{Time: newYear, WorkerID: 1, Worker: 1}},
		"twitter": {
			890399407000784896, core.Parts{Time: time.UnixMilli(1501122736107).UTC(), WorkerID: 1, Worker: 1},
		},
		"epoch=1420070400000ms": {
			175928847299117063, core.Parts{Time: time.UnixMilli(1462015105796).UTC(), WorkerID: 32, DataCenter: 1, Sequence: 7},
		},
		"baidu,bits=29/21/13,epoch=1474300800s": {
			180363646902239241,
			core.Parts{Time: time.Date(2017, 1, 19, 4, 15, 46, 0, time.UTC), WorkerID: 4, Worker: 4, Sequence: 9},
		},
	} {
		l := parseLayout(t, text)
		assert.Equal(t, c.want, decode(t, l, c.id), text)
		id, err := l.Compose(c.want.Time, c.want.WorkerID, c.want.Sequence)
		require.NoError(t, err)
		assert.Equal(t, c.id, id, text)
	}
}

func TestPresets(t *testing.T) {
	expiry := map[string]string{
		"default":    "2089-09-06",
		"twitter":    "2080-07-10",
		"baidu":      "2024-11-20",
		"javascript": "2107-02-08",
	}
	for name, l := range presets() {
		assert.Equal(t, l, parseLayout(t, name))
		assert.Equal(t, expiry[name], l.Expiry().Format(time.DateOnly))

		highest := int64(1)<<l.WorkerBits - 1
		id, err := l.Compose(l.Expiry().Add(-1), highest, 1<<l.SequenceBits-1)
		require.NoError(t, err)
		assert.Equal(t, highest, decode(t, l, id).WorkerID)
		assert.Equal(t, name == "javascript", id == 1<<53-1)
		_, err = l.Compose(l.Expiry(), 0, 0)
		assert.ErrorIs(t, err, core.ErrExhausted)

		for _, worker := range []int64{-1, highest + 1} {
			_, err = l.Compose(l.Epoch, worker, 0)
			assert.ErrorIs(t, err, core.ErrInvalidWorker)
			_, err = core.New(nil, core.Config{Layout: l, Workers: core.WorkerRange(worker, worker)})
			assert.ErrorIs(t, err, core.ErrInvalidWorker)
		}
		gen := newGenerator(
			t,
			core.NewMemoryStore(),
			core.Config{Layout: l, Workers: core.WorkerRange(highest, highest), Now: stoppedAt(l.Epoch)},
		)
		assert.Equal(t, highest, decode(t, l, next(t, gen.Snowflake())).WorkerID)
	}
}

func TestDirectionsMeetInNovember2054(t *testing.T) {
	l := core.DefaultLayout()
	assert.Equal(t, "2054-11", decode(t, l, 1<<62).Time.Format("2006-01"))
	assert.Equal(t, "2054-11", decode(t, l, l.Reverse(1<<62)).Time.Format("2006-01"))
}

func TestBadLayouts(t *testing.T) {
	for cause, change := range map[string]func(*core.Layout){
		"more than 63":      func(l *core.Layout) { l.TimeBits = 42 },
		"63 bits":           func(l *core.Layout) { l.TimeBits, l.WorkerBits = math.MaxInt, math.MaxInt },
		"1 sequence bit":    func(l *core.Layout) { l.SequenceBits = 0 },
		"negative":          func(l *core.Layout) { l.WorkerBits = -1 },
		"DataCenterBits":    func(l *core.Layout) { l.DataCenterBits = 11 },
		"Tick must":         func(l *core.Layout) { l.Tick = 0 },
		"whole number":      func(l *core.Layout) { l.Tick = 1500 * time.Microsecond },
		"Epoch must be set": func(l *core.Layout) { l.Epoch = time.Time{} },
		"whole millisecond": func(l *core.Layout) { l.Epoch = l.Epoch.Add(1) },
		"spans":             func(l *core.Layout) { l.Tick = 1000 * time.Hour },
	} {
		l := core.DefaultLayout()
		change(&l)
		_, newErr := core.New(core.NewMemoryStore(), core.Config{Layout: l})
		_, decodeErr := l.Decode(1)
		_, composeErr := l.Compose(newYear, 0, 0)
		_, workerErr := l.WorkerID(0, 0)
		_, _, boundsErr := l.Bounds(newYear, newYear)
		for _, err := range []error{newErr, decodeErr, composeErr, workerErr, boundsErr} {
			assert.ErrorIs(t, err, core.ErrInvalidLayout)
			assert.ErrorContains(t, err, cause)
		}
		assert.Zero(t, l.Expiry())
		assert.EqualValues(t, 5, l.Reverse(5))
	}
}

func TestValuesOutsideALayout(t *testing.T) {
	l := core.JavaScriptLayout()
	for _, id := range []int64{-1, 1 << 53} {
		_, err := l.Decode(id)
		assert.ErrorIs(t, err, core.ErrInvalidID)
	}
	_, err := l.Compose(l.Epoch.Add(-1), 0, 0)
	assert.ErrorIs(t, err, core.ErrInvalidID)
	_, err = l.Compose(newYear, 0, 256)
	assert.ErrorIs(t, err, core.ErrInvalidID)
	_, _, err = l.Bounds(newYear, newYear.Add(-1))
	assert.ErrorIs(t, err, core.ErrInvalidID)

	low, high, err := l.Bounds(time.Time{}, l.Expiry().AddDate(1000, 0, 0))
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 1<<53 - 1}, []int64{low, high})
}

func TestLayoutText(t *testing.T) {
	assert.Equal(t, "bits=41/10/12,datacenter=5,tick=1ms,epoch=2020-01-01T00:00:00Z", core.DefaultLayout().String())
	for _, text := range []string{
		" Default ", "BITS: 41 / 10 / 12; Epoch=2020-01-01;", "twitter,epoch=2020-01-01t08:00:00+08:00", "epoch=1577836800 s",
	} {
		assert.Equal(t, core.DefaultLayout(), parseLayout(t, text), text)
	}
	for _, text := range []string{
		"", "sony", "bits=41/10", "bits=a/b/c", "epoch=1577836800", "tick=1", "tick", "size=3", "bits=50/10/12",
	} {
		_, err := core.ParseLayout(text)
		assert.ErrorIs(t, err, core.ErrInvalidLayout, text)
	}
}

func anyLayout(t *rapid.T) core.Layout {
	l := core.Layout{
		Epoch:    time.UnixMilli(rapid.Int64Range(0, 4e12).Draw(t, "epoch")).UTC(),
		Tick:     time.Duration(rapid.IntRange(1, 5000).Draw(t, "tick")) * time.Millisecond,
		TimeBits: rapid.IntRange(1, 45).Draw(t, "time bits"),
	}
	l.SequenceBits = rapid.IntRange(1, 63-l.TimeBits).Draw(t, "sequence bits")
	l.WorkerBits = rapid.IntRange(0, 63-l.TimeBits-l.SequenceBits).Draw(t, "worker bits")
	l.DataCenterBits = rapid.IntRange(0, l.WorkerBits).Draw(t, "data centre bits")
	return l
}

func TestLayoutProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := anyLayout(t)
		parsed, err := core.ParseLayout(l.String())
		require.NoError(t, err)
		require.Equal(t, l, parsed)

		ids := rapid.Int64Range(0, 1<<(l.TimeBits+l.WorkerBits+l.SequenceBits)-1)
		var times [3]time.Time
		var id int64
		for i := range times {
			id = ids.Draw(t, "id")
			parts, err := l.Decode(id)
			require.NoError(t, err)
			workerID, err := l.WorkerID(parts.DataCenter, parts.Worker)
			require.NoError(t, err)
			composed, err := l.Compose(parts.Time.Add(l.Tick-1), workerID, parts.Sequence)
			require.NoError(t, err)
			require.Equal(t, id, composed)
			require.Equal(t, id, l.Reverse(l.Reverse(id)))
			times[i] = parts.Time
		}

		from, to, at := times[0], times[1], times[2]
		if to.Before(from) {
			from, to = to, from
		}
		inside := !at.Before(from) && !at.After(to)
		low, high, err := l.Bounds(from, to)
		require.NoError(t, err)
		require.Equal(t, inside, low <= id && id <= high)
		low, high, err = l.Bounds(from, to, core.Reverse())
		require.NoError(t, err)
		require.Equal(t, inside, low <= l.Reverse(id) && l.Reverse(id) <= high)
	})
}

func FuzzParseLayout(f *testing.F) {
	for _, seed := range []string{
		"baidu,epoch=2026-01-01", core.TwitterLayout().String(), "bits=1/0/62;tick:1h", "epoch=5ms",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		l, err := core.ParseLayout(text)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalidLayout)
			return
		}
		require.Equal(t, l, parseLayout(t, l.String()))
		require.True(t, l.Expiry().After(l.Epoch))
	})
}
