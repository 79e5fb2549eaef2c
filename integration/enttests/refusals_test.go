package enttests

import (
	"context"
	"strings"
	"testing"

	"entgo.io/ent/dialect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/schema"
)

// rewriting changes the text of each statement, as ariga.io/sqlcomment does.
type rewriting struct {
	dialect.Driver
	rewrite func(string) string
}

func (r rewriting) Exec(ctx context.Context, query string, args, v any) error {
	return r.Driver.Exec(ctx, r.rewrite(query), args, v)
}

func (r rewriting) Query(ctx context.Context, query string, args, v any) error {
	return r.Driver.Query(ctx, r.rewrite(query), args, v)
}

func (r rewriting) Tx(ctx context.Context) (dialect.Tx, error) {
	tx, err := r.Driver.Tx(ctx)
	return rewritingTx{tx, r.rewrite}, err
}

type rewritingTx struct {
	dialect.Tx
	rewrite func(string) string
}

func (r rewritingTx) Exec(ctx context.Context, query string, args, v any) error {
	return r.Tx.Exec(ctx, r.rewrite(query), args, v)
}

func (r rewritingTx) Query(ctx context.Context, query string, args, v any) error {
	return r.Tx.Query(ctx, r.rewrite(query), args, v)
}

func TestAWrapperThatAddsComments(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, _ *shapes.Client) {
		ctx := t.Context()
		for _, around := range [][2]string{{"", " /*route='%2Forders%3Fa',db_driver='ent'*/"}, {"-- app\n", ""}} {
			c := hookedShapes(s.drv, rewriting{s.drv, func(query string) string { return around[0] + query + around[1] }})
			first := c.Post.Create().SetSlug(unique()).SaveX(ctx)
			assert.Equal(t, first.ID, c.Post.Create().SetSlug(first.Slug).OnConflictColumns("slug").UpdateNewValues().IDX(ctx))
			s.rawPost(t, first.ID+2)
			require.ErrorIs(t, c.Post.Create().SetSlug("b").OnConflictColumns("id").UpdateNewValues().Exec(ctx), core.ErrIDTaken)

			linked := scene{site: s, owner: owners()[0], client: c}
			testBulk(t, linked)
			d := newDoc(t, c, c.Shop.Create().SaveX(ctx))
			assert.Equal(t, "INV-0001", d.Update().ClearNumber().SaveX(ctx).Number)
			require.ErrorIs(t, d.Update().ClearShop().Exec(ctx), core.ErrNumberChange)
		}
	})
}

func TestAWriteThatCannotBeReadIsNotSent(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, plain *shapes.Client) {
		ctx := t.Context()
		d := newDoc(t, plain, plain.Shop.Create().SaveX(ctx))
		for _, words := range [][]string{
			{"INSERT INTO", "insert into", "UPDATE ", "update "},
			{") VALUES (", ")\nVALUES (", " SET ", "\nSET "},
		} {
			c := hookedShapes(s.drv, rewriting{s.drv, strings.NewReplacer(words...).Replace})
			for name, write := range map[string]saver{
				"create":  c.Post.Create().SetSlug("a"),
				"upsert":  c.Post.Create().SetSlug("a").OnConflictColumns("id").UpdateNewValues(),
				"bulk":    c.Post.CreateBulk(c.Post.Create().SetSlug("a"), c.Post.Create().SetSlug("b")),
				"gapless": c.Doc.Create().SetSlug("a"),
				"update":  c.Doc.UpdateOne(d).ClearNumber(),
			} {
				err := write.Exec(ctx)
				require.ErrorIs(t, err, core.ErrUnsupported, name)
				assert.ErrorContains(t, err, "cannot read this write")
			}
		}
		assert.Equal(t, []int{0, 1}, []int{s.count(t, "posts"), s.count(t, "docs")})
		assertUnchanged(t, plain, d, "")
	})
}

