package enttests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/doc"
	"github.com/idgen/idgen/integration/entdb/shapes/predicate"
)

func TestAnAuditProvesTheWholeSeries(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		missing := func(where ...predicate.Doc) (runs [][2]int64) {
			result, err := c.Doc.AuditNumber(ctx, where...)
			require.NoError(t, err)
			for _, f := range result.Findings {
				runs = append(runs, [2]int64{f.First, f.Last})
			}
			return runs
		}
		fresh, continued := c.Shop.Create().SaveX(ctx), c.Shop.Create().SaveX(ctx)
		require.NoError(t, c.Doc.SetNextNumber(ctx, &shapes.Doc{ShopID: continued.ID}, 318))
		assert.Empty(t, missing())

		for _, shop := range []*shapes.Shop{fresh, continued} {
			first := newDoc(t, c, shop)
			newDoc(t, c, shop)
			c.Doc.DeleteOne(first).ExecX(ctx)
		}
		assert.Equal(t, [][2]int64{{1, 1}, {318, 318}}, missing())

		c.Doc.Delete().Where(doc.ShopID(continued.ID)).ExecX(ctx)
		assert.Equal(t, [][2]int64{{318, 319}}, missing(doc.ShopID(continued.ID)))
		assert.Equal(t, [][2]int64{{318, 319}}, missing(doc.Not(doc.ShopID(fresh.ID))))
		assert.Equal(t, [][2]int64{{1, 1}}, missing(doc.ShopID(fresh.ID)))
	})
}

func TestAClientThatLacksATableOfTheBizIsRefused(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, store := t.Context(), c.IDGenerator().Store()
		first := newDoc(t, c, c.Shop.Create().SaveX(ctx))
		tables, err := store.GaplessTables(ctx, "doc")
		require.NoError(t, err)
		assert.Equal(t, []string{"docs"}, tables)

		// As another service does.
		_, err = store.RecordGaplessTables(ctx, []corestore.GaplessTable{{Biz: "doc", Name: "credit_notes"}})
		require.NoError(t, err)
		_, auditErr := c.Doc.AuditNumber(ctx)
		for _, err := range []error{auditErr, c.Doc.SetNextNumber(ctx, first, 2)} {
			assert.ErrorIs(t, err, core.ErrRefused)
			assert.ErrorContains(t, err, "table credit_notes also draws")
		}
	})
}
