package gormtests

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

func TestPoolFullOfTransactionsFromAColdStart(t *testing.T) {
	once(t, orderModels(), func(t *testing.T, a *app) {
		limit := 4
		if a.database.Memory {
			limit = 1
		}
		a.pool.SetMaxOpenConns(limit)
		orders := make([]*Order, 40)
		var wg sync.WaitGroup
		for i := range orders {
			orders[i] = newOrder(fmt.Sprint(i))
			wg.Go(func() {
				assert.NoError(t, a.Transaction(func(tx *gorm.DB) error { return tx.Create(orders[i]).Error }))
			})
		}
		wg.Wait()
		a.agrees(t, orders...)
		assert.Equal(t, limit, a.pool.Stats().MaxOpenConnections)
	})
}

func TestRollbackThenRetryOfTheSameStruct(t *testing.T) {
	each(t, orderModels(), func(t *testing.T, a *app) {
		// On SQLite, another process may reissue a rolled-back id; this one may not.
		rival := a
		if a.database.Dialect != schema.SQLite {
			rival = newApp(t, a.database, &options{})
		}
		for name, retry := range map[string]func(any) *gorm.DB{"Create": a.Create, "Save": a.Save} {
			retried, other := newOrder(name+" retried"), newOrder(name+" other")
			if name == "Save" {
				retried.Items = nil // given a key, Save writes the children before it finds that the parent is missing
			}
			tx := a.Begin()
			ok(t, tx.Create(retried))
			ok(t, tx.Rollback())
			ok(t, rival.Create(other))
			ok(t, retry(retried))
			a.agrees(t, retried, other)
		}
		assert.EqualValues(t, 6, a.value(t, "SELECT COUNT(*) FROM items"))
	})
}

func TestFailedCreateLeavesNoID(t *testing.T) {
	once(t, append(orderModels(), &Label{}), func(t *testing.T, a *app) {
		rejected := []Order{{Name: "a"}, {Name: "reject"}, {ID: 7}}
		require.ErrorIs(t, a.Create(rejected).Error, errRejected)
		assert.Equal(t, []int64{0, 0, 7}, []int64{rejected[0].ID, rejected[1].ID, rejected[2].ID})

		ok(t, a.Create(&Label{Name: "a"}))
		duplicate := &Label{Name: "a"}
		require.Error(t, a.Create(duplicate).Error)
		assert.Zero(t, duplicate.ID)
	})
}

func TestTwoProcesses(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		apps := []*app{newApp(t, d, &options{}, orderModels()...), newApp(t, d, &options{})}
		orders := make([]*Order, 40)
		var wg sync.WaitGroup
		for worker := range 4 {
			wg.Go(func() {
				for i := worker; i < len(orders); i += 4 {
					orders[i] = newOrder(fmt.Sprint(i))
					assert.NoError(t, apps[worker%2].Create(orders[i]).Error)
				}
			})
		}
		wg.Wait()
		apps[0].agrees(t, orders...)
	})
}
