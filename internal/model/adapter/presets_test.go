package adapter

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/leafdao"
)

func TestAPresetIsNotIssuedAfterwards(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[thing](t, d, Config{}, createThings)
		batch := []*thing{{}, {ID: 1}, {}}
		require.NoError(t, a.try(t, batch...))
		assert.Equal(t, []*thing{{ID: 2}, {ID: 1}, {ID: 3}}, batch)

		a.create(t, thing{ID: 50_000})
		dbtest.Exec(t, a.db, "DELETE FROM things")
		assert.Greater(t, newApp[thing](t, d, Config{}).create(t, thing{}).ID, int64(50_000), "the stored counter was raised")
	})
}

func TestPresetsNeedNoCounterTable(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[thing](t, d, Config{DAO: leafdao.Config{SkipCreate: true}}, createThings)
		a.create(t, thing{ID: 1})
		a.create(t, thing{ID: 2})
		assert.Equal(t, 1, a.logs.count("cannot raise a counter"))
	})
}

func TestAPeersRowCostsNoIDs(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a, peer := newApp[thing](t, d, Config{}, createThings), newApp[thing](t, d, Config{})
		a.create(t, thing{})
		theirs := peer.create(t, thing{})
		dbtest.Exec(t, a.db, "DELETE FROM things")
		before := a.counter(t)
		a.create(t, theirs)
		assert.EqualValues(t, 2, a.create(t, thing{}).ID)
		assert.Equal(t, before, a.counter(t))
	})
}

func TestAnImportInASQLiteTransactionLeavesNoGap(t *testing.T) {
	t.Parallel()
	a := newApp[thing](t, dbtest.SQLite.Create(t), Config{}, createThings)
	tx, err := a.db.Begin()
	require.NoError(t, err)
	const rows = 200
	for id := range int64(rows) {
		require.NoError(t, a.insert(t.Context(), a.statement(tx, &thing{ID: id + 1})))
	}
	require.NoError(t, tx.Commit())
	assert.EqualValues(t, rows+1, a.create(t, thing{}).ID)
}

func TestSkipAdoptionRaisesNoCounter(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[thing](t, d, Config{SkipAdoption: true}, createThings)
		a.create(t, thing{ID: 1})
		a.create(t, thing{ID: 900_000})
		assert.EqualValues(t, 2, a.create(t, thing{}).ID)
		a.create(t, thing{ID: 3})
		assert.EqualValues(t, 4, a.create(t, thing{}).ID)

		dbtest.Exec(t, a.db, "INSERT INTO things (id) VALUES (5), (6)")
		require.Error(t, a.try(t, &thing{}))
		assert.Less(t, a.create(t, thing{}).ID, int64(900_000))
		assert.Less(t, a.counter(t), int64(900_000))
	})
}

func TestAStrayPresetLeavesTheCounterAlone(t *testing.T) {
	type small struct {
		ID int8 `idgen:"segment"`
	}
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[thing](t, d, Config{}, createThings)
		for _, stray := range []int64{math.MaxInt64, 1 << 60, 1<<53 - 10} {
			a.create(t, thing{ID: stray})
		}
		assert.EqualValues(t, 1, a.create(t, thing{}).ID)
		assert.Equal(t, 1, a.logs.count("far above its counter"))
	})
	t.Run("in hand", func(t *testing.T) {
		a := newApp[small](t, dbtest.SQLite.Create(t), Config{}, createThings)
		a.create(t, small{})
		a.create(t, small{ID: 126})
		for want := int8(2); want < 126; want++ {
			require.Equal(t, want, a.create(t, small{}).ID)
		}
		assert.EqualValues(t, 127, a.create(t, small{}).ID)
		assert.Equal(t, 1, a.logs.count("three quarters"))
		assert.ErrorIs(t, a.try(t, &small{}), core.ErrExhausted)
	})
}

// Two applications on fresh databases draw the same values, which shows the second what is coming.
func TestPresetsThatNoCounterCanPass(t *testing.T) {
	type event struct {
		ID int64 `idgen:"snowflake"`
	}
	type coded struct {
		ID int64 `idgen:"segment,scramble=7"`
	}
	t.Parallel()
	now := time.Now()
	events := newApp[event](
		t,
		dbtest.SQLite.Create(t),
		Config{Core: core.Config{Now: func() time.Time { return now }}},
		createThings,
	)
	next := events.create(t, event{}).ID + 1
	events.create(t, event{ID: next})
	assert.Equal(t, next+1, events.create(t, event{}).ID)

	store := core.NewMemoryStore()
	codes := newApp[coded](t, dbtest.SQLite.Create(t), Config{Store: store}, createThings)
	foreign := make([]*coded, 10_000)
	for i := range foreign {
		foreign[i] = &coded{ID: 1_000_000 + 899*int64(i)}
	}
	require.NoError(t, codes.try(t, foreign...))
	fresh := make([]*coded, 20_000) // about 20 of them would be taken
	for i := range fresh {
		fresh[i] = &coded{}
	}
	require.NoError(t, codes.try(t, fresh...))
}

func TestASecondFillSeesWhatAHookDid(t *testing.T) {
	t.Parallel()
	a := newApp[thing](t, dbtest.SQLite.Create(t), Config{}, createThings)
	shared := &thing{}
	rows := []*thing{{}, {}, {}, shared, shared}
	st, d, drawn := a.statement(a.db, rows...), a.model.Fields[0], make([]tagged.Value, len(rows))
	require.NoError(t, a.model.Fill(t.Context(), st, d, drawn))
	assert.Equal(t, drawn[3], drawn[4], "a struct that is listed twice is no preset")

	rows[1].ID, rows[2].ID = rows[0].ID, 0
	require.NoError(t, a.model.Fill(t.Context(), st, d, drawn))
	assert.Equal(t, []*thing{{ID: 6}, {ID: 1}, {ID: 7}, {ID: 4}, {ID: 4}}, rows)
	assert.Equal(t, []tagged.Value{{Number: 6}, {}, {Number: 7}, {Number: 4}, {Number: 4}}, drawn)
}

func TestASQLiteTransactionLeavesIDsReservedForTheNext(t *testing.T) {
	t.Parallel()
	a := newApp[thing](t, dbtest.SQLite.Create(t), Config{}, createThings)
	var last int64
	for range 3 {
		tx, err := a.db.Begin()
		require.NoError(t, err)
		for range 10 {
			row := &thing{}
			require.NoError(t, a.insert(t.Context(), a.statement(tx, row)))
			last = row.ID
		}
		require.NoError(t, tx.Commit())
		a.Committed(tx)
	}
	assert.EqualValues(t, 30, last)
	assert.EqualValues(t, 11, a.Generator.Stats().Segments[0].Fetches, "one for each of the first rows, and one range")
}
