package overflow

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestTwoConnectionsMayBeOverTheLimit(t *testing.T) {
	db := fullPool(t, fakeDriver{})
	overflows := 0
	for range slots {
		_, release, err := Conn(t.Context(), db, Options{OnOverflow: func() { overflows++ }})
		require.NoError(t, err)
		defer release()
	}
	assert.Equal(t, slots, overflows)
	assert.Equal(t, 1, db.Stats().MaxOpenConnections)

	ctx, cancel := context.WithTimeout(t.Context(), 3*queuePatience)
	defer cancel()
	_, _, err := Conn(ctx, db, Options{})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	_, _, err = Conn(t.Context(), db, Options{Strict: true})
	assert.ErrorIs(t, err, core.ErrPoolFull)
}

func TestASlowCloseHoldsUpNoOtherPool(t *testing.T) {
	closing, closed := make(chan struct{}), make(chan struct{})
	slow := fullPool(t, fakeDriver{onClose: sync.OnceFunc(func() {
		close(closing)
		<-closed
	})})
	_, releaseSlowly, err := Conn(t.Context(), slow, Options{})
	require.NoError(t, err)
	go releaseSlowly()
	<-closing
	giveUp := time.AfterFunc(20*time.Second, func() { close(closed) })

	_, release, err := Conn(t.Context(), fullPool(t, fakeDriver{}), Options{})
	require.NoError(t, err)
	release()
	require.True(t, giveUp.Stop(), "it waited for the other pool's Close")
	close(closed)
}

func TestRivalsNeverTakeMoreThanTheSlots(t *testing.T) {
	var open atomic.Int64
	db := fullPool(t, fakeDriver{onDial: func(context.Context) { open.Add(1) }, onClose: func() { open.Add(-1) }})
	var rivals sync.WaitGroup
	for range 16 {
		rivals.Go(func() {
			for range 100 {
				l, err := borrow(t.Context(), db, Options{}, 0)
				if !assert.NoError(t, err) {
					return
				}
				capped := assert.LessOrEqual(t, open.Load(), int64(1+slots))
				l.release()
				if !capped {
					return
				}
			}
		})
	}
	rivals.Wait()
}

func TestAPoolThatHasJustStayedFullIsNotWaitedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := fullPool(t, fakeDriver{})
		waited := func(borrowings int) time.Duration {
			began := time.Now()
			for range borrowings {
				_, release, err := Conn(t.Context(), db, Options{})
				require.NoError(t, err)
				release()
			}
			return time.Since(began)
		}
		assert.Equal(t, queuePatience, waited(200))
		time.Sleep(stuckFor)
		assert.Equal(t, queuePatience, waited(1))
	})
}