func TestAHandWrittenTagWithNoHook(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, _ *shapes.Client) {
		ctx, c := t.Context(), shapes.NewClient(shapes.Driver(s.drv))
		for range 2 { // before and after the driver has seen the client
			for _, create := range []saver{
				c.Legacy.Create().SetSlug("a"), c.Legacy.Create().SetSlug("a").SetID(7), c.Doc.Create().SetSlug("a"),
				c.Legacy.CreateBulk(c.Legacy.Create().SetSlug("a")),
			} {
				err := create.Exec(ctx)
				require.ErrorIs(t, err, core.ErrNotInstalled)
				assert.ErrorContains(t, err, "client.Use(drv.Hook())")
			}
			c.Tag.Use(s.drv.Hook())
			newTag(t, c)
		}
		assert.Zero(t, s.count(t, "legacies")+s.count(t, "docs"))
	})
}

func TestTheHookOnlyOnTaggedEntities(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, other *shapes.Client) {
		ctx, drv := t.Context(), newSite(t, s.Database, enthook.Config{}).drv
		post, tag := other.Post.Create().SetSlug("a").SaveX(ctx), newTag(t, other)
		c := shapes.NewClient(shapes.Driver(drv))
		c.Post.Use(drv.Hook())
		c.Vote.Use(drv.Hook())
		vote := c.Tag.UpdateOneID(tag).AddVotedIDs(post.ID)
		require.ErrorIs(t, vote.Exec(ctx), core.ErrNotInstalled)
		require.ErrorContains(t, drv.Prepare(ctx, c), "Misfit", "which still shows it the other entities")
		require.NoError(t, vote.Exec(ctx))
		assert.Equal(t, []string{"1"}, s.texts(t, "SELECT id FROM votes"))
	})
}

func TestAnImportThatForgotToSaySo(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, late *shapes.Client) {
		early := hookedShapes(s.drv, s.drv)
		early.Doc.Use(afterSave(func(context.Context, shapes.Value) error { return nil }))
		for _, c := range []*shapes.Client{late, early} {
			ctx, shop := t.Context(), late.Shop.Create().SaveX(t.Context())
			create := func(number string) *shapes.DocCreate {
				return c.Doc.Create().SetSlug(unique()).SetShop(shop).SetNumber(number)
			}
			forgetful := create("INV-0916")
			for range 2 { // a retry must not lose the number either
				err := forgetful.Exec(ctx)
				require.ErrorIs(t, err, core.ErrNumberChange)
				assert.Regexp(t, "Doc.Number.*WithImport", err)
			}
			assert.Equal(t, "INV-0001", create("INV-0001").SaveX(ctx).Number, "a retry after a rollback")
			assert.Equal(t, "INV-0002", create("INV-0001").SaveX(ctx).Number, "a copy")
			assert.Equal(t, "INV-0316", create("INV-0316").SaveX(core.WithImport(ctx)).Number)
			assert.Equal(t, "INV-0317", create("").SaveX(ctx).Number)
		}
	})
}

func TestATriggerThatReplacesTheKey(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		if d.Dialect == schema.MySQL {
			s.exec(t, "CREATE TRIGGER rekey BEFORE INSERT ON orders FOR EACH ROW SET NEW.id = NEW.id + 776")
		} else {
			s.exec(t,
				"CREATE FUNCTION rekey() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id = NEW.id + 776; RETURN NEW; END'")
			s.exec(t, "CREATE TRIGGER rekey BEFORE INSERT ON orders FOR EACH ROW EXECUTE FUNCTION rekey()")
		}
		require.ErrorContains(t, c.Order.Create().Exec(ctx), "trigger")
		require.ErrorContains(t, createFamily(ctx, c), "trigger")
		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		require.ErrorContains(t, tx.Order.Create().Exec(ctx), "Order.ID")
		require.Error(t, tx.Commit())
		assert.Zero(t, s.count(t, "orders"))
	})
}
