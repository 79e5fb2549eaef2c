package enttests

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/schema"
)

func eachShapesClient(t *testing.T, test func(*testing.T, site, *shapes.Client)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		test(t, s, s.shapes(t, true))
	})
}

// afterSave is a hook that acts on what was saved.
func afterSave(act func(context.Context, shapes.Value) error) shapes.Hook {
	return func(next shapes.Mutator) shapes.Mutator {
		return shapes.MutateFunc(func(ctx context.Context, m shapes.Mutation) (shapes.Value, error) {
			node, err := next.Mutate(ctx, m)
			if err != nil {
				return nil, err
			}
			return node, act(ctx, node)
		})
	}
}

func TestEdgeSchemaRowsAddedByItsOwnHook(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		post, first, second := c.Post.Create().SetSlug("a").SaveX(t.Context()), newTag(t, c), newTag(t, c)
		c.Vote.Use(afterSave(func(ctx context.Context, _ shapes.Value) error {
			return c.Post.UpdateOne(post).AddVoterIDs(second).Exec(ctx)
		}))
		require.NoError(t, c.Vote.Create().SetPost(post).SetTagID(first).Exec(t.Context()))
		assert.Equal(t, []string{"1", "2"}, s.texts(t, "SELECT id FROM votes ORDER BY id"))
		assert.NotContains(t, s.texts(t, "SELECT receipt FROM votes"), "")
	})
}

// storedOrUnknown is what a bulk upsert reports for a row that met an existing one.
func (s site) storedOrUnknown(id int64) int64 {
	if s.Dialect == schema.MySQL {
		return 0
	}
	return id
}

func TestAHookAfterABulkUpsertSeesTheStoredIDs(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		old := c.Post.Create().SetSlug("a").SaveX(t.Context())
		seen := map[string]int64{}
		c.Post.Use(afterSave(func(_ context.Context, node shapes.Value) error {
			post, _ := node.(*shapes.Post)
			seen[post.Slug] = post.ID
			return nil
		}))
		c.Post.CreateBulk(c.Post.Create().SetSlug("a"), c.Post.Create().SetSlug("b")).
			OnConflictColumns("slug").
			UpdateNewValues().
			ExecX(t.Context())
		assert.Equal(t, map[string]int64{"a": s.storedOrUnknown(old.ID), "b": 3}, seen)
	})
}

func TestPresetIDsSurviveASkippedRow(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		coin := func(slug string, id core.ID) *shapes.CoinCreate { return c.Coin.Create().SetSlug(slug).SetID(id) }
		coin("a", 10).ExecX(t.Context())
		bulk := c.Coin.CreateBulk(coin("a", 10), coin("b", 11), coin("c", 12))
		bulk.OnConflictColumns("slug").DoNothing()
		coins := bulk.SaveX(t.Context())
		assert.Equal(t, []core.ID{10, 11, 12}, []core.ID{coins[0].ID, coins[1].ID, coins[2].ID})
	})
}

func TestAFailedBulkSavedAgainAsAnUpsert(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		old := c.Post.Create().SetSlug("a").SaveX(t.Context())
		bulk := c.Post.CreateBulk(c.Post.Create().SetSlug("a"), c.Post.Create().SetSlug("b"))
		require.Error(t, bulk.Exec(t.Context()))
		bulk.OnConflictColumns("slug").Ignore()
		assert.Equal(t, s.storedOrUnknown(old.ID), bulk.SaveX(t.Context())[0].ID)
	})
}
