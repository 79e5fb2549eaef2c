package enttests

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/privacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/shapes"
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
		err = tx.Receipt.CreateBulk(receipt(tx.Client(), 2), receipt(tx.Client(), 1)).Exec(ctx)
		require.ErrorIs(t, err, core.ErrUnsupported, "the counters would be locked out of order")
		assert.ErrorContains(t, err, "enthook.LastHook()")
		receipt(tx.Client(), 2).ExecX(ctx)
		require.NoError(t, tx.Commit())
		assert.Len(t, published, 2)
		assert.Equal(t, []string{"2026/1", "2026/2", "2026/3"},
			s.texts(t, "SELECT number FROM receipts WHERE tenant = 2 ORDER BY id"))
	})
}

func TestAClientsHookPublishesTheStoredNumbers(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, _ *shapes.Client) {
		s.db.SetMaxOpenConns(1)
		for name, last := range map[string][]shapes.Hook{
			"in the hook": nil, "LastHook": {enthook.LastHook()}, "installed twice": {s.drv.Hook()},
		} {
			ctx, c, published := t.Context(), hookedShapes(s.drv, s.drv), map[int]string{}
			c.Bill.Use(
				beforeSave(func(ctx context.Context, _ shapes.Mutation) error { // with a pool of one, these must not wait
					return c.Tag.UpdateOneID(newTag(t, c)).SetName(unique()).Exec(ctx)
				}),
				afterSave(func(_ context.Context, node shapes.Value) error {
					bill, _ := node.(*shapes.Bill)
					published[bill.ID] = fmt.Sprint(bill.Number, " ", *bill.Line)
					return nil
				}),
			)
			c.Bill.Use(last...)
			shop := newTag(t, c)
			bill := func() *shapes.BillCreate { return c.Bill.Create().SetSlug(unique()).SetShopID(shop) }
			bill().ExecX(ctx)
			bill().AddPinIDs(newTag(t, c)).ExecX(ctx)
			c.Bill.CreateBulk(bill().SetRegion(name), bill().AddPinIDs(newTag(t, c))).ExecX(ctx)
			require.Len(t, published, 4, name)
			for id, seen := range published {
				stored := c.Bill.GetX(ctx, id)
				assert.Equal(t, fmt.Sprint(stored.Number, " ", *stored.Line), seen, name)
			}
		}
	})
}

func TestAHookThatSetsTheScopeLate(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, _ *shapes.Client) {
		ctx := t.Context()
		shop := newTag(t, hookedShapes(s.drv, s.drv))
		created := 0
		for field, change := range map[string]struct {
			value   any
			refuser string
		}{
			"shop_id": {shop, "Bill.Number"}, "number": {"mine", "Bill.Number"},
			"region": {"us", "Bill.Line"}, "line": {int32(77), "Bill.Line"},
		} {
			c := hookedShapes(s.drv, s.drv)
			c.Bill.Use(beforeSave(func(_ context.Context, m shapes.Mutation) error {
				if slug, _ := m.Field("slug"); slug != "late" {
					return nil
				}
				return m.SetField(field, change.value)
			}))
			bill := func(slug string) *shapes.BillCreate { return c.Bill.Create().SetSlug(slug).SetIssuedAt(newYear) }
			for _, create := range []saver{bill("late"), c.Bill.CreateBulk(bill("late"), bill("other"))} {
				err := create.Exec(ctx)
				require.ErrorIs(t, err, core.ErrUnsupported, field)
				assert.Regexp(t, change.refuser+".*enthook.LastHook", err)
			}
			created++
			assert.Equal(t, fmt.Sprint("INV-2027-000", created), bill(unique()).SaveX(ctx).Number, "its scope is NULL")
		}
		assert.Equal(t, created, s.count(t, "bills"))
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
		// A policy sees no entity, so it is no reason to draw row by row.
		permits := c.Permit.CreateBulk(permit(2), permit(1)).SaveX(ctx)
		assert.Equal(t, []int64{1, 1, 2, 1}, []int64{permits[0].ID, permits[0].Number, permits[1].ID, permits[1].Number})
		assert.Equal(t, 2, s.count(t, "id_gapless"))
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
	case "leave a transaction open":
		_, _ = m.Client().Tx(ctx)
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
			"refuse", "panic", "skip", "nest and refuse", "duplicate", "leave a transaction open", "panic afterwards",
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
		early, late := s.orders(t), hooked(s.drv, s.drv)
		early.Invoice.Use(unruly)
		late.Invoice.Use(unruly, enthook.LastHook())
		require.NoError(t, s.drv.Prepare(ctx, early))
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for range 5 {
					assert.NoError(t, invoices(early, 1, 2).Exec(ctx))
					assert.Error(t, early.Invoice.Create().SetTenant(1).SetNote("refuse").Exec(ctx))
					assert.NoError(t, invoices(late, 2, 1).Exec(ctx))
					assert.NoError(t, early.Event.Create().Exec(ctx))
				}
			})
		}
		wg.Wait()
		s.assertConsecutive(t, 1, 40)
		s.assertConsecutive(t, 2, 40)
		assert.Equal(t, 20, s.count(t, "events"))
	})
}

