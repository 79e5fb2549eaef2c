package enttests

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/schema"
)

func TestPresetsAreNotIssuedAfterwards(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		post := func() *shapes.PostCreate { return c.Post.Create().SetSlug(unique()) }
		assert.EqualValues(t, 1, post().SaveX(ctx).ID)
		post().SetID(2).SetNumber("P-000002").SetBody("import").ExecX(ctx)
		upsert := post().SetBody("new")
		upsert.OnConflictColumns("slug").UpdateNewValues()
		third := upsert.SaveX(ctx)
		assert.EqualValues(t, 3, third.ID)
		assert.Equal(t, "P-000003", third.Number)
		assert.Equal(t, []string{"import"}, s.texts(t, "SELECT body FROM posts WHERE id = 2"))

		c.Post.MapCreateBulk(make([]int, 50), func(p *shapes.PostCreate, i int) { p.SetSlug(unique()).SetID(int64(4 + i)) }).
			ExecX(ctx)
		assert.EqualValues(t, 54, post().SaveX(ctx).ID)
		post().SetID(50_000).ExecX(ctx)
		assert.EqualValues(t, 50_001, post().SaveX(ctx).ID, "one above the counter raises it")

		c.Ticket.Create().SetSlug(unique()).SetID("T`\"-00007000").ExecX(ctx)
		assert.Equal(t, "T`\"-00007001", c.Ticket.Create().SetSlug(unique()).SaveX(ctx).ID)

		c.Legacy.Create().SetSlug(unique()).SaveX(ctx).Update().SetSerial(2).ExecX(ctx)
		assert.EqualValues(t, 3, *c.Legacy.Create().SetSlug(unique()).SaveX(ctx).Serial, "an update's value counts too")
	})
}

func TestPresetAfterARowThatDrewTheSameID(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, site site, c *shapes.Client) {
		s := scene{site: site, owner: owners()[0], client: c}
		next := func() int64 {
			_, id := s.existing(t)
			last, err := strconv.ParseInt(id, 10, 64)
			require.NoError(t, err)
			return last + 1
		}
		for _, action := range []onConflict{fail, update, doNothing} {
			preset := next()
			rows := []row{{slug: unique()}, s.linked(t, unique()), {slug: unique()}}
			rows[1].preset = preset
			ids, err := s.saveBulk(t, action, rows...)
			require.NoError(t, err)
			s.assertAllStored(t, rows, ids)
			assert.Equal(t, fmt.Sprint(preset), ids[1])

			rows = []row{s.linked(t, unique()), {slug: unique(), preset: next()}}
			ids, err = s.saveBulk(t, action, rows...)
			require.NoError(t, err)
			s.assertAllStored(t, rows, ids)
		}
	})
}

func TestAnIDThatAHookHasWrittenIsNotReplaced(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	c := s.orders(t)
	c.Order.Use(onOrder(func(ctx context.Context, m *ent.OrderMutation, next ent.Mutator) (ent.Value, error) {
		id, _ := m.ID()
		c.Event.Create().SetNote(fmt.Sprint(id)).ExecX(ctx)
		return next.Mutate(ctx, m)
	}))
	bulk := c.Order.CreateBulk(c.Order.Create(), c.Order.Create().SetID(1))
	require.ErrorIs(t, bulk.Exec(t.Context()), core.ErrIDTaken)
	assert.Zero(t, s.count(t, "orders"))
	assert.EqualValues(t, 2, bulk.SaveX(t.Context())[0].ID)
}

func TestAHookedBulkThatListsItsPresetsFirst(t *testing.T) {
	t.Parallel()
	c := newSite(t, dbtest.SQLite.Create(t), enthook.Config{}).orders(t)
	c.Order.Use(wrapping)
	orders := c.Order.CreateBulk(c.Order.Create().SetID(2), c.Order.Create(), c.Order.Create()).SaveX(t.Context())
	assert.Equal(t, []int64{2, 1, 3}, []int64{orders[0].ID, orders[1].ID, orders[2].ID})
}

func TestPresetsOfALaterHook(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		c.Order.Use(onOrder(func(ctx context.Context, m *ent.OrderMutation, next ent.Mutator) (ent.Value, error) {
			if note, _ := m.Note(); note != "" {
				id, err := strconv.ParseInt(note, 10, 64)
				require.NoError(t, err)
				m.SetID(id)
			}
			return next.Mutate(ctx, m)
		}))
		noted := func(note string) *ent.OrderCreate { return c.Order.Create().SetNote(note) }
		swapped := c.Order.CreateBulk(noted("2"), noted("1"), noted("4")).SaveX(ctx)
		assert.Equal(t, []int64{2, 1, 4}, []int64{swapped[0].ID, swapped[1].ID, swapped[2].ID})
		assert.EqualValues(t, 5, c.Order.Create().SaveX(ctx).ID)
	})
}

