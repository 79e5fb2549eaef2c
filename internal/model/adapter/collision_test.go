package adapter

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/schema"
)

func TestOneCreateFailsForUnseenRows(t *testing.T) {
	for name, cfg := range map[string]func() Config{
		"database":     func() Config { return Config{} },
		"memory store": func() Config { return Config{Store: core.NewMemoryStore()} },
	} {
		t.Run(name, func(t *testing.T) {
			each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
				a := newApp[thing](t, d, cfg(), createThings)
				a.create(t, thing{})
				dbtest.Exec(t, a.db, insertIDs(append(run(2, 50), 5000)...))
				err := a.tryInTx(t.Context(), t, &thing{})
				require.Error(t, err)
				assert.EqualValues(t, 5001, a.create(t, thing{}).ID)
				if a.InMemory && a.dialect.FailureAbortsTx {
					return // with no catalog and no transaction, nothing can be looked up before the error is returned
				}
				assert.ErrorIs(t, err, core.ErrIDTaken)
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
	a := newApp[thing](
		t,
		d,
		Config{},
		createThings,
		"INSERT INTO things (id) SELECT generate_series(1, 5000) UNION ALL SELECT generate_series(100001, 105000)",
		"ALTER TABLE things ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY own ON things USING (name IS NOT NULL) WITH CHECK (true)",
		"CREATE ROLE "+role,
		"GRANT USAGE ON SCHEMA "+d.Schema+" TO "+role,
		"GRANT ALL ON things TO "+role,
	)
	defer dbtest.Exec(t, a.db, "DROP OWNED BY "+role, "DROP ROLE "+role)
	asTenant := func(work func(*Statement)) {
		tx, err := a.db.Begin()
		require.NoError(t, err)
		defer func() { _ = tx.Rollback() }()
		_, err = tx.Exec("SET LOCAL ROLE " + role)
		require.NoError(t, err)
		work(a.statement(tx, &thing{}))
	}

	asTenant(func(st *Statement) {
		err := a.insert(t.Context(), st)
		require.ErrorIs(t, err, core.ErrRefused)
		require.ErrorContains(t, err, "start")
	})

	// A counter that exists meets the hidden rows one by one, and never jumps.
	_, err := a.Generator.Store().ReserveSegment(t.Context(), core.SegmentRequest{Biz: "things"})
	require.NoError(t, err)
	for range 5 {
		asTenant(func(st *Statement) {
			err := a.insert(t.Context(), st)
			require.ErrorIs(t, err, core.ErrIDTaken)
			require.ErrorContains(t, err, "give the tag a start")
		})
	}
	assert.EqualValues(t, 2000, a.counter(t))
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

func TestARewoundScrambledCounterLooksItsValuesUp(t *testing.T) {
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
		for range 5 {
			a.create(t, coded{})
		}
	})
}
