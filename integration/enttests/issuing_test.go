package enttests

// Assign and Reassign are part of an ordinary update.

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"testing"
	"time"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/privacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/ent/draft"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/doc"
	"github.com/idgen/idgen/integration/entdb/shapes/hook"
	"github.com/idgen/idgen/integration/entdb/shapes/quote"
)

func TestHooksAndPrivacyRulesSeeAnAssign(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		var seen []string
		c.Quote.Use(hook.On(func(next shapes.Mutator) shapes.Mutator {
			return hook.QuoteFunc(func(ctx context.Context, m *shapes.QuoteMutation) (shapes.Value, error) {
				m.SetPrefix("HOOK")
				node, err := next.Mutate(ctx, m)
				if saved, _ := node.(*shapes.Quote); err == nil && m.NumberAssigned() {
					seen = append(seen, *saved.Number)
				}
				return node, err
			})
		}, shapes.OpUpdateOne))
		issue(t, draftQuote(t, c, 1).Update().SetTenant(2).SaveX(ctx))
		assert.Equal(t, []string{"HOOK-26/27-1"}, seen)

		permit := c.Permit.Create().SetTenant(1).SaveX(ctx)
		require.ErrorIs(t, permit.Update().SetTenant(-1).ReassignNumber().Exec(ctx), privacy.Deny)
		assert.Equal(t, []string{"1"}, s.texts(t, "SELECT tenant FROM permits"))
	})
}

func TestAssignFromTheHookOfAnotherEntity(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, offer := t.Context(), draftQuote(t, c, 1)
		d := newDoc(t, c, c.Shop.Create().SaveX(ctx))
		c.Doc.Use(afterSave(func(ctx context.Context, _ shapes.Value) error {
			return offer.Update().AssignNumber().Exec(ctx)
		}))
		d.Update().SetNote("accepted").ExecX(ctx)
		assertUnchanged(t, c, d, "")
		assert.Equal(t, "Q-26/27-1", *c.Quote.GetX(ctx, offer.ID).Number)
	})
}

func TestOnlyOneOfSeveralClicksPassesAPredicate(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{Core: core.Config{WaitTimeout: time.Minute}})
		c := s.orders(t)
		row := c.Draft.Create().SetTenant(1).SaveX(ctx)
		var wg sync.WaitGroup
		for range 6 {
			wg.Go(func() {
				tx, err := c.Tx(ctx)
				if !assert.NoError(t, err) {
					return
				}
				err = tx.Draft.UpdateOne(row).Where(draft.NumberIsNil()).SetNote("issued").AssignNumber().Exec(ctx)
				if err == nil {
					err = tx.PlainItem.Create().Exec(ctx)
				}
				assert.True(t, err == nil || ent.IsNotFound(err), err)
				assert.NoError(t, tx.Commit())
			})
		}
		wg.Wait()
		assert.Equal(t, 1, s.count(t, "plain_items"), "the outbox")
		assert.Equal(t, []string{"1"}, s.texts(t, "SELECT number FROM drafts WHERE note = 'issued'"))
	})
}

func TestASecondAssignSeesPastItsSnapshot(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.Postgres}, func(t *testing.T, d dbtest.Database) {
		ctx, c := t.Context(), newSite(t, d, enthook.Config{}).shapes(t, true)
		id := c.Quote.Create().SetSlug("a").SaveX(ctx).ID
		require.NoError(t, c.PrepareIDs(ctx))
		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		stale := tx.Quote.GetX(ctx, id)
		first := issue(t, c.Quote.GetX(ctx, id))
		second := issue(t, stale)
		require.NoError(t, tx.Commit())
		assert.Equal(t, first.Number, second.Number)
		assert.NotNil(t, second.IssuedAt)
	})
}

func TestAssignNumbersManyRowsInOrder(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		for _, hours := range []int{2, 3, 1, 2} {
			c.Quote.Create().SetSlug(unique()).SetIssuedAt(march.Add(time.Duration(hours) * time.Hour)).ExecX(ctx)
		}
		other := draftQuote(t, c, 1).Update().SetPrefix("other").SaveX(ctx)
		// The update changes what its own predicate matches.
		update := c.Quote.Update().Where(quote.Prefix("Q")).SetPrefix("R")
		assert.Equal(t, 4, update.AssignNumber(quote.ByIssuedAt()).SaveX(ctx))
		assert.Equal(t, []string{"R-26/27-2", "R-26/27-4", "R-26/27-1", "R-26/27-3"},
			s.texts(t, "SELECT number FROM quotes WHERE id <> ? ORDER BY id", other.ID))
		assert.Nil(t, c.Quote.GetX(ctx, other.ID).Number)
	})
}

