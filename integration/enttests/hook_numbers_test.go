package enttests

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"entgo.io/ent/privacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/hook"
	entities "github.com/idgen/idgen/integration/entdb/shapes/schema"
)

func TestASchemasHookPublishesTheStoredNumbers(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		var published []string
		outside := s.Open(t)
		ctx := context.WithValue(t.Context(), entities.PublishKey{}, func(v shapes.Value) {
			r, _ := v.(*shapes.Receipt)
			committed := dbtest.Value[int](t, outside, "SELECT COUNT(*) FROM receipts")
			published = append(published, fmt.Sprint(r.Tenant, " ", r.Number, " ", r.Line, " of ", committed))
		})
		receipt := func(c *shapes.Client, tenant int64) *shapes.ReceiptCreate {
			return c.Receipt.Create().SetTenant(tenant).SetPaidAt(newYear)
		}
		s.db.SetMaxOpenConns(1)
		receipt(c, 1).ExecX(ctx)
		c.Receipt.CreateBulk(receipt(c, 1), receipt(c, 2), receipt(c, 1), receipt(c, 3)).ExecX(ctx)
		assert.Equal(t, []string{
			"1 2026/1 1 of 1", "3 2026/1 1 of 5", "1 2026/3 3 of 5", "2 2026/1 1 of 5", "1 2026/2 2 of 5",
		}, published)

		published = nil
		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		receipt(tx.Client(), 2).ExecX(ctx)
		tx.Receipt.CreateBulk(receipt(tx.Client(), 2), receipt(tx.Client(), 1)).ExecX(ctx)
		receipt(tx.Client(), 2).ExecX(ctx)
		require.NoError(t, tx.Commit())
		assert.Len(t, published, 4)
		assert.Equal(t, []string{"2026/1", "2026/2", "2026/3", "2026/4"},
			s.texts(t, "SELECT number FROM receipts WHERE tenant = 2 ORDER BY id"))
	})
}

func TestAClientsHookPublishesTheStoredNumbers(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		s.db.SetMaxOpenConns(1)
		ctx, published := t.Context(), map[int]string{}
		c.Bill.Use(
			beforeSave(func(ctx context.Context, m shapes.Mutation) error { // with a pool of one, these must not wait
				number, _ := m.Field("number")
				assert.Empty(t, number, "it depends on its row")
				return c.Tag.UpdateOneID(newTag(t, c)).SetName(unique()).Exec(ctx)
			}),
			func(next shapes.Mutator) shapes.Mutator {
				return hook.BillFunc(func(ctx context.Context, m *shapes.BillMutation) (shapes.Value, error) {
					node, err := next.Mutate(ctx, m)
					bill, _ := node.(*shapes.Bill)
					number, _ := m.Number()
					assert.Equal(t, bill.Number, number, "the mutation has it too")
					published[bill.ID] = fmt.Sprint(bill.Number, " ", *bill.Line)
					return node, err
				})
			},
		)
		shop := newTag(t, c)
		bill := func() *shapes.BillCreate { return c.Bill.Create().SetSlug(unique()).SetShopID(shop) }
		bill().ExecX(ctx)
		bill().AddPinIDs(newTag(t, c)).ExecX(ctx)
		c.Bill.CreateBulk(bill().SetRegion("us"), bill().AddPinIDs(newTag(t, c))).ExecX(ctx)
		require.Len(t, published, 4)
		for id, seen := range published {
			stored := c.Bill.GetX(ctx, id)
			assert.Equal(t, fmt.Sprint(stored.Number, " ", *stored.Line), seen)
		}
	})
}

func TestAHookMaySetWhatANumberDependsOn(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, shop := t.Context(), newTag(t, c)
		changes := map[string]any{"shop_id": shop, "number": "mine", "region": "us", "line": int32(77)}
		c.Bill.Use(beforeSave(func(_ context.Context, m shapes.Mutation) error {
			slug, _ := m.Field("slug")
			if value, changed := changes[fmt.Sprint(slug)]; changed {
				return m.SetField(fmt.Sprint(slug), value)
			}
			return nil
		}))
		bill := func(slug string) *shapes.BillCreate { return c.Bill.Create().SetSlug(slug).SetIssuedAt(newYear) }
		var got []string
		for _, b := range c.Bill.CreateBulk(bill("line"), bill("plain"), bill("shop_id"), bill("region")).SaveX(ctx) {
			got = append(got, fmt.Sprint(b.Number, " ", *b.Line))
		}
		assert.Equal(t, []string{"INV-2027-0001 77", "INV-2027-0002 78", "INV-2027-0001 79", "INV-2027-0003 1"}, got)
		require.ErrorIs(t, bill("number").Exec(ctx), core.ErrNumberChange)
	})
}

