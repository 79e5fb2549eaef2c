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
	"github.com/idgen/idgen/integration/entdb/shapes/quote"
)

// march is in the last month of Quote's fiscal year 2026.
var march = time.Date(2027, 3, 31, 12, 0, 0, 0, time.UTC)

func draftQuote(t *testing.T, c *shapes.Client, tenant int64) *shapes.Quote {
	t.Helper()
	return c.Quote.Create().SetSlug(unique()).SetTenant(tenant).SetIssuedAt(march).SaveX(t.Context())
}

func TestAssignNumbersDrafts(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		first := draftQuote(t, c, 1)
		require.Nil(t, first.Number)
		require.Equal(t, 1, c.Quote.Query().Where(quote.NumberIsNil()).CountX(ctx))
		first = first.Update().SetTenant(2).SetPrefix("ACME").SaveX(ctx)
		stale := *first
		require.NoError(t, s.drv.Assign(ctx, c, first, quote.FieldNumber))
		require.NoError(t, s.drv.Assign(ctx, c, &stale, "Number"), "a double click")
		assert.Equal(t, []string{"ACME-26/27-1", "ACME-26/27-1"}, []string{*first.Number, *stale.Number})

		april := draftQuote(t, c, 2).Update().SetIssuedAt(march.AddDate(0, 0, 1)).SaveX(ctx)
		drafts := shapes.Quotes{draftQuote(t, c, 2), april, first, draftQuote(t, c, 1), draftQuote(t, c, 2)}
		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		require.NoError(t, s.drv.Assign(ctx, tx.Client(), drafts[4], "number"))
		require.NoError(t, tx.Rollback())
		require.NoError(t, s.drv.Assign(ctx, c, drafts, "number"))
		for i, want := range []string{"Q-26/27-2", "Q-27/28-1", "ACME-26/27-1", "Q-26/27-1", "Q-26/27-3"} {
			assert.Equal(t, []string{want, want}, []string{*drafts[i].Number, *c.Quote.GetX(ctx, drafts[i].ID).Number})
		}
		require.NoError(t, s.drv.Assign(ctx, c, []*shapes.Quote{}, "number"))

		undated := c.Quote.Create().SetSlug("undated").SaveX(ctx)
		require.Nil(t, undated.IssuedAt)
		require.NoError(t, s.drv.Assign(ctx, c, undated, "number"))
		assert.WithinDuration(t, time.Now(), *undated.IssuedAt, time.Hour)
		assert.WithinDuration(t, *undated.IssuedAt, *c.Quote.GetX(ctx, undated.ID).IssuedAt, time.Second)

		numbered := c.Quote.Create().SetSlug("imported").SetTenant(1).SetIssuedAt(march).SetNumber("OLD-26/27-317")
		require.ErrorIs(t, numbered.Exec(ctx), core.ErrNumberChange)
		require.NoError(t, numbered.Exec(core.WithImport(ctx)))
		next := draftQuote(t, c, 1)
		require.NoError(t, s.drv.Assign(ctx, c, next, "number"))
		assert.Equal(t, "Q-26/27-318", *next.Number)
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
					if assert.NoError(t, s.drv.Assign(ctx, c, draft, "number")) {
						assert.Equal(t, c.Draft.GetX(ctx, draft.ID).Number, draft.Number)
					}
				}
			})
		}
		wg.Wait()
		assert.Equal(t, []string{"1", "2", "3", "4", "5"}, s.texts(t, "SELECT number FROM drafts ORDER BY number"))
	})
}

func TestPeekAndSetNext(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx, like := t.Context(), &shapes.Quote{Tenant: 1, Prefix: "Q", IssuedAt: &march}
		peek := func(c *shapes.Client, row any) string {
			text, err := s.drv.Peek(ctx, c, row, "number")
			require.NoError(t, err)
			return text
		}
		assert.Equal(t, []string{"Q-26/27-1", "Q-26/27-1"}, []string{peek(c, like), peek(c, like)})
		require.NoError(t, s.drv.SetNext(ctx, c, like, "number", 900))
		require.NoError(t, s.drv.SetNext(ctx, c, like, "number", 318))
		assert.Equal(t, "Q-26/27-1", peek(c, &shapes.Quote{Tenant: 2, Prefix: "Q", IssuedAt: &march}))
		issued := draftQuote(t, c, 1)
		require.NoError(t, s.drv.Assign(ctx, c, issued, "number"))
		assert.Equal(t, "Q-26/27-318", *issued.Number)
		require.ErrorIs(t, s.drv.SetNext(ctx, c, like, "number", 318), core.ErrNumberChange)

		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		tx.Quote.DeleteOne(issued).ExecX(ctx)
		require.NoError(t, s.drv.SetNext(ctx, tx.Client(), like, "number", 318))
		assert.Equal(t, "Q-26/27-318", peek(tx.Client(), like))
		require.NoError(t, tx.Rollback())
		assert.Equal(t, "Q-26/27-319", peek(c, like))

		assert.Equal(t, "INV-0002", peek(c, c.Doc.Create().SetSlug("no shop").SaveX(ctx)), "its scope is NULL")
	})
}

