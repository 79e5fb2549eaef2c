package core_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

// eachClock runs test on the system clock and on an injected one, whose fast paths differ.
func eachClock(t *testing.T, test func(t *testing.T, cfg core.Config)) {
	for name, now := range map[string]func() time.Time{"system": nil, "injected": time.Now} {
		t.Run(name, func(t *testing.T) { bubble(t, func(t *testing.T) { test(t, core.Config{Now: now}) }) })
	}
}

func timeOf(t *testing.T, id int64) time.Time { return decode(t, core.DefaultLayout(), id).Time }

func TestUsedUpTickWaitsForTheNext(t *testing.T) {
	eachClock(t, func(t *testing.T, cfg core.Config) {
		s := newGenerator(t, newLink(), cfg).Snowflake()
		var ids []int64
		for range 3*4096 + 1 {
			ids = append(ids, next(t, s))
			require.Equal(t, time.Now().UnixMilli(), timeOf(t, ids[len(ids)-1]).UnixMilli())
		}
		assert.Equal(t, 3*time.Millisecond, time.Since(newYear))
		assert.Equal(t, 10*time.Millisecond, took(func() { ids = append(ids, fill(t, s, 10*4096)...) }))
		rising(t, ids...)
	})
}

func TestMaxLead(t *testing.T) {
	eachClock(t, func(t *testing.T, cfg core.Config) {
		cfg.MaxLead = 5 * time.Millisecond
		s := newGenerator(t, newLink(), cfg).Snowflake()
		assert.Zero(t, took(func() { fill(t, s, 5*4096) }))
		ids := fill(t, s, 20*4096)
		assert.Equal(t, cfg.MaxLead, time.Until(timeOf(t, ids[len(ids)-1])))
	})
}

func TestIdleGeneratorUsesTheCurrentTime(t *testing.T) {
	eachClock(t, func(t *testing.T, cfg core.Config) {
		store := newLink()
		s := newGenerator(t, store, cfg).Snowflake()
		next(t, s)
		calls := store.calls.Load()
		time.Sleep(3 * time.Hour)
		assert.Equal(t, calls, store.calls.Load())
		assert.Equal(t, newYear.Add(3*time.Hour), timeOf(t, next(t, s)))
	})
}

func TestQuietTrafficSpreadsOverShards(t *testing.T) {
	eachClock(t, func(t *testing.T, cfg core.Config) {
		s := newGenerator(t, newLink(), cfg).Snowflake()
		var shards [16]int
		for range 200 * len(shards) {
			shards[next(t, s)%16]++
			time.Sleep(time.Millisecond)
		}
		assert.Greater(t, slices.Min(shards[:]), 100)
	})
}

func TestReverse(t *testing.T) {
	bubble(t, func(t *testing.T) {
		l := core.DefaultLayout()
		s := newGenerator(t, newLink(), core.Config{Workers: core.PinWorker(3, 4)}).Snowflake(core.Reverse())
		ids := append(fill(t, s, 10000), next(t, s))
		parts := decode(t, l, l.Reverse(ids[0]))
		assert.Equal(t, core.Parts{Time: newYear, WorkerID: 100, DataCenter: 3, Worker: 4, Sequence: parts.Sequence}, parts)
		slices.Reverse(ids)
		rising(t, append([]int64{0}, ids...)...)
	})
}

func TestStepsBack(t *testing.T) {
	for _, milliseconds := range []int{1, 1999, 2000, 2001} {
		step := time.Duration(milliseconds) * time.Millisecond
		bubble(t, func(t *testing.T) {
			clock := &wallClock{}
			gen := newGenerator(t, newLink(), core.Config{Now: clock.Now, MaxLead: 2 * time.Millisecond})
			s := gen.Snowflake()
			var ids []int64
			for round := range int64(5) {
				time.Sleep(300 * time.Microsecond)
				ids = append(ids, fill(t, s, 5*4096)...)
				clock.step(-step)
				if step > 2*time.Second {
					err := failure(t, s)
					require.ErrorIs(t, err, core.ErrClockBackwards)
					assert.ErrorContains(t, err, "by 2.001s")
					time.Sleep(time.Millisecond)
				}
				// The ticks go on at the monotonic clock's pace, while the clock is behind and after it has caught up.
				for range 3 {
					assert.LessOrEqual(t, took(func() { ids = append(ids, fill(t, s, 4*4096)...) }), 5*time.Millisecond)
					time.Sleep(step / 2)
				}
				assert.Equal(t, round+1, gen.Stats().Snowflake.Rollbacks)
			}
			rising(t, ids...)
		})
	}
}

func TestSmallStepsBackAddUp(t *testing.T) {
	bubble(t, func(t *testing.T) {
		clock := &wallClock{}
		s := newGenerator(t, newLink(), core.Config{Now: clock.Now}).Snowflake()
		for range 3 {
			next(t, s)
			clock.step(-time.Second)
		}
		assert.ErrorIs(t, failure(t, s), core.ErrClockBackwards)
	})
}

