package gormtests

// These count the statements that the plugin adds.

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

func TestAWarmCreateOfAParentAndAChildOnSQLite(t *testing.T) {
	engines := append(dbtest.SQLiteFiles(), dbtest.SQLiteMemory)
	onEngines(t, engines, gormplugin.Config{}, append(orderModels(), shopModels()...), func(t *testing.T, a *app) {
		withSegment := func(db *gorm.DB) error { return db.Create(&Shop{Desks: []Desk{{}}}).Error }
		withSnowflake := func(db *gorm.DB) error { return db.Create(&Order{Items: []Item{{}}}).Error }
		sentBy := func(create func() error) []string {
			return a.sent.during(func() { require.NoError(t, create()) })
		}

		// While every create is in a transaction of the caller's, no ids can be kept from one to the next.
		inTransaction := func() error { return a.Transaction(withSegment) }
		sentBy(inTransaction)
		sentBy(inTransaction)
		assert.LessOrEqual(t, len(sentBy(inTransaction)), 5)

		for _, create := range []func(*gorm.DB) error{withSegment, withSnowflake} {
			require.NoError(t, create(a.DB))
			assert.Len(t, sentBy(func() error { return create(a.DB) }), 2)
			assert.Len(t, sentBy(func() error { return a.Transaction(create) }), 2)
		}
	})
}

func TestAnUpdateCostsAtMostOneMoreStatement(t *testing.T) {
	once(t, append(billModels(), accountModels()...), func(t *testing.T, a *app) {
		bare := connect(t, a.database, recordedPool{recorded{a.pool, a.sent}, a.pool}, &gorm.Config{})
		bill, account := &Bill{}, &Account{}
		ok(t, a.Create(bill))
		ok(t, a.Create(account))
		extra := func(write func(db *gorm.DB) *gorm.DB) int {
			without := a.sent.during(func() { ok(t, write(bare)) })
			with := a.sent.during(func() { ok(t, write(a.DB)) })
			return len(with) - len(without)
		}
		allowed := 1
		if a.database.Dialect == schema.SQLite {
			allowed++ // it has no locking read, so the write lock takes a statement of its own
		}
		for _, row := range []any{bill, account} {
			assert.LessOrEqual(t, extra(func(db *gorm.DB) *gorm.DB { return db.Save(row) }), allowed, "%T", row)
			assert.Zero(t, extra(func(db *gorm.DB) *gorm.DB { return db.Model(row).Update("name", "b") }), "%T", row)
		}
	})
}