func TestARefusedCreateLeavesNoTrace(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		permit := func(tenant int64) *shapes.PermitCreate { return c.Permit.Create().SetTenant(tenant) }
		require.ErrorIs(t, permit(-1).SetID(1e15).Exec(ctx), privacy.Deny)
		require.ErrorIs(t,
			c.Permit.CreateBulk(permit(1).SetID(1e15), permit(-1).SetID(5).SetNumber(70)).Exec(core.WithImport(ctx)),
			privacy.Deny)
		permits := c.Permit.CreateBulk(permit(2), permit(1)).SaveX(ctx)
		assert.Equal(t, []int64{1, 1, 2, 1}, []int64{permits[0].ID, permits[0].Number, permits[1].ID, permits[1].Number})
		assert.Equal(t, 2, len(s.texts(t, "SELECT counter FROM id_gapless WHERE counter LIKE 'permit%'")))
	})
}

func onInvoice(do func(context.Context, *ent.InvoiceMutation, ent.Mutator) (ent.Value, error)) ent.Hook {
	return func(next ent.Mutator) ent.Mutator {
		return ent.MutateFunc(func(ctx context.Context, m ent.Mutation) (ent.Value, error) {
			invoice, _ := m.(*ent.InvoiceMutation)
			return do(ctx, invoice, next)
		})
	}
}

// unruly does to a create what its note says.
var unruly = onInvoice(func(ctx context.Context, m *ent.InvoiceMutation, next ent.Mutator) (ent.Value, error) {
	switch note, _ := m.Note(); note {
	case "refuse":
		return nil, errors.New("refused")
	case "panic":
		panic("before")
	case "skip":
		return &ent.Invoice{}, nil
	case "nest and refuse":
		return nil, errors.Join(errors.New("refused"), m.Client().Invoice.Create().SetTenant(1).Exec(ctx))
	case "panic afterwards":
		defer panic("afterwards")
	}
	return next.Mutate(ctx, m)
})

func TestLaterHooksLeaveNoGap(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		c.Invoice.Use(unruly)
		first := c.Invoice.Create().SetTenant(1).SaveX(ctx)
		misbehave := func(c *ent.Client, note string) {
			invoice := func() *ent.InvoiceCreate { return c.Invoice.Create().SetTenant(1) }
			odd := invoice().SetNote(note)
			if note == "duplicate" {
				odd.SetID(first.ID)
			}
			for _, create := range []saver{odd, c.Invoice.CreateBulk(invoice(), odd, invoice())} {
				func() {
					defer func() { _ = recover() }()
					_ = create.Exec(ctx)
				}()
				_ = invoice().Exec(ctx) // which fails if the transaction is over
			}
		}
		for _, note := range []string{
			"refuse", "panic", "skip", "nest and refuse", "duplicate", "panic afterwards",
		} {
			before := s.count(t, "invoices")
			misbehave(c, note)
			require.GreaterOrEqual(t, s.count(t, "invoices"), before+2, note)
			tx, err := c.Tx(ctx)
			require.NoError(t, err)
			misbehave(tx.Client(), note)
			if err := tx.Commit(); note == "refuse" || note == "panic" || note == "skip" {
				require.NoError(t, err, note)
			}
			c.Invoice.Create().SetTenant(1).ExecX(ctx)
			s.assertConsecutive(t, 1, s.count(t, "invoices"))
			require.Zero(t, s.db.Stats().InUse, note)
		}
	})
}

func TestConcurrentCreatesWithALaterHook(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{Core: core.Config{WaitTimeout: time.Minute}})
		c := s.orders(t)
		c.Invoice.Use(unruly)
		require.NoError(t, c.PrepareIDs(ctx))
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for range 5 {
					assert.NoError(t, invoices(c, 1, 2).Exec(ctx))
					assert.Error(t, c.Invoice.Create().SetTenant(1).SetNote("refuse").Exec(ctx))
					assert.NoError(t, invoices(c, 2, 1).Exec(ctx))
					assert.NoError(t, c.Event.Create().Exec(ctx))
				}
			})
		}
		wg.Wait()
		s.assertConsecutive(t, 1, 40)
		s.assertConsecutive(t, 2, 40)
		assert.Equal(t, 20, s.count(t, "events"))
	})
}
