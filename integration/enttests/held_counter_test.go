package enttests

// These are about a gapless counter that another transaction holds, or has held.

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/leafdao"
)

func beginOn(t *testing.T, c *ent.Client) *ent.Tx {
	t.Helper()
	tx, err := c.Tx(t.Context())
	require.NoError(t, err)
	return tx
}

func TestADeadlineEndsDuringTheDraw(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		s.orders(t).Invoice.Create().SetTenant(1).ExecX(ctx)
		for _, c := range withAndWithoutHook(t, s.drv, s.cfg) {
			holder, tx := beginOn(t, c), beginOn(t, c)
			holder.Invoice.Create().SetTenant(1).ExecX(ctx)
			short, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
			require.ErrorIs(t, tx.Invoice.Create().SetTenant(1).Exec(short), context.DeadlineExceeded)
			cancel()
			require.NoError(t, holder.Commit())
			assert.Error(t, tx.Invoice.Create().SetTenant(1).Exec(ctx))
			assert.Error(t, tx.Commit())
			c.Invoice.Create().SetTenant(1).ExecX(ctx)
		}
		s.assertConsecutive(t, 1, 5)
	})
}

func TestALaterTransactionCannotGiveANumberBack(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		c.Invoice.Create().SetTenant(1).ExecX(ctx)
		series, err := c.IDGenerator().Series(core.Tag{Strategy: core.StrategyGapless, Biz: "invoice", Per: "tenant"})
		require.NoError(t, err)
		tx := beginOn(t, c)
		assert.Error(t, series.GiveBack(leafdao.WithTx(ctx, tx), core.Row{Per: []core.Value{{Text: "1"}}}, 1, 1))
		_ = tx.Commit()
		c.Invoice.Create().SetTenant(1).ExecX(ctx)
		s.assertConsecutive(t, 1, 2)
	})
}

func TestTheVerbsWhileACounterIsHeld(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{Core: core.Config{WaitTimeout: time.Second}})
		c := s.orders(t)
		drafts := c.Draft.MapCreateBulk(make([]int, 3), func(d *ent.DraftCreate, _ int) { d.SetTenant(1) }).SaveX(ctx)
		require.NoError(t, c.Draft.UpdateOne(drafts[0]).AssignNumber().Exec(ctx))
		holder := beginOn(t, c)
		require.NoError(t, holder.Client().Draft.UpdateOne(drafts[1]).AssignNumber().Exec(ctx))

		next, err := c.Draft.PeekNumber(ctx, drafts[2])
		require.NoError(t, err)
		assert.Equal(t, "2", next)
		audit, err := c.Draft.AuditNumber(ctx)
		require.NoError(t, err)
		assert.True(t, audit.OK(), audit)
		assert.ErrorIs(t, c.Draft.UpdateOne(drafts[1]).AssignNumber().Exec(ctx), core.ErrTimeout, "waiting for the row")
		assert.ErrorIs(t, c.Draft.Update().AssignNumber().Exec(ctx), core.ErrTimeout, "waiting for one of many rows")
		assert.ErrorIs(t, c.Draft.UpdateOne(drafts[2]).AssignNumber().Exec(ctx), core.ErrTimeout, "waiting for the counter")
		assert.ErrorIs(t, c.Draft.SetNextNumber(ctx, drafts[2], 9), core.ErrTimeout)
		require.NoError(t, holder.Commit())
		require.NoError(t, c.Draft.UpdateOne(drafts[2]).AssignNumber().Exec(ctx))
		assert.Equal(t, []string{"1", "2", "3"}, s.texts(t, "SELECT number FROM drafts ORDER BY number"))
	})
}
