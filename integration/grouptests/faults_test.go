package grouptests

import (
	"context"
	"database/sql/driver"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/relay"
)

// The condition no longer matches a row that has its number, so a plain second try would not find it.
func TestAfterAnUnknownCommitEachLearnsItsNumber(t *testing.T) {
	for name, fault := range map[string]struct {
		request string
		fate    relay.Fate
	}{
		"reply lost": {"commit", relay.Cut},
		"no reply":   {"commit", relay.Mute},
		"never sent": {"case when", relay.CutAfter},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, 8*time.Second, func(t *testing.T, a *app) {
				defer a.wire.Close() // which ends a muted COMMIT
				bills := a.drafts(t, 1, 1, 1)
				var calls []func() error
				for _, bill := range bills {
					calls = append(calls, a.assignOn(a.db.Where("number IS NULL"), bill))
				}
				struck := make(chan struct{})
				a.once(fault.request, func() relay.Fate {
					close(struck)
					return fault.fate
				})
				succeed(t, a.together(calls...)...)
				<-struck
				for _, bill := range bills {
					require.NotNil(t, bill.Number)
				}
				a.agree(t, bills...)
			})
		})
	}
}

// The group fails when most of the time is over, and its callers must not start to wait afresh.
func TestWaitTimeoutBoundsBothWaysTogether(t *testing.T) {
	const timeout = 4 * time.Second
	each(t, timeout, func(t *testing.T, a *app) {
		bills, release := a.drafts(t, 1, 1), a.holdCounter(t)
		a.once("skip locked", func() relay.Fate {
			time.Sleep(timeout * 3 / 4)
			return relay.Cut
		})
		results := a.together(a.assignAll(bills)...)
		time.AfterFunc(timeout*3/2, release) // a call that waits afresh gets its number
		for _, result := range results {
			err := <-result
			assert.ErrorIs(t, err, core.ErrTimeout)
			assert.NotErrorIs(t, err, context.DeadlineExceeded)
		}
		require.NoError(t, a.assignOn(a.db, bills)())
		a.agree(t, bills...)
	})
}

func TestAGroupThatTimesOutIsCountedAndLetsGo(t *testing.T) {
	each(t, 2*time.Second, func(t *testing.T, a *app) {
		bills, release := a.drafts(t, 1, 1), a.holdCounter(t)
		for _, result := range a.together(a.assignAll(bills)...) {
			assert.ErrorIs(t, <-result, core.ErrTimeout)
		}
		assert.Eventually(t, func() bool {
			return a.pool.Stats().InUse == 1 && a.ids.Generator().Stats().Gapless[0].Timeouts == 1
		}, patient, 10*time.Millisecond)
		release()
		a.agree(t, bills...)
	})
}

func TestAGroupEndsWhenAllHaveLeft(t *testing.T) {
	each(t, time.Hour, func(t *testing.T, a *app) {
		bill := a.drafts(t, 1)[0]
		a.holdCounter(t)
		ctx, cancel := context.WithCancel(t.Context())
		result := a.together(a.assignIn(ctx, bill))[0]
		cancel()
		require.ErrorIs(t, <-result, context.Canceled)
		assert.Eventually(t, func() bool { return a.pool.Stats().InUse == 1 }, patient, 10*time.Millisecond)
	})
}

func TestCloseEndsAGroupThatWaits(t *testing.T) {
	each(t, patient, func(t *testing.T, a *app) {
		bills := a.drafts(t, 1, 1)
		a.holdCounter(t)
		results := a.together(a.assignAll(bills)...)
		time.Sleep(200 * time.Millisecond) // for the group to come to the counter
		require.NoError(t, a.ids.Close())
		for _, result := range results {
			assert.ErrorIs(t, <-result, core.ErrClosed)
		}
	})
}

// touchy is a scope whose value 13 can be scanned, but not sent.
type touchy int64

func (v touchy) Value() (driver.Value, error) {
	if v == 13 {
		panic("unlucky")
	}
	return int64(v), nil
}

func TestAPanicReachesOnlyTheCallerWhoseRowCausesIt(t *testing.T) {
	type TouchyBill struct {
		ID     int64
		Tenant touchy
		Number *int64 `idgen:"gapless,deferred,biz=bill,per=Tenant"`
	}
	each(t, patient, func(t *testing.T, a *app) {
		bills, db := a.drafts(t, 1, 13), a.db.Table("bills").Session(&gorm.Session{})
		_, err := a.ids.Peek(db, &TouchyBill{Tenant: 1}, "Number")
		require.NoError(t, err)
		results := a.together(a.assignOn(db, &TouchyBill{ID: bills[0].ID}), func() (err error) {
			defer func() { err = fmt.Errorf("panic: %v", recover()) }()
			return a.assignOn(db, &TouchyBill{ID: bills[1].ID})()
		})
		succeed(t, results[0])
		assert.EqualError(t, <-results[1], "panic: unlucky")
		a.agree(t)
	})
}
