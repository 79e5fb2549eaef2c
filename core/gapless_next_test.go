package core_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/series"
)

func peek(t *testing.T, s *core.Series, row core.Row) string {
	t.Helper()
	text, err := s.Peek(t.Context(), row)
	require.NoError(t, err)
	return text
}

func TestPeekDrawsNothing(t *testing.T) {
	const text = "gapless,biz=a,per=T,start=5,format={T}-{n}"
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	s := seriesOn(t, gen, text).StartAbove(func(_ context.Context, row core.Row) (int64, error) {
		return map[string]int64{"old": 317}[row.Per[0].Text], nil
	})
	for _, want := range []string{"new-5", "new-6", "old-318", "old-319"} {
		row := rowOf(want[:3])
		assert.Equal(t, want, peek(t, s, row))
		assert.Equal(t, want, textFrom(t, s, row))
	}
	_, err := seriesOn(t, gen, "segment,biz=a").Peek(t.Context(), core.Row{})
	assert.ErrorIs(t, err, core.ErrUnsupported)

	full := seriesOn(t, gen, "gapless,biz=b,per=T,format={T}{n},width=1,start=9")
	textFrom(t, full, rowOf("1"))
	_, err = full.Peek(t.Context(), rowOf("1"))
	assert.ErrorIs(t, err, core.ErrExhausted)
}

func TestSetNextGoesNoLowerThanTheRows(t *testing.T) {
	ctx, row := t.Context(), rowOf("x")
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	s := seriesOn(t, gen, "gapless,biz=a,per=T,start=2")
	addTables(t, gen, tableUpTo(series.NoTable, new(int)))
	require.NoError(t, s.SetNext(ctx, row, 318))
	assert.Equal(t, "2", peek(t, s, rowOf("y")))
	assert.ErrorIs(t, s.SetNext(ctx, row, 317), core.ErrNumberChange, "it knows no table")
	assert.ErrorIs(t, s.SetNext(ctx, row, 1), core.ErrInvalidID)
	assert.ErrorIs(t, s.SetNext(ctx, row, core.MaxGapless+1), core.ErrInvalidID)

	addTables(t, gen, func(_ context.Context, q series.Question) (int64, error) {
		assert.True(t, q.NeedsLatest)
		return 40, nil
	})
	assert.ErrorIs(t, s.SetNext(ctx, row, 40), core.ErrNumberChange)
	assert.Equal(t, "318", peek(t, s, row), "a refusal uses no number")
	require.NoError(t, s.SetNext(ctx, row, 41))
	assert.Equal(t, "41", textFrom(t, s, row))
}

func TestANumberGoesBackAfterClose(t *testing.T) {
	store := core.NewMemoryStore()
	gen := newGenerator(t, store, core.Config{})
	s := seriesOn(t, gen, "gapless,biz=a")
	n := nextOf(t, s, core.Row{})
	require.NoError(t, gen.Close())
	require.NoError(t, s.GiveBack(t.Context(), core.Row{}, n, n))
	assert.Equal(t, n, nextOf(t, seriesOn(t, newGenerator(t, store, core.Config{}), "gapless,biz=a"), core.Row{}))
}

// lockedCounters is a store whose gapless counters another transaction holds, or that fails.
type lockedCounters struct{ *core.MemoryStore }

func (s lockedCounters) AdvanceGapless(ctx context.Context, req core.GaplessRequest) (int64, error) {
	switch {
	case strings.HasSuffix(req.Counter, "down"):
		return 0, errStore
	case strings.HasSuffix(req.Counter, "held"):
		return 0, sleep(ctx, time.Hour)
	}
	time.Sleep(time.Second)
	return s.MemoryStore.AdvanceGapless(ctx, req)
}

func TestGaplessStats(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var logs logBuffer
		gen := newGenerator(t, lockedCounters{core.NewMemoryStore()}, core.Config{Logger: logs.logger()})
		s := seriesOn(t, gen, "gapless,biz=a,per=T").StartAbove(func(context.Context, core.Row) (int64, error) {
			time.Sleep(time.Second) // reading a table is no wait for the lock
			return 0, nil
		})
		drawFrom(t, s, rowOf("x"), 3)
		drawFrom(t, s, rowOf("y"), 1)
		_, err := s.Next(t.Context(), rowOf("down"))
		require.ErrorIs(t, err, errStore)
		_, err = s.Next(t.Context(), rowOf("held"))
		require.ErrorIs(t, err, core.ErrTimeout)
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = s.Next(brief, rowOf("held"))
		require.ErrorIs(t, err, context.DeadlineExceeded)

		want := core.GaplessStats{Biz: "a", Drawn: 4, LockWait: 13 * time.Second, Timeouts: 2, Failures: 1}
		assert.Equal(t, []core.GaplessStats{want}, gen.Stats().Gapless)
		assert.Equal(t, 2, logs.count("counter=a,,held"))
	})
}
