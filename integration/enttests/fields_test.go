package enttests

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/post"
)

func TestFields(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		client := s.shapes(t, true)
		for _, c := range []struct {
			name string
			test func(*testing.T, site, *shapes.Client)
		}{
			{"int64 and other fields", testOtherFields},
			{"string with prefix, width, step and start", testStringID},
			{"uint64, reverse, JSON string and storage key", testReverseID},
			{"hand-written tags", testHandWritten},
			{"edge schema", testEdgeSchema},
			{"stored keys at the ends of the range", testExtremeKeys},
		} {
			t.Run(c.name, func(t *testing.T) { c.test(t, s, client) })
		}
	})
}

func testOtherFields(t *testing.T, s site, client *shapes.Client) {
	ctx := t.Context()
	first := client.Post.Create().SetSlug("first").SaveX(ctx)
	assert.EqualValues(t, 1, first.ID)
	assert.Equal(t, "P-000001", first.Number)
	assert.InDelta(t, time.Now().UnixMilli(), first.Trace>>22+time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli(),
		600_000)
	assert.ElementsMatch(t, []string{"posts", "post_no"}, s.texts(t, "SELECT business_type FROM id_segment"),
		"the default biz is the table")

	kept := client.Post.Create().SetSlug("kept").SetID(0).SetNumber("mine").SetTrace(5).SaveX(ctx)
	assert.EqualValues(t, 2, kept.ID, "zero means fill me")
	assert.Equal(t, "mine", kept.Number)
	assert.EqualValues(t, 5, kept.Trace)

	client.Post.UpdateOne(first).SetBody("updated").ExecX(ctx)
	client.Post.Create().SetSlug("first").OnConflictColumns(post.FieldSlug).UpdateNewValues().ExecX(ctx)
	again := client.Post.GetX(ctx, first.ID)
	assert.Equal(t, first.Number, again.Number, "neither an update nor an upsert renumbers a row")
	assert.Equal(t, first.Trace, again.Trace)
}

func testStringID(t *testing.T, s site, client *shapes.Client) {
	assert.Equal(t, "T`\"-00007000", client.Ticket.Create().SetSlug(unique()).SaveX(t.Context()).ID)
	assert.Equal(t, []string{"T`\"-00007000"}, s.texts(t, "SELECT id FROM tickets"))
	assert.Equal(t, []string{"50"}, s.texts(t, "SELECT step FROM id_segment WHERE business_type = ?", "ticket"))
}

func testReverseID(t *testing.T, s site, client *shapes.Client) {
	older := client.Ledger.Create().SetSlug("older").SaveX(t.Context())
	newer := client.Ledger.Create().SetSlug("newer").SaveX(t.Context())
	assert.Equal(t, []string{fmt.Sprint(newer.ID), fmt.Sprint(older.ID)},
		s.texts(t, "SELECT ledger_key FROM ledgers ORDER BY ledger_key"))

	text, err := json.Marshal(older)
	require.NoError(t, err)
	assert.Contains(t, string(text), `"id":"`+strconv.FormatUint(older.ID, 10)+`"`)
	var read shapes.Ledger
	require.NoError(t, json.Unmarshal(text, &read))
	assert.Equal(t, older.ID, read.ID)
}

func testHandWritten(t *testing.T, s site, client *shapes.Client) {
	ctx := t.Context()
	legacy := client.Legacy.Create().SetSlug(unique()).SaveX(ctx)
	assert.Equal(t, 500, legacy.ID)
	assert.Equal(t, []string{"1"}, s.texts(t, "SELECT serial FROM legacies WHERE id = 500"))

	client.IDGenerator().Segment("serial", core.Start(math.MaxInt32+1))
	require.ErrorIs(t, client.Legacy.Create().SetSlug(unique()).Exec(ctx), core.ErrExhausted)
	assert.Equal(t, 1, s.count(t, "legacies"))
}

func testEdgeSchema(t *testing.T, s site, client *shapes.Client) {
	ctx := t.Context()
	a, b, c := newTag(t, client), newTag(t, client), newTag(t, client)
	p := client.Post.Create().SetSlug(unique()).AddVoterIDs(a, b).SaveX(ctx)
	client.Post.CreateBulk(
		client.Post.Create().SetSlug(unique()).AddVoterIDs(a),
		client.Post.Create().SetSlug(unique()).AddVoterIDs(b),
	).ExecX(ctx)
	client.Tag.Create().SetName(unique()).AddVotedIDs(p.ID).ExecX(ctx)
	client.Vote.Create().SetPostID(p.ID).SetTagID(c).ExecX(ctx)
	p.Update().AddVoterIDs(newTag(t, client)).ExecX(ctx)

	assert.Len(t, s.texts(t, "SELECT id FROM votes WHERE id > 0"), 7)
	assert.Len(t, s.texts(t, "SELECT DISTINCT receipt FROM votes WHERE receipt <> ''"), 7)
	assert.Len(t, s.texts(t, "SELECT id FROM votes WHERE post_id = ?", p.ID), 5)
}

func testExtremeKeys(t *testing.T, s site, client *shapes.Client) {
	ctx := t.Context()
	for _, key := range []int64{-5, math.MaxInt64} {
		slug := unique()
		client.Post.Create().SetSlug(slug).SetID(key).ExecX(ctx)
		id, err := client.Post.Create().SetSlug(slug).SetBody("b").OnConflictColumns(post.FieldSlug).UpdateNewValues().ID(ctx)
		require.NoError(t, err)
		assert.Equal(t, key, id)
		assert.Equal(t, []string{fmt.Sprint(key)}, s.texts(t, "SELECT id FROM posts WHERE slug = ?", slug))
	}
}
