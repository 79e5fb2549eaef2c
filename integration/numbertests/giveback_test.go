package numbertests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

func TestAFailedInsertLeavesNoGap(t *testing.T) {
	dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		db.SetMaxOpenConns(1)
		p := startOn(t, d.Dialect, db, core.Config{})
		dbtest.Exec(t, p.db, invoiceTable)
		s := p.series(t, invoiceTag)

		ctx, tx := p.begin(t)
		assert.EqualValues(t, 1, next(ctx, t, s, scope("a")))
		numbers := make([]int64, 2)
		require.NoError(t, s.Fill(ctx, scope("a"), numbers))
		run(t, tx, "SAVEPOINT s")
		_, err := tx.Exec("INSERT INTO invoices VALUES (NULL, 2)")
		require.Error(t, err)
		if d.Dialect == schema.Postgres {
			assert.ErrorContains(t, s.GiveBack(ctx, scope("a"), 2, 3), "roll back to your savepoint")
			run(t, tx, "ROLLBACK TO SAVEPOINT s")
		}
		assert.ErrorIs(t, s.GiveBack(ctx, scope("a"), 3, 1), core.ErrInvalidID)
		require.NoError(t, s.GiveBack(ctx, scope("a"), numbers[0], numbers[len(numbers)-1]))
		require.NoError(t, s.GiveBack(ctx, scope("a"), numbers[0], numbers[len(numbers)-1]), "again")
		require.NoError(t, tx.Commit())
		assert.Equal(t, "2", p.commitText(t, s, scope("a")))
	})
}

// Here a rollback to a savepoint frees the counter, and the transaction lives on.
func TestGiveBackSparesARivalsNumber(t *testing.T) {
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		p, rival := start(t, d, core.Config{}), start(t, d, core.Config{})
		s, rivals := p.series(t, invoiceTag), rival.series(t, invoiceTag)
		ctx, tx := p.begin(t)
		run(t, tx, "SAVEPOINT s")
		assert.EqualValues(t, 1, next(ctx, t, s, scope("a")))
		run(t, tx, "ROLLBACK TO SAVEPOINT s")

		assert.Equal(t, "1", rival.commitText(t, rivals, scope("a")))
		assert.ErrorContains(t, s.GiveBack(ctx, scope("a"), 1, 1), "has committed it")
		assert.Error(t, tx.Commit())
		assert.Equal(t, "2", rival.commitText(t, rivals, scope("a")))
	})
}

func TestOnlyATransactionsOwnLatestNumbersGoBack(t *testing.T) {
	dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		s := p.series(t, invoiceTag)
		assert.Equal(t, "1", p.commitText(t, s, scope("a")))

		for name, c := range map[string]struct{ draws, first, last int64 }{
			"an earlier transaction's": {0, 1, 1}, "partly its own": {1, 1, 2}, "not the latest": {2, 2, 2},
		} {
			ctx, tx := p.begin(t)
			for range c.draws {
				next(ctx, t, s, scope("a"))
			}
			assert.ErrorIs(t, s.GiveBack(ctx, scope("a"), c.first, c.last), core.ErrUnsupported, name)
			assert.Error(t, tx.Commit(), name)
		}
		assert.Equal(t, "2", p.commitText(t, s, scope("a")))
	})
}
