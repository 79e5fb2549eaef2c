package adapter

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
)

type invoice struct {
	ID     int64
	Tenant int64
	Number int64 `idgen:"gapless,per=Tenant"`
}

const createInvoices = "CREATE TABLE things (id BIGINT PRIMARY KEY, tenant BIGINT, number BIGINT, " +
	"UNIQUE (tenant, number))"

func TestAFailedInsertLeavesNoGap(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[invoice](t, d, Config{}, createInvoices)
		rows := []*invoice{{1, 7, 2}, {2, 3, 0}, {3, 7, 0}}
		require.NoError(t, a.tryInTx(t.Context(), t, rows...))
		assert.Equal(t, []*invoice{{1, 7, 1}, {2, 3, 1}, {3, 7, 2}}, rows)

		rows = []*invoice{{4, 7, 0}, {1, 3, 0}}
		require.Error(t, a.tryInTx(t.Context(), t, rows...))
		rows[1].ID = 5
		require.NoError(t, a.tryInTx(t.Context(), t, rows...))
		assert.Equal(t, []*invoice{{4, 7, 3}, {5, 3, 2}}, rows)
	})
}

func TestImportedAndUnseenGaplessNumbers(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[invoice](t, d, Config{}, createInvoices)
		rows := []*invoice{{1, 7, 0}, {2, 7, 40}}
		require.NoError(t, a.tryInTx(core.WithImport(t.Context()), t, rows...))
		assert.Equal(t, []*invoice{{1, 7, 41}, {2, 7, 40}}, rows)

		dbtest.Exec(t, a.db, "INSERT INTO things VALUES (3, 7, 42), (4, 7, 43)")
		row := &invoice{5, 7, 0}
		require.Error(t, a.tryInTx(t.Context(), t, row))
		require.NoError(t, a.tryInTx(t.Context(), t, row))
		assert.EqualValues(t, 44, row.Number)
		assert.EqualValues(t, 1, a.Generator.Stats().Collisions)
	})
}

func TestUnseenGaplessNumbersInABatchOfScopes(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[invoice](t, d, Config{}, createInvoices)
		require.NoError(t, a.tryInTx(t.Context(), t, &invoice{1, 3, 0}, &invoice{2, 7, 0}, &invoice{3, 9, 0}))
		dbtest.Exec(t, a.db, "INSERT INTO things VALUES (4, 7, 2)")

		rows := []*invoice{{5, 3, 0}, {6, 7, 0}, {7, 9, 0}}
		require.Error(t, a.tryInTx(t.Context(), t, rows...))
		require.NoError(t, a.tryInTx(t.Context(), t, rows...))
		assert.Equal(t, []*invoice{{5, 3, 2}, {6, 7, 3}, {7, 9, 2}}, rows)
		assert.EqualValues(t, 1, a.Generator.Stats().Collisions)
	})
}

func TestAFailedImportLeavesNoGap(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a, importing := newApp[invoice](t, d, Config{}, createInvoices), core.WithImport(t.Context())
		require.NoError(t, a.tryInTx(importing, t, &invoice{1, 7, 2}))
		require.NoError(t, a.tryInTx(importing, t, &invoice{2, 7, 1}))
		require.Error(t, a.tryInTx(importing, t, &invoice{1, 7, 70}, &invoice{3, 7, 0}))
		row := &invoice{3, 7, 0}
		require.NoError(t, a.tryInTx(t.Context(), t, row))
		assert.EqualValues(t, 3, row.Number)
	})
}

func TestThePeriodOfATimeColumnWithNoZone(t *testing.T) {
	type visit struct {
		ID     int64
		Day    time.Time
		Number int64 `idgen:"gapless,reset=day,at=Day,zone=America/New_York"`
	}
	newYork, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	for _, column := range []string{"DATE", "TIMESTAMP"} {
		for _, zone := range []*time.Location{newYork, time.UTC} {
			t.Run(column+" "+zone.String(), func(t *testing.T) {
				each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
					a := newApp[visit](
						t,
						d,
						Config{},
						"CREATE TABLE things (id BIGINT PRIMARY KEY, day "+column+" NULL, number BIGINT)",
					)
					ninth := time.Date(2025, 1, 9, 0, 0, 0, 0, zone)
					if column == "TIMESTAMP" {
						ninth = ninth.UTC() // as PostgreSQL's must be
					}
					old := a.statement(a.db, &visit{1, ninth, 1}, &visit{2, ninth, 2})
					_, err := a.db.Exec(a.insertText(old), insertValues(old, 3)...)
					require.NoError(t, err)

					rows := []*visit{{ID: 3, Day: ninth.AddDate(0, 0, -1)}, {ID: 4, Day: ninth}, {ID: 5, Day: ninth.AddDate(0, 0, 1)}}
					require.NoError(t, a.tryInTx(t.Context(), t, rows...))
					assert.Equal(t, []int64{1, 3, 1}, []int64{rows[0].Number, rows[1].Number, rows[2].Number})
				})
			})
		}
	}
}

func TestAnIntegerGivenAsTextIsTheSameScope(t *testing.T) {
	t.Parallel()
	filler := newApp[invoice](t, dbtest.SQLite.Create(t), Config{}).model.Fields[0]
	row, err := filler.ReadRow(func(int) reflect.Value { return reflect.ValueOf(" 03") }, time.Time{})
	require.NoError(t, err)
	assert.Equal(t, []core.Value{{Text: "3"}}, row.Per)
}

func TestAnInsertWithAnUnknownOutcomeCannotCommit(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[invoice](t, d, Config{}, createInvoices)
		tx, err := a.db.Begin()
		require.NoError(t, err)
		st := a.statement(tx, &invoice{ID: 1, Tenant: 7})
		numbers, err := a.model.FillGapless(t.Context(), st, nil)
		require.NoError(t, err)
		_, err = tx.Exec(a.insertText(st), insertValues(st, 3)...)
		require.NoError(t, err)

		require.ErrorIs(t, numbers.Undo(t.Context(), context.DeadlineExceeded), context.DeadlineExceeded)
		require.Error(t, tx.Commit())
		assert.Zero(t, dbtest.Value[int](t, a.db, "SELECT COUNT(*) FROM things"))
	})
}

func TestANumberThatANewRowComesWith(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[invoice](t, d, Config{}, createInvoices)
		require.ErrorIs(t, a.tryInTx(t.Context(), t, &invoice{1, 7, 316}), core.ErrNumberChange)
		retried, copied := &invoice{1, 7, 1}, &invoice{2, 7, 1}
		require.NoError(t, a.tryInTx(t.Context(), t, retried))
		require.NoError(t, a.tryInTx(t.Context(), t, copied))
		assert.Equal(t, []int64{1, 2}, []int64{retried.Number, copied.Number})
	})
}
