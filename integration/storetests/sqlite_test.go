package storetests

import (
	"context"
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func sqlites() []dbtest.Engine { return append(dbtest.SQLiteFiles(), dbtest.SQLiteMemory) }

func TestTransactionReservesExactly(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, sqlites(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		tx := hold(t, db)
		ctx, ids := leafdao.WithTx(t.Context(), tx), make([]int64, 3)
		require.NoError(t, gen.Segment("order").Fill(ctx, ids))
		flake := must(t)(gen.Snowflake().Next(ctx))
		require.NoError(t, tx.Commit())

		assert.Equal(t, []int64{1, 2, 3}, ids)
		assert.Equal(t, 3, dbtest.Value[int](t, db, "SELECT max_id FROM id_segment"))
		assert.Equal(t, flake>>22, dbtest.Value[int64](t, db, "SELECT ceiling_tick FROM id_worker WHERE worker_id >= 0"))
	})
}

func TestTransactionUsesIDsInHandFirst(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, sqlites(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		must(t)(gen.Segment("order", core.Step(3)).Next(t.Context()))
		tx := hold(t, db)
		ids := make([]int64, 4)
		require.NoError(t, gen.Segment("order").Fill(leafdao.WithTx(t.Context(), tx), ids))
		require.NoError(t, tx.Commit())
		assert.Equal(t, []int64{2, 3, 4, 5}, ids)
		assert.Equal(t, 5, dbtest.Value[int](t, db, "SELECT max_id FROM id_segment"))
	})
}

// Each rollback also undoes the creation of the tables.
func TestRollbackReissuesNothingInThisProcess(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, sqlites(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		frozen := time.Now()
		gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{Now: func() time.Time { return frozen }})
		var segments, flakes []int64
		for range 5 {
			tx := hold(t, db)
			ctx := leafdao.WithTx(t.Context(), tx)
			segments = append(segments, must(t)(gen.Segment("order").Next(ctx)))
			flakes = append(flakes, must(t)(gen.Snowflake().Next(ctx)))
			require.NoError(t, tx.Rollback())
		}
		assert.IsIncreasing(t, append(segments, must(t)(gen.Segment("order").Next(t.Context()))))
		assert.IsIncreasing(t, append(flakes, must(t)(gen.Snowflake().Next(t.Context()))))
		assert.Zero(t, gen.Stats().Segments[0].Rewinds)
	})
}

func TestNothingFromARolledBackTransactionIsUsedLater(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.SQLiteFiles(), func(t *testing.T, d dbtest.Database) {
		frozen := time.Now()
		cfg := core.Config{Now: func() time.Time { return frozen }, MaxLead: time.Second}
		db := d.Open(t)
		gens := []*core.Generator{
			newGenerator(t, newStore(t, d, d.Open(t), leafdao.Config{}), cfg),
			newGenerator(t, newStore(t, d, db, leafdao.Config{}), cfg),
		}
		tx := hold(t, db)
		must(t)(gens[1].Segment("order").Next(leafdao.WithTx(t.Context(), tx)))
		must(t)(gens[1].Snowflake().Next(leafdao.WithTx(t.Context(), tx)))
		require.NoError(t, tx.Rollback())

		const each = 5000
		var ids [2][2 * each]int64
		for i, gen := range gens { // the other process first takes what the rollback has freed
			require.NoError(t, gen.Segment("order").Fill(t.Context(), ids[i][:each]))
			require.NoError(t, gen.Snowflake().Fill(t.Context(), ids[i][each:]))
		}
		assert.Equal(t, 4*each, together(t, 2, func(i int) []int64 { return ids[i][:] }))
	})
}

func TestCallersInAndOutOfTransactions(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, sqlites(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		db.SetMaxOpenConns(1)
		assert.Equal(t, 8*25*2, together(t, 8, func(i int) []int64 {
			var segments, flakes []int64
			for n := range 25 {
				ctx, end := t.Context(), func() error { return nil }
				if (i+n)%3 > 0 {
					tx, err := db.BeginTx(ctx, nil)
					if !assert.NoError(t, err) {
						return nil
					}
					ctx, end = leafdao.WithTx(ctx, tx), []func() error{tx.Commit, tx.Rollback}[n%2]
				}
				segment, err := gen.Segment("order", core.Step(2)).Next(ctx)
				assert.NoError(t, err)
				flake, err := gen.Snowflake().Next(ctx)
				assert.NoError(t, err)
				assert.NoError(t, end())
				segments, flakes = append(segments, segment), append(flakes, flake)
			}
			assert.IsIncreasing(t, segments)
			assert.IsIncreasing(t, flakes)
			return append(segments, flakes...)
		}))
	})
}