func TestAssignOverManyScopes(t *testing.T) {
	t.Parallel()
	const rows = 33_000 // more than SQLite has placeholders
	ctx, s := t.Context(), newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	c := s.orders(t)
	s.exec(t, fmt.Sprintf("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d) "+
		"INSERT INTO drafts (id, tenant, note) SELECT i, i %% 100, '' FROM n", rows))
	assert.Equal(t, rows, c.Draft.Update().SetNote("issued").AssignNumber().SaveX(ctx))
	assert.Equal(t, rows, c.Draft.Query().Where(draft.Note("issued"), draft.NumberLTE(rows/100)).CountX(ctx))
}

func TestATransactionThatIsRunAgain(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx, stored := t.Context(), c.Quote.Create().SetSlug("stored").SaveX(t.Context())
		for _, commit := range []bool{false, true} {
			tx, err := c.Tx(ctx)
			require.NoError(t, err)
			issue(t, tx.Quote.Create().SetSlug("new").SaveX(ctx))
			require.NotNil(t, tx.Quote.UpdateOne(stored).AssignNumber().SaveX(ctx).IssuedAt)
			if commit {
				require.NoError(t, tx.Commit())
			} else {
				require.NoError(t, tx.Rollback())
				issue(t, c.Quote.Create().SetSlug("rival").SaveX(ctx))
			}
		}
		assert.Equal(t, []string{"rival", "new", "stored"}, s.texts(t, "SELECT slug FROM quotes ORDER BY number"))
	})
}

func TestAnUpdateDoesNotCommitWithoutItsNumber(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		tab := c.Tab.Create().SetSlug("draft").SetTenant(1).SetZone("Mars/Olympus").SetPeriod("").SetPattern("{n}").SaveX(ctx)
		require.ErrorContains(t, tab.Update().SetSlug("issued").AssignSeq().Exec(ctx), "Tab.Zone")

		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		require.ErrorContains(t, tx.Tab.UpdateOne(tab).AssignSeq().Exec(ctx), "Tab.Zone")
		require.NoError(t, tx.Tag.Create().SetName("a").Exec(ctx), "nothing was written, so the transaction goes on")
		require.ErrorContains(t, tx.Tab.UpdateOne(tab).SetSlug("issued").AssignSeq().Exec(ctx), "rolled back")
		require.Error(t, tx.Commit())
		assert.Equal(t, []string{"draft"}, s.texts(t, "SELECT slug FROM tabs"))
	})
}

func TestAnAssignThatFailsToReadItsEntityCommitsNoNumber(t *testing.T) {
	readsEntity := regexp.MustCompile(`SELECT .id., .slug.* FROM .quotes. WHERE .id. = `)
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		issued, stored := issue(t, draftQuote(t, c, 1)), draftQuote(t, c, 1)
		assign := func(id int) (commit error) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			tx, err := openShapes(t, dialect.Debug(s.drv, func(parts ...any) {
				if readsEntity.MatchString(fmt.Sprint(parts...)) {
					cancel()
				}
			}), sharing(c)).Tx(t.Context())
			require.NoError(t, err)
			require.ErrorIs(t, tx.Quote.UpdateOneID(id).AssignNumber().Exec(ctx), context.Canceled)
			return tx.Commit()
		}
		require.NoError(t, assign(issued.ID), "nothing was written, so the transaction goes on")
		require.Error(t, assign(stored.ID))
		assert.Equal(t, 1, c.Quote.Query().Where(quote.NumberNotNil()).CountX(t.Context()))
	})
}

func TestReassignPassesTheChecksOfAnyUpdate(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		receipt := func(tenant int64) *shapes.Receipt {
			return c.Receipt.Create().SetTenant(tenant).SetPaidAt(march).SaveX(ctx)
		}
		r := receipt(1)
		receipt(2)
		err := r.Update().SetTenant(2).ReassignNumber().Exec(ctx)
		require.ErrorIs(t, err, core.ErrNumberChange)
		assert.ErrorContains(t, err, "Receipt.Line", "the other number has the same scope")
		for range 2 { // the second time nothing happens
			moved := r.Update().SetTenant(2).ClearPaidAt().ReassignNumber().ReassignLine().SaveX(ctx)
			assert.Equal(t, []any{"2027/2", int64(2), march}, []any{moved.Number, moved.Line, moved.PaidAt.UTC()})
		}
		assert.Equal(t, "2027/3", receipt(2).Number)
		assert.Equal(t, 3, c.Receipt.Update().SetTenant(3).ReassignNumber().ReassignLine().SaveX(ctx))
		assert.Equal(t, "2027/4", receipt(3).Number)
	})
}

func TestAMoveThatWaitsForARowWhichIsBeingIssued(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		row := c.Draft.Create().SetTenant(1).SaveX(ctx)
		issuer := beginOn(t, c)
		issuer.Draft.UpdateOne(row).AssignNumber().ExecX(ctx)
		moved := make(chan error)
		go func() { moved <- c.Draft.Update().Where(draft.Tenant(1)).SetTenant(2).Exec(ctx) }()
		require.NoError(t, issuer.Commit())
		require.ErrorIs(t, <-moved, core.ErrNumberChange)
		assert.EqualValues(t, 1, c.Draft.GetX(ctx, row.ID).Tenant)
	})
}