func TestNoTolerance(t *testing.T) {
	bubble(t, func(t *testing.T) {
		clock := &wallClock{}
		s := newGenerator(
			t,
			newLink(),
			core.Config{Now: clock.Now, MaxRollback: core.NoTolerance, MaxLead: time.Second},
		).Snowflake()
		fill(t, s, 50000)
		next(t, s) // borrowed time is no step back
		clock.step(-time.Millisecond)
		assert.ErrorIs(t, failure(t, s), core.ErrClockBackwards)
	})
}

func TestRefusedJumpIsForgotten(t *testing.T) {
	for jump, want := range map[time.Duration]error{
		time.Hour: core.ErrClockAhead, 99 * 365 * 24 * time.Hour: core.ErrExhausted,
	} {
		bubble(t, func(t *testing.T) {
			clock := &wallClock{}
			s := newGenerator(t, newLink(), core.Config{Now: clock.Now}).Snowflake()
			before := next(t, s)
			clock.step(jump)
			assert.ErrorIs(t, failure(t, s), want)
			clock.step(-jump)
			after := next(t, s)
			rising(t, before, after)
			assert.Equal(t, newYear, timeOf(t, after))
		})
	}
}

func TestStoppedClockEndsInAnError(t *testing.T) {
	bubble(t, func(t *testing.T) {
		s := newGenerator(t, newLink(), core.Config{Now: stoppedAt(newYear)}).Snowflake()
		assert.ErrorIs(t, s.Fill(t.Context(), make([]int64, 5000)), core.ErrTimeout)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := s.Next(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestEndsOfALayout(t *testing.T) {
	for _, opts := range [][]core.SnowflakeOption{nil, {core.Reverse()}} {
		for _, batch := range []int{1, 7} {
			bubble(t, func(t *testing.T) {
				l := core.Layout{Epoch: newYear.Add(time.Second), Tick: time.Second, TimeBits: 2, WorkerBits: 1, SequenceBits: 1}
				log := &logBuffer{}
				s := newGenerator(t, newLink(), core.Config{Layout: l, Logger: log.logger()}).Snowflake(opts...)
				assert.ErrorContains(t, failure(t, s), "before the layout's epoch")
				time.Sleep(time.Second)
				var ids []int64
				for len(ids) < 7 { // all 8 of worker 0, but for id 0
					if batch == 1 {
						ids = append(ids, next(t, s))
					} else {
						ids = fill(t, s, batch)
					}
				}
				assert.NotContains(t, ids, int64(0))
				assert.Equal(t, l.Expiry().Add(-time.Second), time.Now().UTC())
				assert.ErrorIs(t, failure(t, s), core.ErrExhausted)
				time.Sleep(time.Second)
				assert.ErrorIs(t, failure(t, s), core.ErrExhausted)
				assert.Equal(t, 1, log.count("runs out"))
			})
		}
	}
}

func TestExpiryWarningComesAYearAheadAndDaily(t *testing.T) {
	bubble(t, func(t *testing.T) {
		log := &logBuffer{}
		s := newGenerator(t, newLink(), core.Config{Logger: log.logger()}).Snowflake()
		time.Sleep(time.Until(core.DefaultLayout().Expiry().AddDate(0, 0, -366)))
		var counts []int
		for range 5 {
			next(t, s)
			counts = append(counts, log.count("runs out"))
			time.Sleep(13 * time.Hour)
		}
		assert.Equal(t, []int{0, 0, 1, 1, 2}, counts)
	})
}

func TestWithoutAStore(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var ids []int64
		for range 3 {
			gen := newGenerator(t, nil, core.Config{Workers: core.PinWorker(0, 0), MaxLead: time.Second})
			ids = append(ids, fill(t, gen.Snowflake(), 20000)...)
			require.NoError(t, gen.Close())
		}
		rising(t, ids...)
		assert.Zero(t, decode(t, core.DefaultLayout(), ids[0]).WorkerID)
	})
}

func TestABurstFarAheadIsNotResumedAfterAPause(t *testing.T) {
	bubble(t, func(t *testing.T) {
		flakes := newGenerator(t, newLink(), core.Config{MaxLead: time.Second}).Snowflake()
		for range 3 {
			burst := fill(t, flakes, 100*4096+1)
			require.Greater(t, time.Until(decode(t, core.DefaultLayout(), next(t, flakes)).Time), 90*time.Millisecond)
			time.Sleep(102 * time.Millisecond)
			id := next(t, flakes)
			rising(t, burst[len(burst)-1], id)
			assert.Equal(t, time.Now().UTC(), decode(t, core.DefaultLayout(), id).Time)
		}
	})
}

func TestNoLeadPastALayoutsEnd(t *testing.T) {
	l := core.Layout{Epoch: newYear, Tick: time.Second, TimeBits: 2, WorkerBits: 1, SequenceBits: 1}
	cfg := core.Config{Layout: l, Now: stoppedAt(newYear), MaxLead: time.Minute, WaitTimeout: time.Second}
	s := newGenerator(t, core.NewMemoryStore(), cfg).Snowflake()
	assert.EqualValues(t, 0b11_0_1, fill(t, s, 7)[6])
	assert.ErrorIs(t, failure(t, s), core.ErrExhausted)
}