func TestTransactionOnAnotherFileIsIgnored(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.SQLiteFiles(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		otherFile := d.Create(t).Open(t)
		tx := hold(t, otherFile)
		must(t)(gen.Segment("order").Next(leafdao.WithTx(t.Context(), tx)))
		require.NoError(t, tx.Commit())
		assert.Equal(t, 1000, dbtest.Value[int](t, db, "SELECT max_id FROM id_segment"))
		assert.Empty(t, dbtest.Column[string](t, otherFile, "SELECT name FROM sqlite_master"))

		tx = hold(t, d.Open(t)) // the same file, through another pool
		must(t)(gen.Segment("item").Next(leafdao.WithTx(t.Context(), tx)))
		require.NoError(t, tx.Commit())
		assert.Equal(t, 1, dbtest.Value[int](t, db, "SELECT max_id FROM id_segment WHERE business_type = 'item'"))
	})
}

func TestForgottenWithTxTimesOut(t *testing.T) {
	t.Parallel()
	d := dbtest.SQLiteMemory.Create(t)
	db := d.Open(t)
	gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{WaitTimeout: 100 * time.Millisecond})
	hold(t, db)
	_, err := gen.Segment("order").Next(t.Context())
	assert.ErrorIs(t, err, core.ErrTimeout)
	assert.ErrorContains(t, err, "WithTx")
}

func TestABusyPoolLearnsItsFileFromItsFirstReservation(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.SQLiteFiles(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		hold(t, db)
		orders := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{}).Segment("order", core.Step(1))
		must(t)(orders.Next(t.Context()))
		must(t)(orders.Next(leafdao.WithTx(t.Context(), hold(t, d.Create(t).Open(t)))))
		assert.Equal(t, 2, dbtest.Value[int](t, db, "SELECT max_id FROM id_segment"))
	})
}

func TestWithTxOnNoTransaction(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.SQLiteFiles(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		var none *sql.Tx
		must(t)(gen.Segment("item").Next(leafdao.WithTx(t.Context(), none)))

		assert.Equal(t, 400, together(t, 4, func(int) (ids []int64) {
			conn, err := db.Conn(t.Context())
			if !assert.NoError(t, err) {
				return nil
			}
			defer func() { _ = conn.Close() }()
			for range 100 {
				id, err := gen.Segment("order").Next(leafdao.WithTx(t.Context(), conn))
				assert.NoError(t, err)
				ids = append(ids, id)
			}
			return ids
		}))
	})
}

func TestForgottenWithTxAfterAWriteIsNamed(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.SQLiteFiles(), func(t *testing.T, d dbtest.Database) {
		d.DSN = strings.Replace(d.DSN, "20000", "20", 1) // the busy timeout
		db := d.Open(t)
		gen := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{WaitTimeout: time.Second})
		_, err := hold(t, db).Exec("CREATE TABLE orders (id INTEGER)")
		require.NoError(t, err)
		_, err = gen.Segment("order").Next(t.Context())
		require.ErrorIs(t, err, core.ErrTimeout)
		assert.ErrorContains(t, err, "leafdao.WithTx")
	})
}

// countingTx counts the statements of a transaction.
type countingTx struct {
	*sql.Tx
	statements int
}

func (c *countingTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	c.statements++
	return c.Tx.ExecContext(ctx, query, args...)
}

func (c *countingTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	c.statements++
	return c.Tx.QueryContext(ctx, query, args...)
}

func TestAWarmReservationInATransactionIsOneStatement(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, sqlites(), func(t *testing.T, d dbtest.Database) {
		gen, db := open(t, d)
		draw := func(end func(*sql.Tx) error) (id int64, statements int) {
			tx := &countingTx{Tx: hold(t, db)}
			ctx := leafdao.WithTx(t.Context(), tx)
			must(t)(gen.Segment("order").Next(ctx))
			id = must(t)(gen.Segment("item").Next(ctx))
			require.NoError(t, end(tx.Tx))
			return id, tx.statements
		}
		draw((*sql.Tx).Commit)
		_, statements := draw((*sql.Tx).Rollback)
		assert.Equal(t, 3, statements, "one more finds the transaction's file")

		dbtest.Exec(t, db, "UPDATE id_segment SET max_id = 50")
		id, _ := draw((*sql.Tx).Commit)
		assert.EqualValues(t, 51, id, "what it remembers of a row is checked by the write")
	})
}