func TestFixtureWithTheMemoryStore(t *testing.T) {
	t.Parallel()
	c := newSite(t, dbtest.SQLiteMemory.Create(t), enthook.Config{Store: core.NewMemoryStore()}).orders(t)
	c.Order.Create().SetID(1).ExecX(t.Context())
	assert.EqualValues(t, 2, c.Order.Create().SaveX(t.Context()).ID)
}

// whilePaused runs save up to the row with the slug "pause", then meanwhile, and then the rest of save.
func whilePaused(c *shapes.Client, save, meanwhile func()) {
	paused, resume := make(chan struct{}), make(chan struct{})
	c.Post.Use(beforeSave(func(_ context.Context, m shapes.Mutation) error {
		if slug, _ := m.Field("slug"); slug == "pause" {
			close(paused)
			<-resume
		}
		return nil
	}))
	var wg sync.WaitGroup
	wg.Go(save)
	defer wg.Wait()
	defer close(resume)
	<-paused
	meanwhile()
}

func TestAnImportTakesTheIDThatAnUpsertHasJustDrawn(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		post := func(slug string) *shapes.PostCreate { return c.Post.Create().SetSlug(slug) }
		whilePaused(c, func() {
			err := c.Post.CreateBulk(post("a"), post("pause")).OnConflictColumns("id").UpdateNewValues().Exec(t.Context())
			assert.ErrorIs(t, err, core.ErrIDTaken)
		}, func() {
			c.Post.CreateBulk(post("import").SetID(1), post("other").SetID(9)).ExecX(t.Context())
		})
		assert.Equal(t, []string{"import", "other"}, s.texts(t, "SELECT slug FROM posts ORDER BY id"))
	})
}

func TestAnUpsertDoesNotCorrectAnotherGoroutinesRow(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		post := func(slug string) *shapes.PostCreate { return c.Post.Create().SetSlug(slug) }
		post("old").ExecX(t.Context())
		whilePaused(c, func() {
			if posts, err := c.Post.CreateBulk(post("a"), post("pause")).Save(t.Context()); assert.NoError(t, err) {
				assert.EqualValues(t, 2, posts[0].ID)
			}
		}, func() {
			err := c.Post.CreateBulk(post("old").SetID(2), post("other").SetID(9)).
				OnConflictColumns("slug").
				Ignore().
				Exec(t.Context())
			assert.NoError(t, err)
		})
	})
}

func TestConcurrentUpsertsOfTheSamePresets(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.Postgres, dbtest.SQLite}, func(t *testing.T, d dbtest.Database) {
		c := newSite(t, d, enthook.Config{}).shapes(t, true)
		var wg sync.WaitGroup
		for worker := range core.ID(8) {
			wg.Go(func() {
				for round := range core.ID(10) {
					own := 100 + 10*worker + round
					bulk := c.Coin.CreateBulk(c.Coin.Create().SetSlug("shared").SetID(1), c.Coin.Create().SetSlug(unique()).SetID(own))
					bulk.OnConflict().DoNothing()
					if coins, err := bulk.Save(t.Context()); assert.NoError(t, err) {
						assert.Equal(t, []core.ID{1, own}, []core.ID{coins[0].ID, coins[1].ID})
					}
				}
			})
		}
		wg.Wait()
	})
}

func TestStatementsOnceWarm(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		var log statementLog
		ctx := t.Context()
		c := newSite(t, d, enthook.Config{}).logged(&log).shapes(t, true)
		post := func(c *shapes.Client, slug string) *shapes.PostCreate { return c.Post.Create().SetSlug(slug) }
		post(c, "old").ExecX(ctx)
		statements := func(save func(context.Context) error) int {
			before := len(log.all())
			require.NoError(t, save(ctx))
			return len(log.all()) - before
		}
		check := func(c *shapes.Client) {
			assert.Equal(t, 1, statements(post(c, unique()).Exec))
			assert.Equal(t, 1, statements(post(c, unique()).SetID(c.Post.Create().SetSlug(unique()).SaveX(ctx).ID+1).Exec))
			assert.Equal(t, 1, statements(c.Post.CreateBulk(post(c, unique()), post(c, unique())).Exec))
			assert.Equal(t, 1, statements(post(c, "old").OnConflictColumns("slug").UpdateNewValues().Exec))
			assert.LessOrEqual(t, statements(c.Post.CreateBulk(post(c, "old"), post(c, unique())).OnConflict().DoNothing().Exec),
				2)
		}
		check(c)
		if d.Dialect != schema.SQLite { // where a transaction reserves its snowflakes itself
			tx, err := c.Tx(ctx)
			require.NoError(t, err)
			check(tx.Client())
			require.NoError(t, tx.Commit())
		}
	})
}
