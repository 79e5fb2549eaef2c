package adapter

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/internal/tagged"
	"github.com/idgen/idgen/schema"
)

func TestOneCreateFailsForUnseenRows(t *testing.T) {
	for name, cfg := range map[string]func() Config{
		"database": func() Config { return Config{} }, "memory store": func() Config { return Config{Store: core.NewMemoryStore()} },
	} {
		t.Run(name, func(t *testing.T) {
			each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
				a := newApp[thing](t, d, cfg(), createThings)
				a.create(t, thing{})
				dbtest.Exec(t, a.db, insertIDs(append(run(2, 50), 5000)...))
				require.Error(t, a.tryInTx(t.Context(), t, &thing{}))
				assert.EqualValues(t, 5001, a.create(t, thing{}).ID)
				assert.EqualValues(t, 1, a.Generator.Stats().Collisions)
				assert.Equal(t, 1, a.logs.count("likely_causes"))
			})
		})
	}
}

func TestUnseenRowsInATextColumn(t *testing.T) {
	type order struct {
		ID     int64  `idgen:"snowflake"`
		Number string `idgen:"segment,prefix=N-,base=32"`
	}
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[order](t, d, Config{}, "CREATE TABLE things (id BIGINT PRIMARY KEY, number VARCHAR(20) UNIQUE)")
		a.create(t, order{})
		dbtest.Exec(t, a.db, "INSERT INTO things VALUES (1, 'N-2'), (2, 'N-Z'), (3, 'N-10000'), (4, 'N-not a number')")
		require.Error(t, a.try(t, &order{}))
		assert.Equal(t, "N-10001", a.create(t, order{}).Number)
	})
}

func TestAnOrdinaryDuplicateDropsNoIDs(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a, name := newApp[thing](t, d, Config{}, createThings), "taken"
		a.create(t, thing{Name: &name})
		for want := int64(3); want < 9; want += 2 {
			require.Error(t, a.try(t, &thing{Name: &name}))
			assert.Equal(t, want, a.create(t, thing{}).ID)
		}
		require.Error(t, a.try(t, &thing{}, &thing{ID: 1}), "the duplicate is the caller's own id")
		assert.EqualValues(t, 9, a.create(t, thing{}).ID)

		// GORM's TranslateError leaves no word of the index.
		st, drawn := a.statement(a.db, &thing{}), make([]tagged.Value, 1)
		require.NoError(t, a.model.Fillers[0].Fill(t.Context(), st, drawn))
		a.model.Fillers[0].Failed(st, drawn, errors.New("duplicated key not allowed"))
		assert.EqualValues(t, 11, a.create(t, thing{}).ID)
		assert.Zero(t, a.Generator.Stats().Collisions)
	})
}

func TestADuplicateWithAnotherCauseDropsNoIDs(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a, twice := newApp[thing](t, d, Config{}, createThings), &thing{}
		require.Error(t, a.try(t, twice, twice))
		assert.EqualValues(t, 3, a.create(t, thing{}).ID)

		trigger := "CREATE TRIGGER audit AFTER INSERT ON things FOR EACH ROW BEGIN INSERT INTO audits VALUES (77); END"
		if d.Dialect != schema.Postgres { // whose indexes all have different names
			dbtest.Exec(t, a.db, "CREATE TABLE audits (id BIGINT PRIMARY KEY)", "INSERT INTO audits VALUES (77)", trigger)
			require.Error(t, a.try(t, &thing{}))
			dbtest.Exec(t, a.db, "DELETE FROM audits")
			assert.EqualValues(t, 5, a.create(t, thing{}).ID)
		}
		assert.Zero(t, a.Generator.Stats().Collisions)
	})
}

func TestACollisionIsResolvedUnderOtherSessionVariables(t *testing.T) {
	each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		a := newApp[thing](t, d, Config{}, createThings)
		create := func(request string) error {
			st := a.statement(a.db, &thing{})
			st.Tenant = "request=" + request
			return a.insert(t.Context(), st)
		}
		require.NoError(t, create("a"))
		dbtest.Exec(t, a.db, insertIDs(run(2, 50)...))
		require.Error(t, create("b"))
		require.NoError(t, create("c"))
	})
}

