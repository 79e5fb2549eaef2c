package gormtests

// These are about a gapless counter that another transaction holds, or has held.

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestADeadlineDuringTheDrawEndsTheTransaction(t *testing.T) {
	onEngines(t, dbtest.Servers(), gormplugin.Config{}, []any{&Paper{}, &Role{}}, func(t *testing.T, a *app) {
		ok(t, a.Create(&Paper{Ref: "a"}))
		holder, tx := a.Begin(), a.Begin()
		defer holder.Rollback()
		ok(t, holder.Create(&Paper{Ref: "b"}))
		ok(t, tx.Create(&Role{Name: "before"}))
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		require.ErrorIs(t, tx.WithContext(ctx).Create(&Paper{Ref: "late"}).Error, context.DeadlineExceeded)
		ok(t, holder.Commit())
		assert.Error(t, tx.Create(&Paper{Ref: "carries on"}).Error)
		assert.Error(t, tx.Commit().Error)

		ok(t, a.Create(&Paper{Ref: "c"}))
		assert.Equal(t, []string{"a1", "b2", "c3"}, a.papers(t))
		assert.Empty(t, a.roles(t))
	})
}

func TestALaterTransactionCannotGiveANumberBack(t *testing.T) {
	inEveryMode(t, []any{&Paper{}}, func(t *testing.T, a *app) {
		series, err := a.ids.Generator().Series(core.Tag{Strategy: core.StrategyGapless, Biz: "papers"})
		require.NoError(t, err)
		ok(t, a.Create(&Paper{Ref: "a"}))
		_ = a.Transaction(func(tx *gorm.DB) error { // which tries to commit all the same
			assert.Error(t, series.GiveBack(leafdao.WithTx(t.Context(), tx.Statement.ConnPool), core.Row{}, 1, 1))
			return nil
		})
		ok(t, a.Create(&Paper{Ref: "b"}))
		assert.Equal(t, []string{"a1", "b2"}, a.papers(t))
	})
}

func TestTheVerbsWhileACounterIsHeld(t *testing.T) {
	type Note struct {
		ID     int64
		Number *int64 `idgen:"gapless,deferred" gorm:"uniqueIndex"`
	}
	impatient := gormplugin.Config{Core: core.Config{WaitTimeout: time.Second}}
	onEngines(t, dbtest.Servers(), impatient, []any{&Note{}}, func(t *testing.T, a *app) {
		notes := make([]Note, 3)
		ok(t, a.Create(notes))
		require.NoError(t, a.ids.Assign(a.DB, &notes[0], "Number"))
		holder := a.Begin()
		defer holder.Rollback()
		require.NoError(t, a.ids.Assign(holder, &notes[1], "Number"))

		assert.Equal(t, "2", a.peek(t, &Note{}))
		audit, err := a.ids.Audit(a.DB, &Note{}, "Number")
		require.NoError(t, err)
		assert.True(t, audit.OK(), audit)
		assert.ErrorIs(t, a.ids.Assign(a.DB, &notes[1], "Number"), core.ErrTimeout, "waiting for the row")
		assert.ErrorIs(t, a.ids.Assign(a.DB, &notes[2], "Number"), core.ErrTimeout, "waiting for the counter")
		assert.ErrorIs(t, a.ids.SetNext(a.DB, &Note{}, "Number", 9), core.ErrTimeout)
		ok(t, holder.Commit())
		assert.Equal(t, "3", a.peek(t, &Note{}))
	})
}