func TestALimitedUpdateOfDraftsBesideIssuedRows(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		ctx, c := t.Context(), newSite(t, d, enthook.Config{}).shapes(t, true)
		draftQuote(t, c, 1)
		issue(t, draftQuote(t, c, 1))
		move := func(rows int) *shapes.QuoteUpdate {
			return c.Quote.Update().SetTenant(2).Modify(func(u *entsql.UpdateBuilder) { u.OrderBy("id").Limit(rows) })
		}
		assert.Equal(t, 1, move(1).SaveX(ctx))
		require.ErrorIs(t, move(2).Exec(ctx), core.ErrNumberChange)
	})
}

func TestEdgesMayMoveRowsThatHaveNoNumber(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		s.exec(t, "INSERT INTO docs (id, slug, note) VALUES (90, 'a', ''), (91, 'b', '')")
		shop, other := c.Shop.Create().AddDocIDs(90).SaveX(ctx), c.Shop.Create().SaveX(ctx)
		shop.Update().AddDocIDs(91).RemoveDocIDs(90).ExecX(ctx)
		assert.Equal(t, 91, c.Doc.Query().Where(doc.HasShop()).OnlyIDX(ctx))
		assert.True(t, shapes.IsConstraintError(other.Update().AddDocIDs(91).Exec(ctx)), "it has an owner")
		require.Error(t, c.Shop.Update().AddDocIDs(90).Exec(ctx), "it cannot have two")
		assert.Equal(t, 2, c.Shop.Update().ClearDocs().SaveX(ctx))
		assert.False(t, c.Doc.Query().Where(doc.HasShop()).ExistX(ctx))
		assert.True(t, shapes.IsNotFound(c.Shop.UpdateOneID(999).AddDocIDs(90).Exec(ctx)))
	})
}

func TestATableThatIgnoresARowGivesItsNumberBack(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	c := s.shapes(t, true)
	s.exec(t, "CREATE TRIGGER skip BEFORE INSERT ON docs WHEN NEW.note = 'skip' BEGIN SELECT RAISE(IGNORE); END")
	tx, err := c.Tx(ctx)
	require.NoError(t, err)
	create := func(c *shapes.Client, note string) *shapes.DocCreate {
		return c.Doc.Create().SetSlug(unique()).SetNote(note)
	}
	require.ErrorIs(t, create(tx.Client(), "skip").Exec(ctx), core.ErrUnknownRow)
	require.NoError(t, errors.Join(create(tx.Client(), "").Exec(ctx), tx.Commit()))
	require.Error(t, c.Doc.CreateBulk(create(c, "skip"), create(c, "")).Exec(ctx))
	assert.Equal(t, "INV-0002", create(c, "").SaveX(ctx).Number)
}

func TestEachTenantHasItsOwnSettings(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, aucklandsNewYear := t.Context(), time.Date(2030, 12, 31, 11, 0, 0, 0, time.UTC)
		create := func(slug string, tenant int64, zone, pattern string) *shapes.TabCreate {
			return c.Tab.Create().SetSlug(slug).SetTenant(tenant).SetZone(zone).SetPeriod("year").SetPattern(pattern).
				SetIssuedAt(aucklandsNewYear)
		}
		kiwi := create("kiwi", 1, "Pacific/Auckland", "NZ-{yyyy}-{n:4}").SaveX(ctx)
		india := create("india", 2, "Asia/Kolkata", "{yy}-{yy+1}/{n}").SetFiscal(4).SaveX(ctx)
		next, err := c.Tab.PeekSeq(ctx, kiwi)
		require.NoError(t, err)
		kiwi, india = kiwi.Update().AssignSeq().SaveX(ctx), india.Update().AssignSeq().SaveX(ctx)
		assert.Equal(t, []string{"NZ-2031-0001", "NZ-2031-0001", "30-31/1"}, []string{next, *kiwi.Number, *india.Number})

		require.ErrorIs(t, kiwi.Update().SetZone("UTC").Exec(ctx), core.ErrNumberChange)
		upsert := func(zone string) error {
			return create("kiwi", 1, zone, "NZ-{yyyy}-{n:4}").OnConflictColumns("slug").UpdateNewValues().Exec(ctx)
		}
		require.ErrorIs(t, upsert("UTC"), core.ErrNumberChange)
		require.NoError(t, upsert("Pacific/Auckland"))
		assert.Equal(t, "NZ-2030-0001", *kiwi.Update().SetTenant(3).SetZone("UTC").ReassignSeq().SaveX(ctx).Number)
		imported := create("old", 2, "Asia/Kolkata", "{yy}-{yy+1}/{n}").SetFiscal(4).SetSeq(2).SaveX(core.WithImport(ctx))
		assert.Equal(t, "30-31/2", *imported.Number)
		audit, err := c.Tab.AuditSeq(ctx, func(s *entsql.Selector) { s.Where(entsql.EQ("tenant", 2)) })
		require.NoError(t, err)
		assert.True(t, audit.OK(), audit)
	})
}
