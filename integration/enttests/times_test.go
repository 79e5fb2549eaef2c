package enttests

// A numbered row keeps the time that dates its number.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/internal/sqldialect"
)

func TestAnEmptyTimeDoesNotEraseTheTimeOfIssue(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		like := func(q *shapes.Quote) *shapes.QuoteCreate { return c.Quote.Create().SetSlug(q.Slug).SetTenant(1) }
		for way, write := range map[string]func(q *shapes.Quote) saver{
			"update":   func(q *shapes.Quote) saver { return q.Update().ClearIssuedAt() },
			"modifier": func(q *shapes.Quote) saver { return q.Update().Modify(setColumn("issued_at", nil)) },
			"proposed": func(q *shapes.Quote) saver { return like(q).OnConflictColumns("slug").UpdateIssuedAt() },
			"bulk": func(q *shapes.Quote) saver {
				dated := c.Quote.Create().SetSlug(unique()).SetIssuedAt(march)
				return c.Quote.CreateBulk(like(q), dated).OnConflictColumns("slug").UpdateNewValues()
			},
		} {
			issued, draft := draftQuote(t, c, 1), draftQuote(t, c, 1)
			issued = issued.Update().AssignNumber().SaveX(ctx)
			require.NoError(t, write(issued).Exec(ctx), way)
			require.NoError(t, write(draft).Exec(ctx), way)
			stored := c.Quote.GetX(ctx, issued.ID).IssuedAt
			require.True(t, stored != nil && stored.Equal(march), way)
			assert.Nil(t, c.Quote.GetX(ctx, draft.ID).IssuedAt, "a draft's time may be cleared, by %s", way)
		}

		issued := draftQuote(t, c, 1)
		issued = issued.Update().AssignNumber().SaveX(ctx)
		assert.Equal(t, march, issued.Update().SetIssuedAt(time.Time{}).SaveX(ctx).IssuedAt.UTC())
		require.ErrorIs(t, like(issued).OnConflictColumns("slug").ClearIssuedAt().Exec(ctx), core.ErrNumberChange)
		require.NoError(t, like(draftQuote(t, c, 1)).OnConflictColumns("slug").ClearIssuedAt().Exec(ctx))
		earlier := march.Add(-time.Hour)
		c.Quote.CreateBulk(like(issued).SetIssuedAt(earlier), c.Quote.Create().SetSlug(unique())).
			OnConflictColumns("slug").UpdateNewValues().ExecX(ctx)
		assert.Equal(t, earlier, c.Quote.GetX(ctx, issued.ID).IssuedAt.UTC(), "a time that is given is written")
	})
}

func TestABulkUpsertThatDatesOnlySomeRows(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		visit := func(slug string) *shapes.VisitCreate { return c.Visit.Create().SetSlug(slug) }
		upsert := func(rows ...*shapes.VisitCreate) error {
			return c.Visit.CreateBulk(rows...).OnConflictColumns("slug").UpdateNewValues().Exec(ctx)
		}
		stored := visit("a").SetSeenAt(march).SaveX(ctx)
		for _, err := range []error{
			upsert(visit("a").SetSeenAt(march.Add(time.Hour)), visit("b")),
			upsert(visit("a"), visit("b").SetSeenAt(march)),
		} {
			assert.ErrorIs(t, err, core.ErrUnsupported)
			assert.Regexp(t, "Visit.Turn: .*SeenAt", err)
		}
		require.NoError(t, upsert(visit("a"), visit("b")))
		assert.Equal(t, march, stored.Update().ClearSeenAt().SaveX(ctx).SeenAt.UTC())
	})
}

func TestACounterFindsItsRowsInTheZoneOfItsTag(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx, midnight := t.Context(), time.Date(2027, 1, 1, 1, 0, 0, 0, time.FixedZone("Warsaw", 3600))
		for turn, at := range map[int]time.Time{7: midnight, 50: midnight.Add(-time.Minute)} {
			insert := "INSERT INTO visits (id, slug, note, desk, seen_at, turn) VALUES (?, ?, '', 'a', ?, ?)"
			_, err := s.db.ExecContext(ctx, sqldialect.For(s.Dialect).Bind(insert), turn, unique(), at, turn)
			require.NoError(t, err)
		}
		assert.EqualValues(t, 8, c.Visit.Create().SetSlug("new").SetSeenAt(midnight).SaveX(ctx).Turn)
	})
}
