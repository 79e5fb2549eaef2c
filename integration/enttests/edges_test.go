package enttests

import (
	"database/sql"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/schema"
)

// TestEdges has its cases share databases, which are slow to migrate.
func TestEdges(t *testing.T) {
	t.Parallel()
	eachScene(t, func(t *testing.T, s scene) {
		for _, c := range []struct {
			name string
			test func(*testing.T, scene)
		}{
			{"create", testCreate},
			{"bulk", testBulk},
			{"upsert", testUpsert},
			{"upsert that does nothing", testUpsertDoNothing},
			{"bulk upsert with no conflict", testBulkUpsertInserts},
			{"bulk upsert with a conflict", testBulkUpsertConflict},
			{"bulk upsert with no edges", testBulkUpsertWithoutEdges},
			{"bulk upsert of one", testBulkUpsertOfOne},
		} {
			t.Run(c.name, func(t *testing.T) { c.test(t, s) })
		}
	})
}

func testCreate(t *testing.T, s scene) {
	r := s.linked(t, unique())
	id, err := s.saveOne(t, fail, r)
	require.NoError(t, err)
	s.assertStored(t, r, id)
}

func testBulk(t *testing.T, s scene) {
	mixed := func() []row {
		rows := []row{s.linked(t, unique()), s.linked(t, unique()), {slug: unique(), body: "b"}, s.linked(t, unique())}
		rows[1].preset = nextPreset()
		return rows
	}
	rows := mixed()
	ids, err := s.saveBulk(t, fail, rows...)
	require.NoError(t, err)
	s.assertAllStored(t, rows, ids)
	assert.Equal(t, strconv.FormatInt(rows[1].preset, 10), ids[1])

	rows = mixed()
	ids, err = write(t, s, func(c *shapes.Client) ([]string, error) { return s.mapBulk(t.Context(), c, rows...) })
	require.NoError(t, err)
	s.assertAllStored(t, rows, ids)
}

// blind tells whether the database cannot report the key of the row that a single upsert meets.
func (s scene) blind() bool { return s.text && s.Dialect == schema.MySQL }

func testUpsert(t *testing.T, s scene) {
	first := s.linked(t, unique())
	stored, err := s.saveOne(t, update, first)
	require.NoError(t, err)
	s.assertStored(t, first, stored)

	for _, action := range []onConflict{update, ignore} { // the second changes nothing
		r := s.linked(t, first.slug)
		r.body = string(action)
		id, err := s.saveOne(t, action, r)
		if s.blind() {
			require.ErrorIs(t, err, core.ErrUnknownRow)
			s.assertUnlinked(t, r)
		} else {
			require.NoError(t, err)
			assert.Equal(t, stored, id)
			s.assertStored(t, r, stored)
		}

		id, err = s.saveOne(t, action, row{slug: first.slug, body: r.body})
		require.NoError(t, err)
		if s.blind() {
			assert.Empty(t, id)
		} else {
			assert.Equal(t, stored, id)
		}
	}
	s.assertStored(t, first, stored)
	assert.Equal(t, []string{string(update)}, s.texts(t, "SELECT body FROM "+s.table+" WHERE slug = ?", first.slug))
}

func testUpsertDoNothing(t *testing.T, s scene) {
	slug, stored := s.existing(t)
	r := s.linked(t, slug)
	id, err := s.saveOne(t, doNothing, r)
	if s.Dialect == schema.MySQL && !s.text {
		require.NoError(t, err)
		assert.Equal(t, stored, id)
		s.assertStored(t, r, stored)
		return
	}
	require.ErrorIs(t, err, core.ErrUnknownRow)
	if s.Dialect != schema.MySQL {
		require.ErrorIs(t, err, sql.ErrNoRows)
	}
	s.assertUnlinked(t, r)
}

func testBulkUpsertInserts(t *testing.T, s scene) {
	for _, action := range []onConflict{update, doNothing} {
		rows := []row{s.linked(t, unique()), s.linked(t, unique())}
		rows[0].body, rows[0].preset = "b", nextPreset()
		ids, err := s.saveBulk(t, action, rows...)
		require.NoError(t, err)
		s.assertAllStored(t, rows, ids)
	}
}

func testBulkUpsertConflict(t *testing.T, s scene) {
	slug, stored := s.existing(t)
	for _, action := range []onConflict{update, doNothing} {
		rows := []row{s.linked(t, slug), s.linked(t, unique())}
		ids, err := s.saveBulk(t, action, rows...)
		if s.Dialect == schema.MySQL || action == doNothing {
			require.ErrorIs(t, err, core.ErrUnknownRow)
			s.assertUnlinked(t, rows...)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, stored, ids[0])
		s.assertAllStored(t, rows, ids)
	}
}

func testBulkUpsertWithoutEdges(t *testing.T, s scene) {
	slug, stored := s.existing(t)
	for _, action := range []onConflict{update, doNothing} {
		rows := []row{{slug: slug}, {slug: unique()}}
		ids, err := s.saveBulk(t, action, rows...)
		require.NoError(t, err)
		s.assertStored(t, rows[0], stored)
		s.assertStored(t, rows[1], ids[1])
		if s.Dialect == schema.MySQL || action == doNothing {
			assert.Contains(t, []string{"", "0"}, ids[0], "an entity must not keep an id that no row has")
		} else {
			assert.Equal(t, stored, ids[0])
		}
	}
}

func testBulkUpsertOfOne(t *testing.T, s scene) {
	slug, stored := s.existing(t)
	r := s.linked(t, slug)
	ids, err := s.saveBulk(t, ignore, r)
	if s.blind() {
		require.ErrorIs(t, err, core.ErrUnknownRow)
		s.assertUnlinked(t, r)
		return
	}
	require.NoError(t, err)
	assert.Equal(t, []string{stored}, ids)
	s.assertStored(t, r, stored)
}