func TestAHookIgnoresTheEndOfItsTransaction(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	c := s.orders(t)
	first := c.Invoice.Create().SetTenant(1).SaveX(ctx)
	careless := hooked(s.drv, s.drv)
	careless.Invoice.Use(onInvoice(func(ctx context.Context, m *ent.InvoiceMutation, next ent.Mutator) (ent.Value, error) {
		_, err := m.Client().
			ExecContext(ctx, "INSERT OR ROLLBACK INTO invoices SELECT * FROM invoices WHERE id = ?", first.ID)
		require.Error(t, err)
		return next.Mutate(ctx, m)
	}))
	require.Error(t, careless.Invoice.Create().SetTenant(1).Exec(ctx))
	c.Invoice.Create().SetTenant(1).ExecX(ctx)
	s.assertConsecutive(t, 1, 2)
}

// Outside a transaction, all that a later hook writes is in the one that idgen has opened for the number.
func TestNoCreateSucceedsWhoseWritesWereRolledBack(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		first := c.Invoice.Create().SetTenant(1).SaveX(ctx)
		c.Invoice.Use(onInvoice(func(ctx context.Context, m *ent.InvoiceMutation, next ent.Mutator) (ent.Value, error) {
			switch note, _ := m.Note(); note {
			case "find":
				return c.Invoice.Get(ctx, first.ID)
			case "find after a duplicate":
				_, _ = next.Mutate(ctx, m)
				return c.Invoice.Get(ctx, first.ID)
			case "update":
				return c.Invoice.UpdateOne(first).SetTenant(1).Save(ctx)
			case "write and ignore a duplicate":
				c.Event.Create().ExecX(ctx)
				_, _ = next.Mutate(ctx, m)
				return first, nil
			case "roll back":
				defer func(tx *ent.Tx) { _ = tx.Rollback() }(beginOn(t, c))
			}
			return next.Mutate(ctx, m)
		}))
		create := func(note string) *ent.InvoiceCreate { return c.Invoice.Create().SetTenant(1).SetNote(note) }
		for _, harmless := range []saver{create("find"), create("find after a duplicate").SetID(first.ID)} {
			assert.NoError(t, harmless.Exec(ctx))
		}
		for i, lost := range []saver{
			create("update"), create("write and ignore a duplicate").SetID(first.ID), create("roll back"),
		} {
			err := lost.Exec(ctx)
			assert.ErrorIs(t, err, core.ErrUnsupported, i)
			assert.ErrorContains(t, err, "enthook.LastHook()", i)
		}
		create("").ExecX(ctx)
		s.assertConsecutive(t, 1, 2)
	})
}

// The driver is not told of an error that comes while rows are read.
func TestAHookOverlooksADeadlockInItsQuery(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		c.Invoice.Create().SetTenant(1).ExecX(ctx)
		s.rawOrders(t, 1, 2)
		rival := beginOn(t, c) // it has written more, so it is not the victim
		rival.Order.UpdateOneID(2).SetNote("held").ExecX(ctx)
		rival.Event.MapCreateBulk(make([]int, 50), func(*ent.EventCreate, int) {}).ExecX(ctx)

		var wg sync.WaitGroup
		overlook := onInvoice(func(ctx context.Context, m *ent.InvoiceMutation, next ent.Mutator) (ent.Value, error) {
			wg.Go(func() { assert.NoError(t, errors.Join(rival.Invoice.Create().SetTenant(1).Exec(ctx), rival.Commit())) })
			rows, err := m.Client().QueryContext(ctx, "SELECT id, note FROM orders ORDER BY id FOR UPDATE")
			require.NoError(t, err)
			defer func() { _ = rows.Close() }()
			require.Error(t, errors.Join(entsql.ScanSlice(rows, &[]ent.Order{}), rows.Err()))
			return next.Mutate(ctx, m)
		})
		careless := hooked(s.drv, s.drv)
		careless.Invoice.Use(overlook)
		assert.Error(t, careless.Invoice.Create().SetTenant(1).Exec(ctx))
		wg.Wait()
		s.assertConsecutive(t, 1, 2)
	})
}
