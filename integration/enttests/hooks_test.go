package enttests

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/ent/hook"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/leafdao"
)

func onOrder(do func(context.Context, *ent.OrderMutation, ent.Mutator) (ent.Value, error)) ent.Hook {
	return func(next ent.Mutator) ent.Mutator {
		return hook.OrderFunc(func(ctx context.Context, m *ent.OrderMutation) (ent.Value, error) { return do(ctx, m, next) })
	}
}

func TestHooksSeeTheIDAndCreateRowsOfTheirOwn(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		client := s.orders(t)
		var seen []int64
		client.Order.Use(onOrder(func(ctx context.Context, m *ent.OrderMutation, next ent.Mutator) (ent.Value, error) {
			id, _ := m.ID()
			seen = append(seen, id)
			// Under the order's context, an auto-increment bulk still needs the database's ids.
			c := m.Client()
			item := c.PlainItem.Create().SaveX(ctx)
			plain := c.PlainOrder.CreateBulk(c.PlainOrder.Create(), c.PlainOrder.Create().AddItems(item)).SaveX(ctx)
			assert.NotZero(t, plain[0].ID)
			assert.Equal(t, plain[1].ID, c.PlainItem.GetX(ctx, item.ID).OrderID)
			c.Event.CreateBulk(c.Event.Create(), c.Event.Create()).ExecX(ctx)
			return next.Mutate(ctx, m)
		}))
		require.NoError(t, inTx(t.Context(), client))
		s.assertFamilies(t, 1)
		assert.Equal(t, dbtest.Column[int64](t, s.db, "SELECT id FROM orders ORDER BY id"), seen)
		assert.Equal(t, 4, s.count(t, "events"))
	})
}

func TestHooksDoNotInheritTheStoresTransaction(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	client := s.orders(t)
	store, ok := client.IDGenerator().Store().(*leafdao.Store)
	require.True(t, ok)
	var scopes []core.Scope
	client.Order.Use(onOrder(func(ctx context.Context, m *ent.OrderMutation, next ent.Mutator) (ent.Value, error) {
		scope, err := store.Scope(ctx)
		require.NoError(t, err)
		scopes = append(scopes, scope)
		return next.Mutate(ctx, m)
	}))
	require.NoError(t, inTx(t.Context(), client))
	assert.Equal(t, []core.Scope{corestore.ScopeCaller, corestore.ScopeCaller}, scopes)
}

func TestAHookMayRetry(t *testing.T) {
	t.Parallel()
	type attempt struct{}
	s := newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	client := s.orders(t)
	var contexts []context.Context
	client.Order.Use(
		onOrder(func(ctx context.Context, m *ent.OrderMutation, next ent.Mutator) (ent.Value, error) {
			_, err := next.Mutate(context.WithValue(ctx, attempt{}, 1), m)
			require.Error(t, err)
			return next.Mutate(context.WithValue(ctx, attempt{}, 2), m)
		}),
		onOrder(func(ctx context.Context, m *ent.OrderMutation, next ent.Mutator) (ent.Value, error) {
			if contexts = append(contexts, ctx); len(contexts) == 1 {
				return nil, errors.New("try again")
			}
			return next.Mutate(ctx, m)
		}),
	)
	assert.EqualValues(t, 1, client.Order.Create().SaveX(t.Context()).ID, "both attempts have the same id")
	assert.Equal(t, 1, contexts[0].Value(attempt{}), "a context never changes")
	assert.Equal(t, 2, contexts[1].Value(attempt{}))
}

func TestAHookMayDropTheContext(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		client := s.orders(t)
		client.Order.Use(onOrder(func(_ context.Context, m *ent.OrderMutation, next ent.Mutator) (ent.Value, error) {
			return next.Mutate(t.Context(), m)
		}))
		require.NoError(t, createFamily(t.Context(), client))
		s.assertFamilies(t, 1)
	})
}

func TestAHookMayWriteAfterAnUpsertThatMetARow(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		s := scene{site: newSite(t, d, enthook.Config{}), owner: owners()[0], inTx: true}
		s.client = s.shapes(t, true)
		slug, _ := s.existing(t)
		audit := newTag(t, s.client)
		var audits []error
		s.client.Post.Use(func(next shapes.Mutator) shapes.Mutator {
			return shapes.MutateFunc(func(ctx context.Context, m shapes.Mutation) (shapes.Value, error) {
				v, err := next.Mutate(ctx, m)
				post, _ := m.(*shapes.PostMutation)
				audits = append(audits, post.Client().Tag.UpdateOneID(audit).SetName(unique()).Exec(ctx))
				return v, err
			})
		})
		_, err := s.saveBulk(t, doNothing, row{slug: slug}, row{slug: unique()})
		require.NoError(t, err)
		_, _ = s.saveOne(t, doNothing, row{slug: slug}) // outside MySQL, ent reports the skipped row
		assert.Equal(t, []error{nil, nil, nil}, audits)
	})
}

func TestABulkUpsertSavedTwiceIsGuardedTwice(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		client := s.shapes(t, false)
		upsert := client.Post.CreateBulk(
			client.Post.Create().SetSlug("a").AddTagIDs(newTag(t, client)),
			client.Post.Create().SetSlug("b").AddTagIDs(newTag(t, client)),
		).OnConflictColumns("slug").DoNothing()
		upsert.ExecX(ctx)
		dbtest.Exec(t, s.db, "DELETE FROM post_tags", "UPDATE posts SET id = id + 100")

		require.ErrorIs(t, upsert.Exec(ctx), core.ErrUnknownRow)
		assert.Zero(t, s.count(t, "post_tags"))
	})
}

func TestUpsertsWithClientFoundRows(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		d.DSN += "&clientFoundRows=true" // an unchanged row then counts as an inserted one does
		s := newSite(t, d, enthook.Config{})
		client := s.shapes(t, false)
		for _, o := range owners() {
			testUpsert(t, scene{site: s, owner: o, client: client})
			testBulkUpsertConflict(t, scene{site: s, owner: o, client: client})
		}
	})
}
