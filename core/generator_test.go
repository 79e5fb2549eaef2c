package core_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

func TestBadConfig(t *testing.T) {
	pin := core.PinWorker(0, 0)
	for cause, cfg := range map[string]core.Config{
		"WaitTimeout": {WaitTimeout: -1}, "MaxLead": {MaxLead: -1}, "MaxRollback": {MaxRollback: -time.Second},
		"MaxClockAhead": {MaxClockAhead: -1}, "MaxStep": {MaxStep: -1}, "50 years": {Horizon: 1 << 62},
		"must exceed MaxLead": {MaxLead: time.Second, Horizon: time.Second + time.Millisecond},
		"below WaitTimeout":   {Workers: pin, Horizon: 10 * time.Second}, "pinned": {Workers: pin, MaxLead: time.Minute},
	} {
		_, err := core.New(core.NewMemoryStore(), cfg)
		assert.ErrorIs(t, err, core.ErrInvalidConfig)
		assert.ErrorContains(t, err, cause)
	}
	for _, workers := range []core.Workers{
		core.DataCenter(32), core.DataCenter(-1), core.PinWorker(0, 32), core.WorkerRange(5, 4),
	} {
		_, err := core.New(core.NewMemoryStore(), core.Config{Workers: workers})
		assert.ErrorIs(t, err, core.ErrInvalidWorker)
	}
	for _, store := range []core.Store{nil, (*core.MemoryStore)(nil)} {
		_, err := core.New(store, core.Config{})
		assert.ErrorIs(t, err, core.ErrInvalidConfig)
	}
}

func TestUseAfterClose(t *testing.T) {
	for _, scope := range []core.Scope{corestore.ScopeBackground, corestore.ScopeCaller} {
		bubble(t, func(t *testing.T) {
			gen := newGenerator(t, &link{Store: core.NewMemoryStore(), scope: scope}, core.Config{})
			used := []sequence{gen.Segment("order"), gen.Snowflake(), gen.Snowflake(core.Reverse())}
			for _, s := range used {
				fill(t, s, 200)
			}
			synctest.Wait()
			require.NoError(t, gen.Close())
			require.NoError(t, gen.Close())
			for _, s := range append(used, gen.Segment("new")) {
				assert.ErrorIs(t, failure(t, s), core.ErrClosed)
				assert.ErrorIs(t, s.Fill(t.Context(), make([]int64, 3)), core.ErrClosed)
			}
			assert.ErrorIs(t, gen.Health(t.Context()), core.ErrClosed)
		})
	}
}

func TestStoreThatIgnoresItsContext(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, release := newLink(), make(chan struct{})
		defer close(release)
		store.around = func(context.Context, string, func() error) error { <-release; return errStore }
		gen := newGenerator(t, store, core.Config{WaitTimeout: time.Second})
		for _, s := range []sequence{gen.Segment("order"), gen.Snowflake()} {
			assert.Equal(t, time.Second, took(func() { assert.ErrorIs(t, failure(t, s), core.ErrTimeout) }))
		}
		assert.Equal(t, time.Second, took(func() { assert.ErrorIs(t, gen.Close(), core.ErrTimeout) }))
	})
}

func TestCloseWakesWaiters(t *testing.T) {
	for _, scope := range []core.Scope{corestore.ScopeBackground, corestore.ScopeCaller} {
		bubble(t, func(t *testing.T) {
			store := slowLink(time.Hour)
			store.scope = scope
			gen := newGenerator(t, store, core.Config{})
			time.AfterFunc(time.Second, func() { assert.NoError(t, gen.Close()) })
			var wg sync.WaitGroup
			for _, s := range []sequence{gen.Segment("order"), gen.Snowflake()} {
				wg.Go(func() { assert.ErrorIs(t, s.Fill(t.Context(), make([]int64, 1)), core.ErrClosed) })
			}
			assert.Equal(t, time.Second, took(wg.Wait))
		})
	}
}

// Real threads on the real clock, with ticks and segments so small that they change all the time.
func TestContention(t *testing.T) {
	l := core.DefaultLayout()
	l.SequenceBits = 3
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{Layout: l, MaxLead: time.Hour, MaxStep: 16})
	for _, s := range []sequence{gen.Snowflake(), gen.Segment("order", core.Step(16))} {
		drawn := make([][]int64, 8)
		var wg sync.WaitGroup
		for i := range drawn {
			drawn[i] = make([]int64, 60_000)
			wg.Go(func() {
				for batch := range slices.Chunk(drawn[i], 1+i%3) {
					var err error
					if len(batch) == 1 {
						batch[0], err = s.Next(t.Context())
					} else {
						err = s.Fill(t.Context(), batch)
					}
					if err != nil {
						t.Error(err)
						return
					}
				}
			})
		}
		wg.Wait()
		for _, ids := range drawn {
			rising(t, ids...)
		}
		all := slices.Concat(drawn...)
		slices.Sort(all)
		rising(t, all...)
	}
}

func TestCommonPathsDoNotAllocate(t *testing.T) {
	bubble(t, func(t *testing.T) {
		gen := newGenerator(t, core.NewMemoryStore(), core.Config{MaxLead: time.Second})
		ctx, ids, biz := t.Context(), make([]int64, 5000), string([]byte("order"))
		draw := func() {
			_, err1 := gen.Segment(biz, core.Step(1<<30)).Next(ctx)
			err2 := gen.Segment(biz).Fill(ctx, ids)
			_, err3 := gen.Snowflake().Next(ctx)
			err4 := gen.Snowflake(core.Reverse()).Fill(ctx, ids)
			if err1 != nil || err2 != nil || err3 != nil || err4 != nil {
				t.Error(err1, err2, err3, err4)
			}
			time.Sleep(time.Millisecond)
		}
		assert.Zero(t, testing.AllocsPerRun(100, draw))
	})
}
