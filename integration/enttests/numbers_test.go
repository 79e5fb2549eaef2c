package enttests

import (
	"context"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
	entities "github.com/idgen/idgen/integration/entdb/shapes/schema"
)

// beforeSave is a hook that acts on what is about to be saved.
func beforeSave(act func(context.Context, shapes.Mutation) error) shapes.Hook {
	return func(next shapes.Mutator) shapes.Mutator {
		return shapes.MutateFunc(func(ctx context.Context, m shapes.Mutation) (shapes.Value, error) {
			if err := act(ctx, m); err != nil {
				return nil, err
			}
			return next.Mutate(ctx, m)
		})
	}
}

// newYear is the first instant of 2027 in Shanghai.
var newYear = time.Date(2026, 12, 31, 16, 0, 0, 0, time.UTC)

func TestNumbersThatReadTheirRow(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx, shop, other, pin := t.Context(), newTag(t, c), newTag(t, c), newTag(t, c)
		c.Bill.Use(beforeSave(func(_ context.Context, m shapes.Mutation) error {
			if slug, _ := m.Field("slug"); slug == "by a hook" {
				return m.SetField("shop_id", other)
			}
			return nil
		}))
		bill := func() *shapes.BillCreate { return c.Bill.Create().SetSlug(unique()).SetIssuedAt(newYear) }
		bills := c.Bill.CreateBulk(
			bill().SetShopID(shop),
			bill().SetShopID(shop).SetIssuedAt(newYear.Add(-time.Second)).AddPinIDs(pin),
			bill().SetShopID(other).SetRegion("us"),
			bill().SetSlug("by a hook"),
			bill().SetLine(9),
		).SaveX(ctx)
		bills = append(bills, bill().SetShop(c.Tag.GetX(ctx, shop)).SaveX(ctx))

		var got []string
		for _, b := range bills {
			got = append(got, fmt.Sprint(b.Number, " ", *b.Line))
			stored := c.Bill.GetX(ctx, b.ID)
			assert.Equal(t, []any{b.Slug, b.Number, *b.Line}, []any{stored.Slug, stored.Number, *stored.Line})
		}
		assert.Equal(
			t,
			[]string{
				"INV-2027-0001 10",
				"INV-2026-0001 11",
				"INV-2027-0001 1",
				"INV-2027-0002 12",
				"INV-2027-0001 9",
				"INV-2027-0002 13",
			},
			got,
		)
		assert.Equal(t, []string{fmt.Sprint(bills[1].ID)}, s.texts(t, "SELECT bill_pins FROM tags WHERE id = ?", pin))
	})
}

func TestANumbersDateAgreesWithItsRow(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		warsaw, err := time.LoadLocation("Europe/Warsaw")
		require.NoError(t, err)
		now := time.Date(2027, 12, 31, 23, 59, 59, 9e8, warsaw).UTC // which MySQL would round up
		ctx, s := t.Context(), newSite(t, d, enthook.Config{Core: core.Config{Now: now}})
		c := s.shapes(t, true)
		midnight := time.Date(2027, 1, 1, 0, 0, 0, 0, warsaw)
		assert.Equal(t, "2027/1", c.Receipt.Create().SetTenant(1).SetPaidAt(midnight).SaveX(ctx).Number)

		undated := c.Receipt.Create().SetTenant(1).SaveX(ctx)
		assert.Equal(t, "2027/2", undated.Number)
		stored := c.Receipt.GetX(ctx, undated.ID).PaidAt
		assert.Equal(t, 2027, stored.In(warsaw).Year())
		assert.True(t, undated.PaidAt.Equal(stored))
	})
}

func TestNumbersForTheOutsideWorld(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		parcel := c.Parcel.Create().SetSlug("a").SaveX(t.Context())
		assert.Equal(t, "16J", parcel.Short)
		assert.Equal(t, "79927398713", parcel.Checked)
		assert.Len(t, fmt.Sprint(parcel.Public), 10)

		c.Parcel.Create().SetSlug("b").SetShort("16K").ExecX(t.Context())
		assert.Equal(t, "16M", c.Parcel.Create().SetSlug("c").SaveX(t.Context()).Short)
		key, _ := reflect.TypeFor[shapes.Parcel]().FieldByName("ID")
		assert.Equal(t, []string{"key", "id,omitempty"}, []string{key.Tag.Get("yaml"), key.Tag.Get("json")})
	})
}

func TestShardedKeys(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, site site, c *shapes.Client) {
		s := scene{site: site, owner: owner{name: "parcel", table: "parcels", key: "id"}, client: c}
		byHook := context.WithValue(t.Context(), entities.UserKey{}, int64(-3))
		for _, way := range []struct {
			ctx   context.Context
			user  int64
			shard core.ID
		}{{t.Context(), 21, 5}, {t.Context(), 0, 0}, {byHook, 0, 13}} {
			rows := []row{s.linked(t, unique()), s.linked(t, unique()), s.linked(t, unique()), s.linked(t, unique())}
			parcel := func(r row) *shapes.ParcelCreate {
				return c.Parcel.Create().SetSlug(r.slug).SetUserID(way.user).AddTagIDs(r.tag).AddPinIDs(r.pin)
			}
			upsert := func(r row) *shapes.Parcel {
				create := parcel(r)
				create.OnConflictColumns("slug").UpdateNewValues()
				return create.SaveX(way.ctx)
			}
			parcels := append(
				c.Parcel.CreateBulk(parcel(rows[0]), parcel(rows[1])).SaveX(way.ctx),
				parcel(rows[2]).SaveX(way.ctx),
				upsert(rows[3]),
			)
			rows = append(rows, s.linked(t, rows[0].slug))
			for i, p := range append(parcels, upsert(rows[4])) {
				assert.Equal(t, way.shard, p.ID%16)
				s.assertStored(t, rows[i], p.ID.String())
			}
		}

		r := s.linked(t, unique())
		replaced := c.Parcel.Create().SetSlug(r.slug).SetUserID(1).AddTagIDs(r.tag).AddPinIDs(r.pin).SaveX(byHook)
		assert.EqualValues(t, 13, replaced.ID%16, "the hook has replaced user 1")
		s.assertStored(t, r, replaced.ID.String())
	})
}
