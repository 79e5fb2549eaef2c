package enttests

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	atlas "ariga.io/atlas/sql/migrate"
	"ariga.io/atlas/sql/mysql"
	"ariga.io/atlas/sql/postgres"
	atlasschema "ariga.io/atlas/sql/schema"
	"ariga.io/atlas/sql/sqlite"
	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	sqlschema "entgo.io/ent/dialect/sql/schema"
	annotation "entgo.io/ent/schema"
	"entgo.io/ent/schema/index"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/enthook/entschema"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// These embed idgen's tables as an application does.
type (
	IDSegment struct{ entschema.Segment }
	IDWorker  struct{ entschema.Worker }
	LeafAlloc struct{ entschema.LeafAlloc }
	IDGapless struct{ entschema.Gapless }
	IDKey     struct{ entschema.Key }
	// Counter is id_segment under another name.
	Counter struct{ entschema.Segment }
)

func (Counter) Annotations() []annotation.Annotation {
	return []annotation.Annotation{entsql.Table("counters")}
}

func (Counter) Indexes() []ent.Index {
	return []ent.Index{index.Fields("business_type").Unique().StorageKey("uk_counters")}
}

func idgenTables(t *testing.T) []*sqlschema.Table {
	t.Helper()
	return tablesOf(t, IDSegment{}, IDWorker{}, LeafAlloc{}, IDGapless{}, IDKey{}, Counter{})
}

// draw takes an id from each of idgen's tables, as a new process would.
func draw(t *testing.T, s site, skipCreate bool) (ids []int64) {
	t.Helper()
	for _, cfg := range []leafdao.Config{{}, {Format: leafdao.LeafAlloc}, {SegmentTable: "counters"}} {
		cfg.Dialect, cfg.SkipCreate = s.Dialect, skipCreate
		store, err := leafdao.New(s.db, cfg)
		require.NoError(t, err)
		gen, err := core.New(store, core.Config{})
		require.NoError(t, err)
		id, err := gen.Segment("order").Next(t.Context())
		require.NoError(t, err)
		_, err = gen.Snowflake().Next(t.Context())
		require.NoError(t, err)
		scrambled, err := gen.Series(core.Tag{Strategy: core.StrategySegment, Biz: "public", Scramble: 10})
		require.NoError(t, err)
		gapless, err := gen.Series(core.Tag{Strategy: core.StrategyGapless, Biz: "invoice"})
		require.NoError(t, err)
		require.NoError(t, errors.Join(scrambled.Warm(t.Context()), gapless.Warm(t.Context())))
		tx, err := s.db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		_, err = gapless.Next(leafdao.WithTx(t.Context(), tx), core.Row{})
		require.NoError(t, errors.Join(err, tx.Commit(), gen.Close()))
		ids = append(ids, id)
	}
	return ids
}

// plan returns what a migration that drops columns and indexes would run.
func plan(t *testing.T, s site) string {
	t.Helper()
	var out strings.Builder
	writer := &sqlschema.WriteDriver{Driver: s.drv, Writer: &out}
	require.NoError(t,
		migrateCopy(t, writer, idgenTables(t), sqlschema.WithDropColumn(true), sqlschema.WithDropIndex(true)))
	return strings.TrimSpace(
		strings.NewReplacer("PRAGMA foreign_keys = off;", "", "PRAGMA foreign_keys = on;", "").Replace(out.String()),
	)
}

func TestEntKeepsTablesThatTheStoreCreated(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		require.Equal(t, []int64{1, 1, 1}, draw(t, s, false))
		workers := s.texts(t, "SELECT worker_id FROM id_worker ORDER BY worker_id")

		var want string
		if d.Dialect == schema.MySQL { // Counter names its index as the other dialects need
			want = "ALTER TABLE `counters` DROP INDEX `uk_business_type`, ADD UNIQUE INDEX `uk_counters` (`business_type`);"
		}
		assert.Equal(t, want, plan(t, s))
		require.NoError(t,
			migrateCopy(t, s.drv, idgenTables(t), sqlschema.WithDropColumn(true), sqlschema.WithDropIndex(true)))
		assert.Equal(t, workers, s.texts(t, "SELECT worker_id FROM id_worker ORDER BY worker_id"))
		assert.Equal(t, []int64{1001, 1001, 1001}, draw(t, s, true))
	})
}

func TestTheStoreWorksOnTablesThatEntCreated(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		assert.Equal(t, 6, strings.Count(plan(t, s), "CREATE TABLE"))
		require.NoError(t, migrateCopy(t, s.drv, idgenTables(t)))
		assert.Equal(t, []int64{1, 1, 1}, draw(t, s, false))
		assert.Empty(t, plan(t, s))
		assert.Equal(t, []int64{1001, 1001, 1001}, draw(t, s, true))

		dbtest.Exec(t, s.db, "INSERT INTO id_segment (business_type) VALUES ('Order')")
		assert.Equal(t, []string{"1000"},
			s.texts(t, "SELECT step FROM id_segment WHERE max_id = 0 AND version = 0 AND business_type = 'Order'"),
			"the defaults, and a case-sensitive biz")
		_, err := s.db.ExecContext(t.Context(), "INSERT INTO id_segment (business_type) VALUES ('order')")
		require.Error(t, err, "a biz is unique")
	})
}

// The atlas command loads ent's schema into a scratch database, and plans the difference to that.
func TestAtlasDropsTheTablesUnlessTheyAreEmbedded(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, append(dbtest.Servers(), dbtest.SQLite), func(t *testing.T, d dbtest.Database) {
		open := map[schema.Dialect]func(atlasschema.ExecQuerier) (atlas.Driver, error){
			schema.MySQL: mysql.Open, schema.Postgres: postgres.Open, schema.SQLite: sqlite.Open,
		}[d.Dialect]
		inspect := func(s site) (atlas.Driver, *atlasschema.Schema) {
			planner, err := open(s.db)
			require.NoError(t, err)
			state, err := planner.InspectSchema(
				t.Context(),
				s.Schema,
				&atlasschema.InspectOptions{Exclude: []string{"counters"}},
			)
			require.NoError(t, err)
			state.Name = "app"
			return planner, state
		}
		live, scratch := newSite(t, d, enthook.Config{}), newSite(t, d.Create(t), enthook.Config{})
		draw(t, live, false)
		changes := func() []atlasschema.Change {
			planner, current := inspect(live)
			_, desired := inspect(scratch)
			changes, err := planner.SchemaDiff(current, desired)
			require.NoError(t, err)
			return changes
		}

		without := changes()
		assert.Len(t, without, 5)
		for _, change := range without {
			assert.IsType(t, &atlasschema.DropTable{}, change)
		}
		require.NoError(t, migrateCopy(t, scratch.drv, idgenTables(t)))
		assert.Empty(t, changes())
	})
}

func TestTheTablesAreHiddenFromGraphQL(t *testing.T) {
	t.Parallel()
	for _, table := range []ent.Interface{
		entschema.Segment{}, entschema.Worker{}, entschema.LeafAlloc{}, entschema.Gapless{}, entschema.Key{},
	} {
		annotations := map[string]string{}
		for _, a := range table.Mixin()[0].Annotations() {
			text, err := json.Marshal(a)
			require.NoError(t, err)
			annotations[a.Name()] = string(text)
		}
		assert.JSONEq(t, `{"Skip":63}`, annotations["EntGQL"])
	}
}