func TestReassignMovesARow(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		from, to := c.Shop.Create().SaveX(ctx), c.Shop.Create().SaveX(ctx)
		newDoc(t, c, to)
		d := newDoc(t, c, from)
		d.ShopID = to.ID
		require.NoError(t, s.drv.Reassign(ctx, c, d, doc.FieldNumber))
		assert.Equal(t, "INV-0002", d.Number)
		assertUnchanged(t, c, d, "")

		visit := c.Visit.Create().SetSlug("a").SaveX(ctx)
		c.Visit.Create().SetSlug("b").SetDesk("b").ExecX(ctx)
		visit.Desk = "b"
		require.NoError(t, s.drv.Reassign(ctx, c, visit, "turn"))
		assert.Equal(t, []string{"2"}, s.texts(t, "SELECT turn FROM visits WHERE slug = 'a' AND desk = 'b'"))
	})
}

func TestAssignNumbersOldRows(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		s.exec(t, "INSERT INTO docs (id, slug, note) VALUES (90, 'a', ''), (91, 'b', '')")
		old := []*shapes.Doc{{ID: 91}, {ID: 90}}
		require.NoError(t, s.drv.Assign(ctx, c, old, doc.FieldNumber))
		require.NoError(t, s.drv.Assign(ctx, c, old, doc.FieldSerial))
		assert.Equal(t, []any{"INV-0002", int64(2)}, []any{old[1].Number, old[1].Serial})
		assertUnchanged(t, c, old[0], "")
		assertUnchanged(t, c, old[1], "")
	})
}

func TestAuditFindsGaps(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		whole, holed := c.Shop.Create().SaveX(ctx), c.Shop.Create().SaveX(ctx)
		audit := func(c *shapes.Client, where ...func(*entsql.Selector)) core.Audit {
			found, err := s.drv.Audit(ctx, c, &shapes.Doc{}, doc.FieldNumber, where...)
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
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx, draft := t.Context(), draftQuote(t, c, 1)
		assign := func(rows any, field string) error { return s.drv.Assign(ctx, c, rows, field) }
		moved, gone := *draft, draftQuote(t, c, 1)
		moved.Tenant = 2
		c.Quote.DeleteOne(gone).ExecX(ctx)
		_, peekErr := s.drv.Peek(ctx, c, &shapes.Visit{}, "turn")
		_, nilErr := s.drv.Audit(ctx, c, draft, "number", nil)
		_, joinErr := s.drv.Audit(ctx, c, draft, "number", func(s *entsql.Selector) { s.Join(entsql.Table("shops")) })
		for i, c := range []struct {
			err   error
			cause string
		}{
			{assign(draft, "numbr"), `"numbr"`},
			{assign(draft, "slug"), "Quote.Slug"},
			{assign(&shapes.Post{ID: 1}, "id"), "Post.ID"},
			{assign(&shapes.Tag{ID: 1}, "name"), "no idgen tag"},
			{assign(&shapes.Misfit{}, "id"), "Misfit.ID"},
			{assign(&shapes.Quote{}, "number"), "key"},
			{assign([]*shapes.Quote{draft, gone}, "number"), "Quote.Number"},
			{assign(&moved, "number"), "Quote.Tenant"},
			{assign(nil, "number"), "pass an entity"},
			{assign(*draft, "number"), "pass an entity"},
			{assign([]*shapes.Quote{draft, nil}, "number"), "is nil"},
			{assign(&ent.Draft{ID: 1}, "number"), "that has the entity"},
			{s.drv.Assign(ctx, nil, draft, "number"), "no generated *ent.Client"},
			{s.drv.Assign(ctx, c.Quote, draft, "number"), "no generated *ent.Client"},
			{s.drv.Assign(ctx, hookedShapes(s.drv, bare(s.Database, s.db)), draft, "number"), "enthook.Wrap"},
			{s.drv.SetNext(ctx, c, draft, "number", 0), "Quote.Number"},
			{s.drv.SetNext(ctx, c, []*shapes.Quote{}, "number", 5), "one row"},
			{peekErr, "gapless"},
			{nilErr, "is nil"},
			{joinErr, "subquery"},
		} {
			assert.ErrorContains(t, c.err, c.cause, "case %d", i)
		}
		require.Nil(t, draft.Number)
		require.NoError(t, assign(draft, "number"))
		assert.Equal(t, "Q-26/27-1", *draft.Number, "none of them has used a number")
	})
}
