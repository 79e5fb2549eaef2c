package enttests

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/ent/invoice"
	"github.com/idgen/idgen/integration/entdb/shapes"
)

func onFourSites(t *testing.T, test func(*testing.T, site)) {
	t.Helper()
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) { test(t, newSite(t, d, enthook.Config{})) })
}

func TestFillIDsGoesByTheSchemasOwnTags(t *testing.T) {
	onFourSites(t, func(t *testing.T, s site) {
		ctx, client := t.Context(), s.shapes(t, false)
		parcels := []*shapes.Parcel{{UserID: 21}, {UserID: 7, Short: "ZZZ"}}
		require.NoError(t, client.Parcel.FillIDs(ctx, parcels))
		require.EqualValues(t, 5, parcels[0].ID%16)
		require.GreaterOrEqual(t, parcels[0].Public, int64(1e9), "it is scrambled")
		require.Equal(t, []string{"1000", "ZZZ"}, []string{parcels[0].Short, parcels[1].Short})
		require.Zero(t, client.Parcel.Query().CountX(ctx))

		vote := &shapes.Vote{}
		require.NoError(t, client.Vote.FillIDs(ctx, []*shapes.Vote{vote}))
		require.Len(t, vote.Receipt, 19, "a snowflake in a string has the layout's full width")

		require.ErrorIs(t, client.Vote.FillIDs(ctx, []*shapes.Vote{nil}), core.ErrUnsupported)
		require.ErrorIs(t, client.Vote.FillIDs(ctx, []*shapes.Vote{vote, vote}), core.ErrUnsupported)
		require.ErrorIs(t, client.Vote.FillIDs(ctx, nil, "post_id"), core.ErrInvalidTag)
	})
}

func TestFillIDsDrawsAGaplessNumberInTheCallersTransaction(t *testing.T) {
	onFourSites(t, func(t *testing.T, s site) {
		ctx, client := t.Context(), s.orders(t)
		require.NoError(t, client.PrepareIDs(ctx))
		rows := []*ent.Invoice{{Tenant: 7}}
		require.ErrorContains(t, client.Invoice.FillIDs(ctx, rows), "transaction")
		require.NoError(t, client.Invoice.FillIDs(ctx, rows, invoice.FieldID))
		id := rows[0].ID

		tx, err := client.Tx(ctx)
		require.NoError(t, err)
		defer func() { _ = tx.Rollback() }()
		require.NoError(t, tx.Invoice.FillIDs(ctx, rows))
		_, err = tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO invoices (id, tenant, number, note) VALUES (%d, 7, %d, '')",
			rows[0].ID, rows[0].Number))
		require.NoError(t, err)
		require.NoError(t, tx.Commit())
		require.EqualValues(t, 1, client.Invoice.GetX(ctx, id).Number)
		require.EqualValues(t, 2, client.Invoice.Create().SetTenant(7).SaveX(ctx).Number)
	})
}

func TestSnowflakesOfAnEarlierEpochAreRefusedBeforeALayoutIsRecorded(t *testing.T) {
	onFourSites(t, func(t *testing.T, s site) {
		ctx, client := t.Context(), s.orders(t)
		old, err := core.TwitterLayout().Compose(time.Now().Add(-time.Hour), 7, 1234)
		require.NoError(t, err)
		s.exec(t, fmt.Sprintf("INSERT INTO items (id, note) VALUES (%d, '')", old))
		for _, err := range []error{client.PrepareIDs(ctx), client.Item.Create().Exec(ctx)} {
			require.ErrorIs(t, err, core.ErrRefused)
			require.Regexp(t, `Item\.ID.*TwitterLayout.*SkipAdoption`, err.Error())
		}
		s.cfg.Core.Layout = core.TwitterLayout()
		require.Greater(t, s.open(t).Item.Create().SaveX(ctx).ID, old)
	})
}