func TestRowsThatRowLevelSecurityHides(t *testing.T) {
	t.Parallel()
	d := dbtest.Postgres.Create(t)
	role := d.Schema + "_tenant"
	a := newApp[thing](t, d, Config{}, createThings, "INSERT INTO things (id) SELECT generate_series(1, 5000) UNION ALL SELECT generate_series(100001, 105000)",
		"ALTER TABLE things ENABLE ROW LEVEL SECURITY", "CREATE POLICY own ON things USING (name IS NOT NULL) WITH CHECK (true)",
		"CREATE ROLE "+role, "GRANT USAGE ON SCHEMA "+d.Schema+" TO "+role, "GRANT ALL ON things TO "+role)
	defer dbtest.Exec(t, a.db, "DROP OWNED BY "+role, "DROP ROLE "+role)
	asTenant := func(work func(*Statement)) {
		tx, err := a.db.Begin()
		require.NoError(t, err)
		defer func() { _ = tx.Rollback() }()
		_, err = tx.Exec("SET LOCAL ROLE " + role)
		require.NoError(t, err)
		work(a.statement(tx, &thing{}))
	}

	// Four creates draw their ids before any of them fails. That is reason for one jump, not four.
	var inserts []func()
	for range 4 {
		asTenant(func(st *Statement) {
			key, drawn := a.model.Fillers[0], make([]tagged.Value, 1)
			require.NoError(t, key.Fill(t.Context(), st, drawn))
			inserts = append(inserts, func() {
				_, err := a.db.Exec(insertIDs(drawn[0].Number))
				require.Error(t, err)
				key.Failed(st, drawn, err)
			})
		})
	}
	for _, insert := range inserts {
		insert()
	}
	asTenant(func(st *Statement) {
		require.Error(t, a.insert(t.Context(), st), "the first jump ends among more rows")
	})
	asTenant(func(st *Statement) { require.NoError(t, a.insert(t.Context(), st)) })
	assert.InDelta(t, 1_100_000, a.counter(t), 5000)
	assert.Equal(t, 5, a.logs.count("row-level security"))
}

func TestTenantsWhoseSchemaIsSetOutOfSight(t *testing.T) {
	t.Parallel()
	d := dbtest.Postgres.Create(t)
	a := newApp[thing](t, d, Config{}, createThings)
	a.create(t, thing{})
	createIn := func(rows int64) func() error {
		tenant := d.Create(t)
		dbtest.Exec(t, tenant.Open(t), createThings, insertIDs(run(1, int(rows))...))
		return func() error {
			tx, err := a.db.Begin()
			require.NoError(t, err)
			defer func() { _ = tx.Rollback() }()
			_, err = tx.Exec("SET LOCAL search_path = " + tenant.Schema)
			require.NoError(t, err)
			return a.insert(t.Context(), a.statement(tx, &thing{}))
		}
	}
	second, third := createIn(3000), createIn(9000)
	require.Error(t, second())
	require.NoError(t, second())
	require.NoError(t, third(), "from then on each create looks its table up")
}

func TestOneCreateFailsForScatteredRows(t *testing.T) {
	type coded struct {
		ID int64 `idgen:"segment,scramble=7"`
	}
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		before, rows := newApp[coded](t, d, Config{}, createThings), make([]*coded, 700)
		for i := range rows {
			rows[i] = &coded{}
		}
		require.NoError(t, before.try(t, rows...))
		require.NoError(t, before.Close())
		dbtest.Exec(t, before.db, "UPDATE id_segment SET max_id = 0")

		a := newApp[coded](t, d, Config{})
		require.Error(t, a.try(t, &coded{}))
		for range 5 {
			a.create(t, coded{})
		}
	})
}
