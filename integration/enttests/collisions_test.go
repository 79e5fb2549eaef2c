package enttests

import (
	"context"
	"fmt"
	"testing"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/internal/sqldialect"
	"github.com/idgen/idgen/schema"
)

// Raw SQL writes rows with the next ids in hand. Each way to create must fail once, and leave those rows alone.
func TestNoCreateTakesARowThatArrivedUnseen(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx, tag := t.Context(), newTag(t, c)
		post := func() *shapes.PostCreate { return c.Post.Create().SetSlug(unique()).SetBody("new").AddTagIDs(tag) }
		kept := post().SaveX(ctx)
		preset := func() *shapes.PostCreate { return c.Post.Create().SetID(kept.ID).SetSlug(kept.Slug).SetBody("preset") }
		never := entsql.UpdateWhere(entsql.EQ("body", "never"))
		ways := map[string]func() saver{
			"create":         func() saver { return post() },
			"bulk":           func() saver { return c.Post.CreateBulk(post(), post()) },
			"upsert on slug": func() saver { return post().OnConflictColumns("slug").UpdateNewValues() },
			"upsert on id":   func() saver { return post().OnConflictColumns("id").UpdateNewValues() },
			"ignore":         func() saver { return post().OnConflictColumns("id").Ignore() },
			"do nothing":     func() saver { return post().OnConflict().DoNothing() },
			"nothing on id":  func() saver { return post().OnConflictColumns("id").DoNothing() },
			"update if": func() saver {
				return post().OnConflict(entsql.ConflictColumns("id"), never).UpdateNewValues()
			},
			"bulk with a preset": func() saver {
				return c.Post.CreateBulk(preset(), post()).OnConflictColumns("id").UpdateNewValues()
			},
			"bulk that does nothing": func() saver {
				return c.Post.CreateBulk(c.Post.Create().SetSlug(unique()), c.Post.Create().SetSlug(unique())).
					OnConflict().
					DoNothing()
			},
		}
		if s.Dialect == schema.MySQL {
			delete(ways, "update if") // its upsert has no WHERE
		}
		var raw int
		for name, way := range ways {
			last := post().SaveX(ctx).ID
			for _, id := range []int64{last + 1, last + 3, last + 4} {
				s.rawPost(t, id)
				raw++
			}
			before, save := c.IDGenerator().Stats().Collisions, way()
			err := save.Exec(ctx)
			require.ErrorIs(t, err, core.ErrIDTaken, name)
			require.NoError(t, save.Exec(ctx), "%s, again with the same builder", name)
			require.NoError(t, way().Exec(ctx), name)
			assert.Equal(t, before+1, c.IDGenerator().Stats().Collisions, name)
			assert.Len(t, s.texts(t, "SELECT id FROM posts WHERE body = 'raw'"), raw, name)
			assert.Empty(t, s.texts(t, "SELECT id FROM posts JOIN post_tags ON post_id = id WHERE body = 'raw'"), name)
		}
		assert.Equal(t, "preset", c.Post.GetX(ctx, kept.ID).Body, "a preset still meets its own row")
	})
}

func TestNoUpsertTakesARowByItsStringKeyOrItsNumber(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		first := c.Ticket.Create().SetSlug("first").SaveX(ctx)
		_, err := s.db.ExecContext(ctx, sqldialect.For(s.Dialect).Bind("INSERT INTO tickets (id, slug) VALUES (?, 'raw')"),
			"T`\"-00007001")
		require.NoError(t, err)
		tickets := c.Ticket.CreateBulk(c.Ticket.Create().SetID(first.ID).SetSlug("first"), c.Ticket.Create().SetSlug("new")).
			OnConflictColumns("id").UpdateNewValues().SetBody("updated")
		require.ErrorIs(t, tickets.Exec(ctx), core.ErrIDTaken)
		require.NoError(t, tickets.Exec(ctx))
		assert.Equal(t, []string{"first", "raw", "new"}, s.texts(t, "SELECT slug FROM tickets ORDER BY id"))
		assert.Equal(t, []string{"first"}, s.texts(t, "SELECT slug FROM tickets WHERE body = 'updated'"))

		c.Post.Create().SetSlug("first").ExecX(ctx)
		s.exec(t, "INSERT INTO posts (id, slug, post_no, trace) VALUES (-1, 'raw', 'P-000002', 0)")
		post := c.Post.Create().SetSlug("new").OnConflictColumns("post_no").UpdateNewValues()
		require.ErrorIs(t, post.Exec(ctx), core.ErrIDTaken)
		require.NoError(t, post.Exec(ctx))
		assert.Equal(t, []string{"raw", "first", "new"}, s.texts(t, "SELECT slug FROM posts ORDER BY id"))
	})
}

