package gormtests

import (
	"context"
	"database/sql"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

// oneTransaction stands in for go-txdb: all that is sent runs in one transaction, and an inner one is a savepoint.
type oneTransaction struct{ gorm.ConnPool }

func (o oneTransaction) BeginTx(ctx context.Context, _ *sql.TxOptions) (gorm.ConnPool, error) {
	_, err := o.ExecContext(ctx, "SAVEPOINT inner_transaction")
	return &innerTransaction{o.ConnPool}, err
}

type innerTransaction struct{ gorm.ConnPool }

func (*innerTransaction) Commit() error { return nil }

func (i *innerTransaction) Rollback() error {
	_, err := i.ExecContext(context.Background(), "ROLLBACK TO SAVEPOINT inner_transaction")
	return err
}

// This is the recipe of docs/recipes.md for tests that share a transaction which is rolled back.
func TestTheMemoryStoreLeavesATestsTransactionOpen(t *testing.T) {
	once(t, []any{&Sale{}, &Receipt{}}, func(t *testing.T, a *app) {
		for range 2 {
			tx, err := a.pool.Begin()
			require.NoError(t, err)
			db := connect(t, a.database, oneTransaction{tx}, &gorm.Config{})
			ids := gormplugin.New(gormplugin.Config{Store: core.NewMemoryStore()})
			require.NoError(t, db.Use(ids))

			sale, receipt := Sale{}, Receipt{Prefix: "A", At: &issueDay}
			ok(t, db.Create(&sale))
			ok(t, db.Create(&receipt))
			require.NoError(t, ids.Assign(db, &receipt, "Number"))
			assert.Equal(t, []string{"S1", "INV-0001", "A-2027-1"}, []string{sale.Number, sale.Invoice, *receipt.Number})

			require.NoError(t, ids.Close())
			require.NoError(t, tx.Rollback())
			assert.Zero(t, dbtest.Value[int](t, a.pool, "SELECT COUNT(*) FROM sales"))
		}
	})
}
