package enttests

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
)

var newValuesOnSlug = []entsql.ConflictOption{entsql.ConflictColumns("slug"), entsql.ResolveWithNewValues()}

func TestAnUpsertKeepsTheStoredKeyAndNumbers(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		post := c.Post.Create().SetSlug("a").SaveX(ctx)
		assert.Equal(t, post.ID, c.Post.Create().SetSlug("a").SetBody("new").OnConflict(newValuesOnSlug...).IDX(ctx))
		c.Post.CreateBulk(c.Post.Create().SetSlug("a").SetID(900).SetBody("bulk"), c.Post.Create().SetSlug("b")).
			OnConflict(newValuesOnSlug...).ExecX(ctx)
		stored := c.Post.GetX(ctx, post.ID)
		assert.Equal(t, []any{post.Number, post.Trace, "bulk"}, []any{stored.Number, stored.Trace, stored.Body})

		legacy := c.Legacy.Create().SetSlug("a").SaveX(ctx) // its tags are written by hand, and it is not immutable
		again := func() *shapes.LegacyUpsertOne { return c.Legacy.Create().SetSlug("a").OnConflictColumns("slug") }
		for name, upsert := range map[string]saver{
			"raw new values": c.Legacy.Create().SetSlug("a").OnConflict(newValuesOnSlug...),
			"new values":     again().UpdateNewValues(),
			"that field":     again().UpdateSerial(),
			"zero":           again().SetSerial(0),
			"bulk": c.Legacy.CreateBulk(c.Legacy.Create().SetSlug("a"), c.Legacy.Create().SetSlug("b").SetSerial(70)).
				OnConflictColumns("slug").UpdateNewValues(),
		} {
			require.NoError(t, upsert.Exec(ctx), name)
			assert.Equal(t, legacy.Serial, c.Legacy.GetX(ctx, legacy.ID).Serial, name)
		}
		require.ErrorIs(t, again().AddSerial(1).Exec(ctx), core.ErrNumberChange)
		require.ErrorIs(t, again().ClearSerial().Exec(ctx), core.ErrNumberChange)

		// A segment number that the caller gives in so many words is written, and not issued afterwards.
		c.Legacy.CreateBulk(c.Legacy.Create().SetSlug("a"), c.Legacy.Create().SetSlug("b").SetSerial(80)).
			OnConflictColumns("slug").UpdateNewValues().ExecX(ctx)
		again().SetSerial(90).ExecX(ctx)
		c.Legacy.Create().SetSlug("c").ExecX(ctx)
		assert.Equal(t, []string{"90", "80", "91"}, s.texts(t, "SELECT serial FROM legacies ORDER BY slug"))
	})
}

func TestAnUpsertMayNotMoveANumberedRow(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		visit := func(slug, desk string) *shapes.VisitCreate { return c.Visit.Create().SetSlug(slug).SetDesk(desk) }
		visit("a", "x").ExecX(ctx)
		for name, upsert := range map[string]saver{
			"new values": visit("a", "y").OnConflictColumns("slug").UpdateNewValues(),
			"a value":    visit("a", "x").OnConflictColumns("slug").SetDesk("y"),
			"bulk":       c.Visit.CreateBulk(visit("b", "x"), visit("a", "y")).OnConflict(newValuesOnSlug...),
		} {
			err := upsert.Exec(ctx)
			require.ErrorIs(t, err, core.ErrNumberChange, name)
			require.NotErrorIs(t, err, core.ErrIDTaken, name)
			assert.Regexp(t, "Visit.Turn.*Reassign", err)
		}
		require.NoError(t, visit("a", "x").SetNote("same").OnConflictColumns("slug").UpdateNewValues().Exec(ctx))
		require.NoError(t, visit("a", "y").OnConflictColumns("slug").Ignore().Exec(ctx))
		assert.Equal(t, []string{"x"}, s.texts(t, "SELECT desk FROM visits WHERE note = 'same' AND turn = 1"))

		next := visit("c", "x").SaveX(ctx).ID + 1
		s.exec(t, fmt.Sprintf("INSERT INTO visits (id, slug, note, desk) VALUES (%d, 'raw', '', 'x')", next))
		require.ErrorIs(t, visit("d", "x").OnConflictColumns("id").UpdateNewValues().Exec(ctx), core.ErrIDTaken)

		// A draft has no number yet, so it may move. Once it is issued, it keeps both.
		quote := func(tenant int64) saver {
			return c.Quote.Create().SetSlug("q").SetTenant(tenant).OnConflict(newValuesOnSlug...)
		}
		require.NoError(t, quote(1).Exec(ctx))
		require.NoError(t, quote(2).Exec(ctx))
		issued := c.Quote.Query().OnlyX(ctx).Update().AssignNumber().SaveX(ctx)
		require.NoError(t, quote(2).Exec(ctx))
		require.ErrorIs(t, quote(3).Exec(ctx), core.ErrNumberChange)
		assert.Equal(t, []string{*issued.Number}, s.texts(t, "SELECT number FROM quotes WHERE tenant = 2"))
	})
}

