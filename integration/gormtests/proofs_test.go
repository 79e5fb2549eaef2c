package gormtests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"gorm.io/gorm"

	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/relay"
)

// On MySQL it takes two round trips to prove that a transaction is open, for which a batch would hold its counters.
func TestEachFurtherCounterOfABatchTakesOneStatement(t *testing.T) {
	type Slip struct {
		ID     int64
		Tenant int64 `gorm:"uniqueIndex:slip_number"`
		Number int64 `gorm:"uniqueIndex:slip_number" idgen:"gapless,per=Tenant"`
	}
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		d.DSN += "&interpolateParams=true"
		wire, through := relay.Before(t, d, 0)
		a := newApp(t, through, &options{}, &Slip{})
		db := connect(t, through, a.pool, &gorm.Config{})
		assert.NoError(t, db.Use(a.ids))
		trips := func(slips ...Slip) int64 { return wire.Count(func() { ok(t, db.Create(slips)) }).Trips }
		trips(Slip{Tenant: 1}, Slip{Tenant: 2}, Slip{Tenant: 3})
		assert.Equal(t, trips(Slip{Tenant: 1})+2, trips(Slip{Tenant: 1}, Slip{Tenant: 2}, Slip{Tenant: 3}))
	})
}
