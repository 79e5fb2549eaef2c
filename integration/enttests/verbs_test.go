package enttests

import (
	"sync"
	"testing"
	"time"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/doc"
	"github.com/idgen/idgen/integration/entdb/shapes/predicate"
	"github.com/idgen/idgen/integration/entdb/shapes/quote"
)

// march is in the last month of Quote's fiscal year 2026.
var march = time.Date(2027, 3, 31, 12, 0, 0, 0, time.UTC)

func draftQuote(t *testing.T, c *shapes.Client, tenant int64) *shapes.Quote {
	t.Helper()
	return c.Quote.Create().SetSlug(unique()).SetTenant(tenant).SetIssuedAt(march).SaveX(t.Context())
}

func issue(t *testing.T, draft *shapes.Quote) *shapes.Quote {
	t.Helper()
	return draft.Update().AssignNumber().SaveX(t.Context())
}

func TestAssignNumbersDrafts(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		first := draftQuote(t, c, 1)
		require.Nil(t, first.Number)
		require.Equal(t, 1, c.Quote.Query().Where(quote.NumberIsNil()).CountX(ctx))
		issued := first.Update().SetTenant(2).SetPrefix("ACME").AssignNumber().SaveX(ctx)
		assert.Equal(t, "ACME-26/27-1", *issued.Number, "the number goes by the row as the update leaves it")
		assert.Equal(t, "ACME-26/27-1", *issue(t, first).Number, "a double click")

		april := draftQuote(t, c, 2).Update().SetIssuedAt(march.AddDate(0, 0, 1)).SaveX(ctx)
		drafts := shapes.Quotes{draftQuote(t, c, 2), april, first, draftQuote(t, c, 1), draftQuote(t, c, 2)}
		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		tx.Quote.UpdateOne(drafts[4]).AssignNumber().ExecX(ctx)
		require.NoError(t, tx.Rollback())
		assert.Equal(t, 5, c.Quote.Update().AssignNumber().SaveX(ctx))
		for i, want := range []string{"Q-26/27-2", "Q-27/28-1", "ACME-26/27-1", "Q-26/27-1", "Q-26/27-3"} {
			assert.Equal(t, want, *c.Quote.GetX(ctx, drafts[i].ID).Number)
		}
		assert.Zero(t, c.Quote.Update().Where(quote.NumberIsNil()).AssignNumber().SaveX(ctx))

		undated := c.Quote.Create().SetSlug("undated").SaveX(ctx)
		require.Nil(t, undated.IssuedAt)
		assert.WithinDuration(t, time.Now(), *issue(t, undated).IssuedAt, time.Hour)

		numbered := c.Quote.Create().SetSlug("imported").SetTenant(1).SetIssuedAt(march).SetNumber("OLD-26/27-317")
		require.ErrorIs(t, numbered.Exec(ctx), core.ErrNumberChange)
		require.NoError(t, numbered.Exec(core.WithImport(ctx)))
		assert.Equal(t, "Q-26/27-318", *issue(t, draftQuote(t, c, 1)).Number)
	})
}

func TestTheSameDraftsAreIssuedAtOnce(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{Core: core.Config{WaitTimeout: time.Minute}})
		c := s.orders(t)
		c.Draft.MapCreateBulk(make([]int, 5), func(d *ent.DraftCreate, _ int) { d.SetTenant(1) }).ExecX(ctx)
		var wg sync.WaitGroup
		for range 4 {
			wg.Go(func() {
				for _, draft := range c.Draft.Query().AllX(ctx) {
					if issued, err := draft.Update().AssignNumber().Save(ctx); assert.NoError(t, err) {
						assert.Equal(t, c.Draft.GetX(ctx, draft.ID).Number, issued.Number)
					}
				}
			})
		}
		wg.Wait()
		assert.Equal(t, []string{"1", "2", "3", "4", "5"}, s.texts(t, "SELECT number FROM drafts ORDER BY number"))
	})
}

func TestPeekAndSetNext(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, like := t.Context(), &shapes.Quote{Tenant: 1, Prefix: "Q", IssuedAt: &march}
		peek := func(c *shapes.Client, row *shapes.Quote) string {
			text, err := c.Quote.PeekNumber(ctx, row)
			require.NoError(t, err)
			return text
		}
		assert.Equal(t, []string{"Q-26/27-1", "Q-26/27-1"}, []string{peek(c, like), peek(c, like)})
		require.NoError(t, c.Quote.SetNextNumber(ctx, like, 900))
		require.NoError(t, c.Quote.SetNextNumber(ctx, like, 318))
		assert.Equal(t, "Q-26/27-1", peek(c, &shapes.Quote{Tenant: 2, Prefix: "Q", IssuedAt: &march}))
		issued := issue(t, draftQuote(t, c, 1))
		assert.Equal(t, "Q-26/27-318", *issued.Number)
		require.ErrorIs(t, c.Quote.SetNextNumber(ctx, like, 318), core.ErrNumberChange)

		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		tx.Quote.DeleteOne(issued).ExecX(ctx)
		require.NoError(t, tx.Client().Quote.SetNextNumber(ctx, like, 318))
		assert.Equal(t, "Q-26/27-318", peek(tx.Client(), like))
		require.NoError(t, tx.Rollback())
		assert.Equal(t, "Q-26/27-319", peek(c, like))

		next, err := c.Doc.PeekNumber(ctx, c.Doc.Create().SetSlug("no shop").SaveX(ctx))
		require.NoError(t, err)
		assert.Equal(t, "INV-0002", next, "its scope is NULL")
	})
}