func TestTheGuardSeesRowsThatTheSnapshotHides(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		d.DSN += "&sql_mode=%27%27"
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.shapes(t, true)
		c.Post.Create().SetSlug("first").ExecX(ctx)
		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		require.Equal(t, 1, tx.Post.Query().CountX(ctx))
		s.rawPost(t, 2)
		err = tx.Post.Create().SetSlug("new").OnConflict().UpdateNewValues().Exec(ctx)
		// With innodb_snapshot_isolation, MariaDB itself refuses to meet such a row.
		if sqldialect.For(d.Dialect).Classify(err) != sqldialect.Conflict {
			assert.ErrorIs(t, err, core.ErrIDTaken)
		}
		require.NoError(t, tx.Commit())
		assert.Equal(t, []string{"first", "raw2"}, s.texts(t, "SELECT slug FROM posts ORDER BY id"))
	})
}

func TestAnOrdinaryDuplicateDropsNoIDs(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		c.Post.Create().SetSlug("a").ExecX(t.Context())
		require.True(t, shapes.IsConstraintError(c.Post.Create().SetSlug("a").Exec(t.Context())))
		assert.EqualValues(t, 3, c.Post.Create().SetSlug("b").SaveX(t.Context()).ID)
		assert.Zero(t, c.IDGenerator().Stats().Collisions)
	})
}

func TestAnEdgeMayBeAddedAgain(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx, a, b := t.Context(), newTag(t, c), newTag(t, c)
		post := c.Post.Create().SetSlug("a").AddVoterIDs(a).SaveX(ctx)
		require.NoError(t, post.Update().AddVoterIDs(a).Exec(ctx))
		require.NoError(t, post.Update().AddVoterIDs(a, b).Exec(ctx))
		assert.Equal(t, []string{"1"}, s.texts(t, "SELECT id FROM votes WHERE tag_id = ?", a))
		assert.Equal(t, 2, s.count(t, "votes"))
		require.True(t, shapes.IsConstraintError(c.Vote.Create().SetPost(post).SetTagID(a).Exec(ctx)), "a create is no AddX")

		// An edge whose id is taken is no repeat, and must not be dropped as one.
		s.exec(t,
			fmt.Sprintf("INSERT INTO votes (id, post_id, tag_id, receipt) VALUES (6, %d, %d, 'raw')", post.ID, newTag(t, c)))
		add := post.Update().AddVoterIDs(newTag(t, c))
		require.ErrorIs(t, add.Exec(ctx), core.ErrIDTaken)
		require.NoError(t, add.Exec(ctx))
		assert.Equal(t, 4, s.count(t, "votes"))
	})
}

func TestEachTenantsTableIsAdopted(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		ctx, home := t.Context(), newSite(t, d, enthook.Config{})
		process := home.open(t)
		for _, highest := range []int64{70, 5000, 90_000} {
			tenant := newSite(t, d.Create(t), enthook.Config{})
			tenant.shapes(t, false)
			tenant.rawPost(t, highest)
			c := openShapes(t, home.drv, sharing(process), shapes.AlternateSchema(shapes.SchemaConfig{Post: tenant.Schema}))
			assert.Equal(t, highest+1, c.Post.Create().SetSlug("new").SaveX(ctx).ID)
		}
		if d.Dialect != schema.Postgres {
			return
		}
		for i, byHook := range []bool{false, false, true} {
			highest, tenant := int64(1000*(i+1)), newSite(t, d.Create(t), enthook.Config{})
			tenant.orders(t)
			tenant.rawOrders(t, highest)
			c, ctx := openOrders(t, home.drv, sharing(process)), ctx
			if byHook {
				c.Order.Use(onOrder(func(ctx context.Context, m *ent.OrderMutation, next ent.Mutator) (ent.Value, error) {
					return next.Mutate(entsql.WithVar(ctx, "search_path", tenant.Schema), m)
				}))
			} else {
				ctx = entsql.WithVar(ctx, "search_path", tenant.Schema)
			}
			id := c.Order.Create().SaveX(ctx).ID
			assert.Greater(t, id, highest)
			assert.Equal(t, []string{fmt.Sprint(highest), fmt.Sprint(id)}, tenant.texts(t, "SELECT id FROM orders ORDER BY id"))
		}
	})
}