// Each day's first number is 1, so the upsert draws the very value that the row it meets has had since the first day.
func TestADailyUpsertMeetsYesterdaysRow(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		var days atomic.Int64
		now := func() time.Time { return time.Now().AddDate(0, 0, int(days.Load())) }
		ctx, s := t.Context(), newSite(t, d, enthook.Config{Core: core.Config{Now: now}})
		c := s.shapes(t, true)
		for _, note := range []string{"monday", "tuesday", "wednesday"} {
			require.NoError(t, c.Visit.Create().SetSlug("a").SetNote(note).OnConflictColumns("slug").UpdateNewValues().Exec(ctx))
			days.Add(1)
		}
		require.NoError(t, c.Visit.CreateBulk(c.Visit.Create().SetSlug("a")).OnConflict().DoNothing().Exec(ctx))
		assert.Equal(t, []string{"wednesday"}, s.texts(t, "SELECT note FROM visits WHERE turn = 1"))
		assert.Zero(t, c.IDGenerator().Stats().Collisions)
	})
}

func TestANumberThatAnImportMovesIsNotIssuedInItsNewScope(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		visit := func(slug, desk string) *shapes.VisitCreate {
			return c.Visit.Create().SetSlug(slug).SetDesk(desk).SetSeenAt(march)
		}
		visit("a", "x").SetTurn(3).ExecX(ctx)
		visit("a", "y").OnConflictColumns("slug").UpdateNewValues().ExecX(core.WithImport(ctx))
		for range 3 {
			assert.NotEqualValues(t, 3, visit(unique(), "y").SaveX(ctx).Turn)
		}
	})
}

func TestAnImportMovesARowWithoutWritingItsNumber(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx, importing := t.Context(), core.WithImport(t.Context())
		quote := func(slug string, tenant int64) *shapes.QuoteCreate {
			return c.Quote.Create().SetSlug(slug).SetTenant(tenant).SetIssuedAt(march)
		}
		issue := func(slug string, tenant int64) string {
			return *quote(slug, tenant).SaveX(ctx).Update().AssignNumber().SaveX(ctx).Number
		}
		var texts []string
		for range 4 {
			texts = append(texts, issue(unique(), 9))
		}
		for i, move := range []func(slug string, to int64) saver{
			func(slug string, to int64) saver { return quote(slug, to).OnConflict(newValuesOnSlug...) },
			func(slug string, to int64) saver { // the number is only for a new row
				return quote(slug, to).SetNumber(texts[0]).OnConflictColumns("slug").UpdateTenant()
			},
			func(slug string, to int64) saver { // the other row leaves the number 5 for the number 2
				issue(slug+"4", to-1)
				issue(slug+"5", to-1)
				return c.Quote.CreateBulk(quote(slug, to), quote(slug+"5", to).SetNumber(texts[1])).
					OnConflict(newValuesOnSlug...)
			},
		} {
			from, slug := int64(10+2*i), unique()
			issue(unique(), from+1) // so its counter exists
			issue(unique(), from)
			issue(unique(), from)
			require.Equal(t, texts[2], issue(slug, from))
			require.NoError(t, move(slug, from+1).Exec(importing), i)
			assert.Equal(t, texts[3], issue(unique(), from+1), i)
		}
	})
}
