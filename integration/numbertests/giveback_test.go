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
			require.NoError(t, s.GiveBack(ctx, scope("a"), numbers[0], numbers[len(numbers)-1]), "in a failed transaction")
			run(t, tx, "ROLLBACK TO SAVEPOINT s")
		}
		assert.ErrorContains(t, s.GiveBack(ctx, scope("a"), 1, 1), "roll it back", "1 is not the latest")
		assert.ErrorIs(t, s.GiveBack(ctx, scope("a"), 3, 1), core.ErrInvalidID)
		require.NoError(t, s.GiveBack(ctx, scope("a"), numbers[0], numbers[len(numbers)-1]))
		require.NoError(t, s.GiveBack(ctx, scope("a"), numbers[0], numbers[len(numbers)-1]), "again")
		require.NoError(t, tx.Commit())
		assert.Equal(t, "2", p.commitText(t, s, scope("a")))
	})
}

// A deadlock on MySQL, or ON CONFLICT ROLLBACK on SQLite, ends the transaction
// without the knowledge of its *sql.Tx. So does the ROLLBACK here.
func TestGiveBackSparesARivalsNumber(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		p, rival := start(t, d, core.Config{}), start(t, d, core.Config{})
		s, rivals := p.series(t, invoiceTag), rival.series(t, invoiceTag)
		ctx, tx := p.begin(t)
		assert.EqualValues(t, 1, next(ctx, t, s, scope("a")))
		run(t, tx, "ROLLBACK")

		assert.Equal(t, "1", rival.commitText(t, rivals, scope("a")))
		require.NoError(t, s.GiveBack(ctx, scope("a"), 1, 1))
		assert.Equal(t, "2", rival.commitText(t, rivals, scope("a")))
	})
}
