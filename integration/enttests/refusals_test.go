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

func TestAWrapperMayRewriteTheSQL(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, plain *shapes.Client) {
		ctx := t.Context()
		for _, rewrite := range []func(string) string{
			func(query string) string { return query + " /*route='%2Forders%3Fa',db_driver='ent'*/" },
			func(query string) string { return "-- app\n" + query },
			strings.NewReplacer("INSERT INTO", "insert into", "UPDATE ", "update ", " SET ", "\nSET ").Replace,
		} {
			c := openShapes(t, rewriting{s.drv, rewrite}, sharing(plain))
			first := c.Post.Create().SetSlug(unique()).SaveX(ctx)
			assert.Equal(t, first.ID, c.Post.Create().SetSlug(first.Slug).OnConflictColumns("slug").UpdateNewValues().IDX(ctx))
			s.rawPost(t, first.ID+2)
			require.ErrorIs(t, c.Post.Create().SetSlug("b").OnConflictColumns("id").UpdateNewValues().Exec(ctx), core.ErrIDTaken)

			testBulk(t, scene{site: s, owner: owners()[0], client: c})
			d := newDoc(t, c, c.Shop.Create().SaveX(ctx))
			require.ErrorIs(t, d.Update().ClearNumber().Exec(ctx), core.ErrNumberChange)
			require.ErrorIs(t, d.Update().ClearShop().Exec(ctx), core.ErrNumberChange)
		}
	})
}

func TestAnImportThatForgotToSaySo(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, shop := t.Context(), c.Shop.Create().SaveX(t.Context())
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
