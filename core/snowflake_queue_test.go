package core_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestNobodyStarvesAtTheLayoutsLimit(t *testing.T) {
	for _, goroutines := range []int{200, 2000} {
		eachClock(t, func(t *testing.T, cfg core.Config) {
			cfg.Layout = core.JavaScriptLayout()
			s := newGenerator(t, newLink(), cfg).Snowflake()
			assert.LessOrEqual(t, saturate(t, s, goroutines, 100*256), 100*time.Millisecond)
			assert.LessOrEqual(t, time.Since(newYear), 100*cfg.Layout.Tick, "no tick is wasted")
		})
	}
}

// usedUp returns snowflakes with two ids in a second, and none left in this one.
func usedUp(t *testing.T, clock func() time.Time) (*core.Generator, *core.Snowflake) {
	t.Helper()
	l := core.Layout{Epoch: newYear.Add(-time.Hour), Tick: time.Second, TimeBits: 30, WorkerBits: 1, SequenceBits: 1}
	gen := newGenerator(t, newLink(), core.Config{Layout: l, Now: clock})
	fill(t, gen.Snowflake(), 2)
	return gen, gen.Snowflake()
}

func TestWaitersAreServedInOrderAndMayLeave(t *testing.T) {
	bubble(t, func(t *testing.T) {
		_, s := usedUp(t, nil)
		impatient, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		leaves := map[int]bool{0: true, 4: true, 11: true}
		ids := make([]int64, 12)
		var callers sync.WaitGroup
		for i := range ids {
			callers.Go(func() {
				var err error
				if leaves[i] {
					_, err = s.Next(impatient)
					assert.ErrorIs(t, err, context.DeadlineExceeded)
					assert.Less(t, time.Since(newYear), 110*time.Millisecond)
				} else {
					ids[i], err = s.Next(t.Context())
					assert.NoError(t, err)
				}
			})
			synctest.Wait()
		}
		callers.Wait()
		rising(t, append(ids[1:4], ids[5:11]...)...)
		assert.Equal(t, 5*time.Second, time.Since(newYear))
	})
}

func TestEveryWaiterLearnsOfAFailure(t *testing.T) {
	for want, cause := range map[error]func(*core.Generator, *wallClock){
		core.ErrClosed:         func(gen *core.Generator, _ *wallClock) { _ = gen.Close() },
		core.ErrClockBackwards: func(_ *core.Generator, clock *wallClock) { clock.step(-time.Minute) },
	} {
		bubble(t, func(t *testing.T) {
			clock := &wallClock{}
			gen, s := usedUp(t, clock.Now)
			errs := make(chan error)
			for range 5 {
				go func() {
					_, err := s.Next(t.Context())
					errs <- err
				}()
			}
			synctest.Wait()
			cause(gen, clock)
			for range 5 {
				require.ErrorIs(t, <-errs, want)
			}
			assert.Less(t, time.Since(newYear), 10*time.Millisecond)
		})
	}
}
