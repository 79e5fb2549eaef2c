package core_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/engine/storecall"
)

// callLog watches the calls of a link. Those for a biz named "locked…" never end by themselves.
type callLog struct {
	mu            sync.Mutex
	names         []string
	running, peak int
}

func watchedLink(latency time.Duration) (*link, *callLog) {
	store, log := newLink(), &callLog{}
	store.around = func(ctx context.Context, name string, call func() error) error {
		log.mu.Lock()
		log.running++
		log.names, log.peak = append(log.names, name), max(log.peak, log.running)
		log.mu.Unlock()
		defer func() {
			log.mu.Lock()
			defer log.mu.Unlock()
			log.running--
		}()
		if strings.HasPrefix(name, "locked") {
			return sleep(ctx, time.Hour)
		}
		return errors.Join(sleep(ctx, latency), call())
	}
	return store, log
}

func TestReservationsRunFewAtATimeAndInOrder(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, log := watchedLink(10 * time.Millisecond)
		gen := newGenerator(t, store, core.Config{})
		var bizzes []string
		var wg sync.WaitGroup
		for i := range 500 {
			biz := strconv.Itoa(i)
			bizzes = append(bizzes, biz)
			wg.Go(func() { assert.EqualValues(t, 1, next(t, gen.Segment(biz))) })
			time.Sleep(time.Microsecond)
		}
		wg.Wait()
		assert.Equal(t, bizzes, log.names)
		assert.Equal(t, storecall.MaxPromptCalls, log.peak)
	})
}

func TestLockedRowsStarveNobody(t *testing.T) {
	for _, c := range []struct {
		locked int
		delay  time.Duration
	}{{1, 0}, {storecall.MaxPromptCalls, time.Second}, {storecall.MaxCalls - 1, 3 * time.Second}} {
		bubble(t, func(t *testing.T) {
			store, _ := watchedLink(0)
			gen := newGenerator(t, store, core.Config{})
			var wg sync.WaitGroup
			for i := range c.locked {
				wg.Go(func() { assert.ErrorIs(t, failure(t, gen.Segment("locked"+strconv.Itoa(i))), core.ErrTimeout) })
			}
			synctest.Wait()
			assert.Equal(t, c.delay, took(func() { next(t, gen.Segment("free")) }))
			wg.Wait()
		})
	}
}

func TestFullQueueSparesTheLeaseAndNamesItself(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, log := watchedLink(0)
		gen := newGenerator(t, store, core.Config{})
		var wg sync.WaitGroup
		for i := range 200 {
			wg.Go(func() { assert.ErrorIs(t, failure(t, gen.Segment("locked"+strconv.Itoa(i))), core.ErrTimeout) })
		}
		time.Sleep(5 * time.Second)
		assert.Zero(t, took(func() { next(t, gen.Snowflake()) }))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := gen.Segment("free").Next(ctx)
		assert.ErrorContains(t, err, "other counters' reservations are ahead")
		wg.Wait()

		time.Sleep(time.Minute)
		log.mu.Lock()
		defer log.mu.Unlock()
		assert.Equal(t, storecall.MaxCalls+1, log.peak)
		assert.Zero(t, log.running, "calls end when nobody waits")
	})
}

func TestStuckReservationIsAbandoned(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store, release := newLink(), make(chan struct{})
		store.around = func(_ context.Context, _ string, call func() error) error {
			if err := call(); store.calls.Load() > 1 {
				return err
			}
			<-release
			return nil
		}
		s := newGenerator(t, store, core.Config{}).Segment("order")
		defer close(release)
		assert.ErrorIs(t, failure(t, s), core.ErrTimeout)
		assert.EqualValues(t, 1001, next(t, s))
	})
}

// lib/pq reports success for a commit that it cancelled while a standby was away.
func TestSuccessAfterTheDeadlineIsNotUsed(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := newLink()
		store.around = func(ctx context.Context, _ string, call func() error) error {
			err := call()
			if store.calls.Load() == 1 {
				<-ctx.Done()
			}
			return err
		}
		s := newGenerator(t, store, core.Config{}).Segment("order")
		assert.ErrorIs(t, failure(t, s), core.ErrTimeout)
		assert.EqualValues(t, 1001, next(t, s))
	})
}