func TestReassignMovesARow(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		from, to := c.Shop.Create().SaveX(ctx), c.Shop.Create().SaveX(ctx)
		newDoc(t, c, to)
		d := newDoc(t, c, from).Update().SetShop(to).SetNote("moved").ReassignNumber().SaveX(ctx)
		assert.Equal(t, "moved", d.Note)
		assert.Equal(t, "INV-0002", d.Number)
		assertUnchanged(t, c, d, "")

		visit := c.Visit.Create().SetSlug("a").SaveX(ctx)
		c.Visit.Create().SetSlug("b").SetDesk("b").ExecX(ctx)
		visit.Update().SetDesk("b").ReassignTurn().ExecX(ctx)
		assert.Equal(t, []string{"2"}, s.texts(t, "SELECT turn FROM visits WHERE slug = 'a' AND desk = 'b'"))
	})
}

func TestAssignNumbersOldRows(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		s.exec(t, "INSERT INTO docs (id, slug, note) VALUES (90, 'a', ''), (91, 'b', '')")
		c.Doc.Update().AssignNumber(doc.BySlug(entsql.OrderDesc())).AssignSerial().ExecX(ctx)
		last := c.Doc.GetX(ctx, 90)
		assert.Equal(t, []any{"INV-0002", int64(2)}, []any{last.Number, last.Serial})
	})
}

func TestAuditFindsGaps(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		whole, holed := c.Shop.Create().SaveX(ctx), c.Shop.Create().SaveX(ctx)
		audit := func(c *shapes.Client, where ...predicate.Doc) core.Audit {
			found, err := c.Doc.AuditNumber(ctx, where...)
			require.NoError(t, err)
			return found
		}
		docs := []*shapes.Doc{newDoc(t, c, holed), newDoc(t, c, holed), newDoc(t, c, holed), newDoc(t, c, whole)}
		assert.True(t, audit(c).OK())
		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		tx.Doc.DeleteOne(docs[1]).ExecX(ctx)
		assert.False(t, audit(tx.Client()).OK())
		require.NoError(t, tx.Commit())

		found := audit(c, doc.ShopID(holed.ID), doc.SlugNEQ("?"))
		require.Len(t, found.Findings, 1)
		assert.Equal(t, []any{core.FindingMissing, int64(2)}, []any{found.Findings[0].Kind, found.Findings[0].First})
		narrowed := audit(c, doc.HasShopWith(func(s *entsql.Selector) { s.Where(entsql.EQ(s.C("id"), whole.ID)) }))
		assert.True(t, narrowed.OK() && len(narrowed.Counters) == 1, narrowed)
	})
}

func TestBadInputToTheVerbs(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, draft, gone := t.Context(), draftQuote(t, c, 1), draftQuote(t, c, 1)
		c.Quote.DeleteOne(gone).ExecX(ctx)
		assert.True(t, shapes.IsNotFound(gone.Update().AssignNumber().Exec(ctx)))
		assert.True(t, shapes.IsNotFound(gone.Update().SetPrefix("X").AssignNumber().Exec(ctx)))
		_, peekErr := c.Quote.PeekNumber(ctx, nil)
		_, nilErr := c.Quote.AuditNumber(ctx, nil)
		_, joinErr := c.Quote.AuditNumber(ctx, func(s *entsql.Selector) { s.Join(entsql.Table("shops")) })
		narrow := func(u *entsql.UpdateBuilder) { u.Where(entsql.EQ("prefix", "X")) }
		for i, c := range []struct {
			err   error
			cause string
		}{
			{c.Quote.Update().AssignNumber(nil).Exec(ctx), "is nil"},
			{c.Quote.Update().SetPrefix("Y").Modify(narrow).AssignNumber().Exec(ctx), "choose them with Where"},
			{c.Quote.SetNextNumber(ctx, draft, 0), "Quote.Number"},
			{c.Quote.SetNextNumber(ctx, nil, 5), "is nil"},
			{peekErr, "is nil"},
			{nilErr, "is nil"},
			{joinErr, "subquery"},
		} {
			assert.ErrorContains(t, c.err, c.cause, "case %d", i)
		}
		assert.Equal(t, "Q-26/27-1", *issue(t, draft).Number, "none of them has used a number")
	})
}
