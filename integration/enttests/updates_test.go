package enttests

import (
	"context"
	"testing"
	"time"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/doc"
)

type saver interface{ Exec(context.Context) error }

func newDoc(t *testing.T, c *shapes.Client, shop *shapes.Shop) *shapes.Doc {
	t.Helper()
	return c.Doc.Create().SetSlug(unique()).SetShop(shop).SaveX(t.Context())
}

func assertUnchanged(t *testing.T, c *shapes.Client, d *shapes.Doc, name string) {
	t.Helper()
	now := c.Doc.GetX(t.Context(), d.ID)
	assert.Equal(t, []any{d.Number, d.Serial, d.ShopID}, []any{now.Number, now.Serial, now.ShopID}, name)
}

func setColumn(column string, value any) func(*entsql.UpdateBuilder) {
	return func(u *entsql.UpdateBuilder) { u.Set(column, value) }
}

func TestAnUpdateNeverErasesANumber(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		d := newDoc(t, c, c.Shop.Create().SaveX(ctx))
		for name, update := range map[string]saver{
			"empty values": d.Update().SetNumber("").SetSerial(0),
			"cleared":      d.Update().ClearNumber(),
			"many":         c.Doc.Update().Where(doc.Slug(d.Slug)).ClearSerial(),
			"modifier":     d.Update().Modify(setColumn("number", nil), setColumn("serial", 0)),
			"SetNull":      d.Update().Modify(func(u *entsql.UpdateBuilder) { u.SetNull("number") }),
			"quoted":       d.Update().Modify(func(u *entsql.UpdateBuilder) { u.Set(u.Quote("number"), "") }),
		} {
			require.ErrorIs(t, update.Exec(ctx), core.ErrNumberChange, name)
			assertUnchanged(t, c, d, name)
		}
		same := d.Update().SetNumber(d.Number).SetSerial(d.Serial).SetShopID(d.ShopID).SetNote("same").SaveX(ctx)
		assert.Equal(t, "same", same.Note)
		assertUnchanged(t, c, d, "the same values")
		assert.Empty(t, d.Update().ClearNumber().SaveX(core.WithImport(ctx)).Number, "an import clears it")
	})
}

func TestAnUpdateMayNotChangeAGaplessNumberOrAScope(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		shop, other := c.Shop.Create().SaveX(ctx), c.Shop.Create().SaveX(ctx)
		d, loose := newDoc(t, c, shop), c.Doc.Create().SetSlug("loose").SaveX(ctx)
		withPrefix := func(u *entsql.UpdateBuilder) { u.Prefix(entsql.Expr("WITH unused AS (SELECT 1)")) }
		for name, update := range map[string]saver{
			"number":             d.Update().SetNumber("INV-0500"),
			"many numbers":       c.Doc.Update().SetNumber("INV-0500"),
			"modifier":           d.Update().Modify(setColumn("number", "INV-0500")),
			"expression":         c.Doc.Update().Modify(setColumn("number", entsql.Expr("slug"))),
			"sum":                d.Update().AddSerial(1),
			"scope":              d.Update().SetShopID(other.ID),
			"scope by predicate": c.Doc.Update().Where(doc.HasShop(), doc.NoteEQ("")).SetShop(other),
			"cleared scope":      d.Update().ClearShop(),
			"removed edge":       shop.Update().RemoveDocs(d),
			"cleared edges":      shop.Update().ClearDocs(),
			"added edge":         other.Update().AddDocs(loose),
			"edge of a new row":  c.Shop.Create().AddDocs(loose),
		} {
			err := update.Exec(ctx)
			require.ErrorIs(t, err, core.ErrNumberChange, name)
			assert.Regexp(t, `Doc\.(Number|Serial).*WithImport`, err, name)
			assertUnchanged(t, c, d, name)
			assertUnchanged(t, c, loose, name)
		}
		require.ErrorContains(t, d.Update().SetShopID(other.ID).Exec(ctx), "Reassign")
		if s.Name != "mariadb" { // which has no WITH before an UPDATE
			require.ErrorIs(t, d.Update().SetNumber("INV-0500").Modify(withPrefix).Exec(ctx), core.ErrNumberChange)
		}

		d.Update().SetNumber("INV-0500").SetShop(other).ExecX(core.WithImport(ctx))
		assert.Equal(t, "INV-0501", newDoc(t, c, other).Number)
	})
}

func TestAnUpdatedSegmentNumberIsNotIssued(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		shop := c.Shop.Create().SaveX(ctx)
		newDoc(t, c, shop).Update().Modify(setColumn("serial", 2)).ExecX(ctx)
		assert.EqualValues(t, 3, newDoc(t, c, shop).Serial)

		c.Visit.Create().SetSlug("a").SaveX(ctx).Update().SetTurn(2).ExecX(ctx)
		assert.EqualValues(t, 3, c.Visit.Create().SetSlug("b").SaveX(ctx).Turn, "in the row's own scope")
	})
}

func TestATimeMayNotMoveANumberToAnotherPeriod(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, noon := t.Context(), time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
		visit := c.Visit.Create().SetSlug("a").SetSeenAt(noon).SaveX(ctx)
		upsert := func(at time.Time) error {
			return c.Visit.Create().SetSlug("a").SetSeenAt(at).OnConflictColumns("slug").UpdateNewValues().Exec(ctx)
		}
		require.NoError(t, visit.Update().SetSeenAt(noon.Add(time.Hour)).Exec(ctx))
		require.NoError(t, upsert(noon.Add(2*time.Hour)))
		require.ErrorIs(t, visit.Update().SetSeenAt(noon.AddDate(0, 0, 1)).Exec(ctx), core.ErrNumberChange)
		require.ErrorIs(t, upsert(noon.AddDate(0, 0, 1)), core.ErrNumberChange)
		require.NoError(t, c.Visit.Create().SetSlug("a").OnConflictColumns("slug").UpdateNewValues().Exec(ctx))
		stored := c.Visit.GetX(ctx, visit.ID)
		assert.Equal(t, []any{visit.Turn, noon.Add(2 * time.Hour)}, []any{stored.Turn, stored.SeenAt.UTC()})
	})
}

func TestAGuardedUpdateCostsNoQuery(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, _ *shapes.Client) {
		var log statementLog
		ctx, c := t.Context(), openShapes(t, s.logged(&log).drv, s.cfg)
		d := newDoc(t, c, c.Shop.Create().SaveX(ctx))
		statements := func(update saver) int {
			before := len(log.all())
			require.NoError(t, update.Exec(ctx))
			return len(log.all()) - before
		}
		assert.Equal(t, 1, statements(c.Doc.Update().SetNote("x")))
		assert.Equal(t, 1, statements(c.Doc.Update().SetNumber(d.Number).SetSerial(d.Serial).SetShopID(d.ShopID)))
	})
}
