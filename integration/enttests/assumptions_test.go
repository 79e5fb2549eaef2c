package enttests

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
)

// These are the faults that the wrapper exists for, shown with ent alone. If one
// of them stops failing, ent has changed and the wrapper needs another look.

func TestBareEntLinksTheWrongRowsOnMySQL(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		s.shapes(t, false)
		client := shapes.NewClient(shapes.Driver(bare(d, s.db)))
		nodes := client.Legacy.CreateBulk(
			client.Legacy.Create().SetID(10).SetSlug("a").AddTagIDs(newTag(t, client)),
			client.Legacy.Create().SetID(20).SetSlug("b"),
		).SaveX(ctx)
		assert.Equal(t, 10, nodes[0].ID)
		assert.Equal(t, []string{"20"}, s.texts(t, "SELECT legacy_id FROM legacy_tags"))

		assert.Zero(t, client.Coin.Create().SetID(7).SetSlug("a").OnConflict().UpdateNewValues().IDX(ctx))
	})
}

func TestBareEntLinksTheWrongRowsAfterDoNothing(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.Postgres, dbtest.SQLite}, func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		s.shapes(t, true)
		client := shapes.NewClient(shapes.Driver(bare(d, s.db)))
		client.Legacy.Create().SetID(1).SetSlug("a").ExecX(ctx)
		client.Legacy.CreateBulk(
			client.Legacy.Create().SetID(10).SetSlug("a").AddTagIDs(newTag(t, client)),
			client.Legacy.Create().SetID(20).SetSlug("b"),
		).OnConflictColumns("slug").DoNothing().ExecX(ctx)
		assert.Equal(t, []string{"20"}, s.texts(t, "SELECT legacy_id FROM legacy_tags"))
	})
}
