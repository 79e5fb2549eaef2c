package gormtests

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

type tenantBill struct {
	ID     int64
	Tenant string `gorm:"size:20;uniqueIndex:tenant_bill_number"`
	Number int64  `gorm:"uniqueIndex:tenant_bill_number" idgen:"gapless,per=Tenant"`
}

type draftBill struct {
	ID     int64
	Number *int64 `gorm:"unique" idgen:"gapless,deferred"`
}

var onInnoDB = []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}

// The batches are one transaction, and the counters of a later one sort among those that an earlier one has locked.
func TestOneTransactionNumbersThousandsOfNewTenants(t *testing.T) {
	onEngines(t, onInnoDB, gormplugin.Config{}, []any{&tenantBill{}}, func(t *testing.T, a *app) {
		bills := make([]tenantBill, 3000)
		for i := range bills {
			bills[i].Tenant = strconv.Itoa(i)
		}
		ok(t, a.CreateInBatches(bills, 500))
		assert.EqualValues(t, len(bills), a.value(t, "SELECT COUNT(*) FROM tenant_bills WHERE number = 1"))
	})
}

func TestOnlyTheApplicationsTransactionHasToProveThatItIsOpen(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, onInnoDB, func(t *testing.T, d dbtest.Database) {
		pool, ids := d.Open(t), gormplugin.New(gormplugin.Config{DB: d.Open(t)})
		pool.SetMaxOpenConns(1) // so that one session sees all the application's statements
		db := connect(t, d, pool, &gorm.Config{SkipDefaultTransaction: true})
		require.NoError(t, db.Use(ids))
		defer func() { assert.NoError(t, ids.Close()) }()
		require.NoError(t, db.AutoMigrate(&tenantBill{}, &draftBill{}))
		create := func(tx *gorm.DB) error { return tx.Create(&tenantBill{Tenant: "a"}).Error }
		require.NoError(t, create(db))

		sessionCount := func(kind string) (count int) {
			require.NoError(t, pool.QueryRow("SHOW SESSION STATUS LIKE 'Com_"+kind+"'").Scan(new(string), &count))
			return count
		}
		savepoints, selects, updates := sessionCount("savepoint"), sessionCount("select"), sessionCount("update")
		require.NoError(t, create(db))
		assert.Equal(t, savepoints, sessionCount("savepoint"))
		assert.Equal(t, selects, sessionCount("select"))
		assert.Equal(t, updates+1, sessionCount("update"))

		var draft draftBill
		ok(t, db.Create(&draft))
		require.NoError(t, ids.Assign(db, &draft, "Number"))
		assert.Equal(t, savepoints, sessionCount("savepoint"))

		require.NoError(t, db.Transaction(create))
		assert.Equal(t, savepoints+1, sessionCount("savepoint"))
	})
}
