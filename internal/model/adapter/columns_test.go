package adapter

import (
	"math"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/schema"
)

func TestColumnsThatCannotHoldTheirNumbers(t *testing.T) {
	type misfit struct {
		ID       int64  `idgen:"snowflake"`
		Short    string `idgen:"segment,biz=a,prefix=ORD-,width=8,unindexed"`
		Integral string `idgen:"segment,biz=b,prefix=ORD-,unindexed"`
		Computed int64  `idgen:"segment,biz=c,unindexed"`
		Fine     int64  `idgen:"segment,biz=d,unindexed"`
	}
	each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		computed := map[schema.Dialect]string{
			schema.MySQL: "AS (fine + 1) STORED", schema.Postgres: "GENERATED ALWAYS AS IDENTITY",
		}[d.Dialect]
		a := newApp[misfit](t, d, Config{})
		require.NoError(t, check(t, a.model, a.statement(a.db)), "a migration may be about to make it")
		dbtest.Exec(
			t,
			a.db,
			"CREATE TABLE things (id INT PRIMARY KEY, short VARCHAR(11), integral BIGINT, fine SMALLINT, "+
				"computed BIGINT "+computed+")",
		)
		err := check(t, a.model, a.statement(a.db))
		require.ErrorIs(t, err, core.ErrInvalidTag)
		assert.Regexp(
			t,
			`(?s)column id of table \S*things.*BIGINT\n.*column short .*at least 12 .*\n`+
				`.*column integral .*VARCHAR\n.*generates column computed[^\n]*$`,
			err.Error(),
		)
		assert.ErrorContains(t, a.try(t, &misfit{}), "change it to BIGINT")
	})
}

func TestANumberThatOutgrowsItsColumn(t *testing.T) {
	type order struct {
		ID string `idgen:"segment,prefix=N,start=99"`
	}
	each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		a := newApp[order](t, d, Config{}, "CREATE TABLE things (id VARCHAR(3) PRIMARY KEY)")
		assert.Equal(t, "N99", a.create(t, order{}).ID)
		err := a.try(t, &order{})
		require.ErrorIs(t, err, core.ErrExhausted)
		assert.ErrorContains(t, err, "N100 does not fit column id")

		dbtest.Exec(t, a.db, "DROP TABLE things", "CREATE TABLE things (id VARCHAR(4) PRIMARY KEY)")
		assert.Equal(t, "N101", a.create(t, order{}).ID, "the cure needs no restart")
	})
}

func TestBase62NeedsLetterCaseToCount(t *testing.T) {
	type link struct {
		ID   int64  `idgen:"snowflake"`
		Code string `idgen:"segment,base=62,unindexed"`
	}
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[link](t, d, Config{})
		collations := map[schema.Dialect][2]string{
			schema.MySQL: {"utf8mb4_general_ci", "utf8mb4_bin"}, schema.Postgres: {"caseless", `"C"`},
			schema.SQLite: {"NOCASE", "BINARY"},
		}[d.Dialect]
		charset := map[schema.Dialect]string{schema.MySQL: "CHARACTER SET utf8mb4"}[d.Dialect]
		if d.Dialect == schema.Postgres {
			dbtest.CreateCaselessCollation(t, a.db)
		}
		check := func(collation, unique string) error {
			dbtest.Exec(
				t,
				a.db,
				"DROP TABLE IF EXISTS things",
				"CREATE TABLE things (id BIGINT PRIMARY KEY, code VARCHAR(11) "+charset+" COLLATE "+collation+unique+")",
			)
			return check(t, a.model, a.statement(a.db))
		}
		assert.ErrorContains(t, check(collations[0], " UNIQUE"), "base=62 needs letter case")
		assert.NoError(t, check(collations[0], ""))
		assert.NoError(t, check(collations[1], " UNIQUE"))
	})
}

func TestNarrowForeignKeys(t *testing.T) {
	type child struct {
		ID          int64
		NarrowField int32
		NarrowCol   int64
	}
	each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		a := newApp[child](t, d, Config{}, "CREATE TABLE things (id BIGINT, narrowfield BIGINT, narrowcol INT)")
		parent := &tagged.Column{
			Name: "Parent.ID",
			Type: reflect.TypeFor[int64](),
			Tag:  core.Tag{Strategy: core.StrategySnowflake},
		}
		columns := columnsOf(t, reflect.TypeFor[child]())
		columns[1].Parent, columns[2].Parent = parent, parent
		model, err := a.NewModel("things", columns, keyOnly)
		require.NoError(t, err)

		assert.Regexp(t, `NarrowField.*is a int32.*\n.*NarrowCol.*BIGINT`, check(t, model, a.statement(a.db)))
		assert.NoError(t, columns[1].CheckKey("things", reflect.ValueOf(int64(math.MaxInt32))))
		assert.ErrorIs(t, columns[1].CheckKey("things", reflect.ValueOf(int64(math.MaxInt32+1))), core.ErrInvalidTag)
		assert.NoError(t, model.CheckReferences(t.Context(), a.statement(a.db, &child{NarrowCol: math.MaxInt32})))
		assert.ErrorContains(
			t,
			model.CheckReferences(t.Context(), a.statement(a.db, &child{}, &child{NarrowCol: math.MaxInt32 + 1})),
			"does not fit column narrowcol",
		)
	})
}

// check returns what a start finds wrong with one model in st's table.
func check(t *testing.T, m *Model, st *Statement) error {
	_, err := m.source.Check(t.Context(), st, []Target{{m, st.Table}})
	return err
}
