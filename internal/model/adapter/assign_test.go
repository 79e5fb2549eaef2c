package adapter

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/internal/model/tagged"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

type draft struct {
	ID     int64
	Issued *time.Time
	Number *string `idgen:"gapless,deferred,reset=year,at=Issued,zone=UTC,format={yyyy}-{n}"`
}

func timeTypeOf(d dbtest.Database) string {
	if d.Dialect == schema.Postgres {
		return "TIMESTAMPTZ"
	}
	return "DATETIME"
}

func createDrafts(d dbtest.Database) string {
	return "CREATE TABLE things (id BIGINT PRIMARY KEY, issued " + timeTypeOf(d) + ", number VARCHAR(20) UNIQUE)"
}

// assign numbers rows in a transaction of their own, which commits even if that fails.
func (a *app[T]) assign(t *testing.T, rows ...*T) ([]Issued, error) {
	tx, err := a.db.Begin()
	require.NoError(t, err)
	defer func() { _ = tx.Commit() }() // it may have been rolled back
	return a.model.Assign(t.Context(), a.statement(tx, rows...), a.model.Fields[0], "")
}

func TestTheYearEndsWhileAssignWaitsForItsCounter(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		newYear := time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC)
		var locked atomic.Bool
		cfg := Config{Core: core.Config{Now: func() time.Time {
			if locked.Load() {
				return newYear
			}
			return newYear.Add(-time.Second)
		}}}
		store, err := leafdao.New(d.Open(t), leafdao.Config{Dialect: d.Dialect})
		require.NoError(t, err)
		cfg.Store = afterAdvance{store, func() { locked.Store(true) }}
		a := newApp[draft](t, d, cfg, createDrafts(d), insertIDs(1))

		issued, err := a.assign(t, &draft{ID: 1})
		require.NoError(t, err)
		assert.Equal(t, []Issued{{Value: tagged.Value{Text: "2028-1"}, At: newYear, Drawn: true, Dated: true}}, issued)
		const counters = "SELECT last_number FROM id_gapless WHERE counter NOT LIKE '#%' ORDER BY counter"
		assert.Equal(t, []int64{0, 1}, dbtest.Column[int64](t, a.db, counters))
	})
}

// afterAdvance calls then after each move of a gapless counter.
type afterAdvance struct {
	*leafdao.Store
	then func()
}

func (s afterAdvance) AdvanceGapless(ctx context.Context, req core.GaplessRequest) (int64, error) {
	defer s.then()
	return s.Store.AdvanceGapless(ctx, req)
}

func TestAnAssignThatFailsHalfWayCommitsNothing(t *testing.T) {
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		cfg := Config{Core: core.Config{Now: func() time.Time { return time.Date(2027, 5, 1, 0, 0, 0, 0, time.UTC) }}}
		a := newApp[draft](t, d, cfg, createDrafts(d), insertIDs(1, 2, 3))
		_, err := a.assign(t, &draft{ID: 1})
		require.NoError(t, err)
		dbtest.Exec(t, a.db, "INSERT INTO things (id, number) VALUES (9, '2027-3')")

		_, err = a.assign(t, &draft{ID: 2}, &draft{ID: 3})
		require.ErrorIs(t, err, core.ErrIDTaken)
		assert.Equal(t, 2, dbtest.Value[int](t, a.db, "SELECT COUNT(number) FROM things"))

		issued, err := a.assign(t, &draft{ID: 3}, &draft{ID: 2}, &draft{ID: 3}, &draft{ID: 1})
		require.NoError(t, err)
		var numbers []string
		for _, row := range issued {
			numbers = append(numbers, row.Value.Text)
		}
		assert.Equal(t, []string{"2027-4", "2027-5", "2027-4", "2027-1"}, numbers)
	})
}
