package enttests

// A number depends only on its stored row, and the database is its last guard.

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/bill"
	"github.com/idgen/idgen/integration/entdb/shapes/entry"
	"github.com/idgen/idgen/schema"
)

func TestATableThatLacksTheDeclaredIndexIsRefused(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		if d.Dialect == schema.MySQL {
			s.exec(t, "DROP INDEX invoice_tenant_number ON invoices")
		} else {
			s.exec(t, "DROP INDEX invoice_tenant_number")
		}
		err := c.Invoice.Create().SetTenant(1).Exec(ctx)
		require.ErrorIs(t, err, core.ErrInvalidTag)
		assert.Regexp(t, "Invoice.Number: .*CREATE UNIQUE INDEX", err)
		assert.Zero(t, s.count(t, "invoices"))
	})
}

func TestRowsThatRawSQLLoadsAboveACounterAreNotRepeated(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		c.Invoice.Create().SetTenant(1).ExecX(ctx)
		s.exec(t, "INSERT INTO invoices (id, tenant, number, note) VALUES (1, 1, 2, ''), (2, 1, 3, '')")
		create := c.Invoice.Create().SetTenant(1)
		require.ErrorIs(t, create.Exec(ctx), core.ErrIDTaken)
		require.NoError(t, create.Exec(ctx))
		s.assertConsecutive(t, 1, 4)
	})
}

func TestAReloadedRowHasTheSameYear(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, newYearInWarsaw := t.Context(), time.Date(2026, 12, 31, 23, 0, 0, 0, time.UTC)
		for i, zone := range []*time.Location{time.UTC, time.FixedZone("", 3600), time.FixedZone("", -8*3600)} {
			created := c.Receipt.Create().SetTenant(1).SetPaidAt(newYearInWarsaw.In(zone)).SaveX(ctx)
			next, err := c.Receipt.PeekNumber(ctx, c.Receipt.GetX(ctx, created.ID))
			require.NoError(t, err)
			assert.Equal(t, []string{fmt.Sprint("2027/", i+1), fmt.Sprint("2027/", i+2)}, []string{created.Number, next})
		}
	})
}

func TestADateIsTakenAsItIsStored(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		created := c.Entry.Create().SetBookedOn(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)).SaveX(ctx)
		next, err := c.Entry.PeekFolio(ctx, c.Entry.GetX(ctx, created.ID))
		require.NoError(t, err)
		assert.Equal(t, []string{"2027-1", "2027-2"}, []string{created.Folio, next}, "the tag's zone is west of Greenwich")

		undated := c.Entry.Create().SaveX(ctx) // both of its required fields come from idgen
		assert.Equal(t, undated.BookedOn.Format(time.DateOnly), c.Entry.GetX(ctx, undated.ID).BookedOn.Format(time.DateOnly))
		assert.True(t, shapes.IsValidationError(c.Entry.Create().SetFolio("").Exec(ctx)), "a given value is validated")
	})
}

func TestAPostgresTimestampWithAZoneHoldsUTC(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), newSite(t, dbtest.Postgres.Create(t), enthook.Config{}).shapes(t, true)
	lateInUTC := time.Date(2027, 3, 1, 23, 30, 0, 0, time.UTC)
	require.ErrorIs(t, c.Entry.Create().SetPostedAt(lateInUTC.In(time.FixedZone("", 3600))).Exec(ctx), core.ErrInvalidRow)
	created := c.Entry.Create().SetPostedAt(lateInUTC).SaveX(ctx)
	assert.Equal(t, "20270302-1", *created.Update().AssignBatch().SaveX(ctx).Batch)
}

func TestAssignTakesKeysThatAreUUIDs(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		for _, hours := range []int{3, 1, 2} {
			c.Entry.Create().SetPostedAt(march.Add(time.Duration(hours) * time.Hour)).ExecX(ctx)
		}
		c.Entry.Update().AssignBatch(entry.ByPostedAt()).ExecX(ctx)
		assert.Equal(t, []string{"20270331-1", "20270331-2", "20270331-3"},
			s.texts(t, "SELECT batch FROM entries ORDER BY posted_at"))
	})
}

// ent's times have no fraction on MySQL, which rounds them.
func TestATimeThatItsColumnRoundsIntoTheNextYear(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, warsaw := t.Context(), time.FixedZone("", 3600)
		r := c.Receipt.Create().SetTenant(1).SetPaidAt(time.Date(2026, 12, 31, 23, 59, 59, 7e8, warsaw)).SaveX(ctx)
		assert.Equal(t, fmt.Sprint(c.Receipt.GetX(ctx, r.ID).PaidAt.In(warsaw).Year(), "/1"), r.Number)
		require.NoError(t, r.Update().SetPaidAt(r.PaidAt).Exec(ctx))
		audit, err := c.Receipt.AuditNumber(ctx)
		require.NoError(t, err)
		assert.True(t, audit.OK(), audit)
	})
}

func TestTimesRiseWithGaplessNumbers(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		var ticks atomic.Int64
		now := func() time.Time { return march.Add(time.Duration(ticks.Add(1)) * time.Second) }
		ctx := t.Context()
		c := newSite(t, d, enthook.Config{Core: core.Config{Now: now, WaitTimeout: time.Minute}}).shapes(t, true)
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() {
				for range 4 {
					assert.NoError(t, c.Bill.Create().SetSlug(unique()).Exec(ctx))
				}
			})
		}
		wg.Wait()
		bills := c.Bill.Query().Order(bill.ByNumber()).AllX(ctx)
		assert.True(t, slices.IsSortedFunc(bills, func(a, b *shapes.Bill) int { return a.IssuedAt.Compare(b.IssuedAt) }))
	})
}

func TestSnowflakesMustSortAfterTheirTable(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		old, err := core.TwitterLayout().Compose(time.Now().Add(-time.Hour), 1, 0)
		require.NoError(t, err)
		s.exec(t, fmt.Sprintf("INSERT INTO events (id, note) VALUES (%d, '')", old))
		assert.ErrorContains(t, c.PrepareIDs(ctx), "TwitterLayout")
		assert.ErrorContains(t, c.Event.Create().Exec(ctx), "TwitterLayout")
		cured := openOrders(t, s.drv, enthook.Config{Core: core.Config{Layout: core.TwitterLayout()}})
		assert.Greater(t, cured.Event.Create().SaveX(ctx).ID, old)
	})
}

func TestAStringSnowflakeIsPadded(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		c.Post.Create().SetSlug("a").AddVoterIDs(newTag(t, c)).ExecX(t.Context())
		assert.Len(t, s.texts(t, "SELECT receipt FROM votes")[0], 19)
	})
}

func TestTheIDsOfDeletedRowsDoNotReturn(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		s.exec(t, "INSERT INTO legacies (id, slug) VALUES (600, 'kept'), (605, 'deleted')")
		if s.Dialect == schema.Postgres {
			s.texts(t, "SELECT setval(pg_get_serial_sequence('legacies', 'id'), 605)")
		}
		s.exec(t, "DELETE FROM legacies WHERE id = 605")
		assert.Equal(t, 606, c.Legacy.Create().SetSlug("new").SaveX(t.Context()).ID)
	})
}

func TestOldNumbersThatTheTagCannotReadAreRefused(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		s.exec(t, "INSERT INTO docs (id, slug, note, number) VALUES (90, 'a', '', 'Rechnung 317')")
		create := c.Doc.Create().SetSlug("new")
		require.ErrorContains(t, create.Exec(ctx), "SetNext")
		require.NoError(t, c.Doc.SetNextNumber(ctx, &shapes.Doc{}, 318))
		assert.Equal(t, "INV-0318", create.SaveX(ctx).Number)
	})
}
