package gormtests

// These count the statements that the plugin adds.

import (
	"fmt"
	"slices"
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

func TestASaveOfANumberedRowCostsNoMoreStatements(t *testing.T) {
	once(t, append(billModels(), &Sale{}, &Issue{}, &Turn{}), func(t *testing.T, a *app) {
		bill, sale, issue, turn := &Bill{}, &Sale{}, &Issue{Project: &Project{}}, &Turn{}
		for row, note := range map[any]*string{bill: &bill.Note, sale: &sale.Note, issue: &issue.Title, turn: &turn.Note} {
			ok(t, a.Create(row))
			*note = "changed"
			want := 1
			switch onSQLite := a.database.Dialect == schema.SQLite; {
			case onSQLite && row == turn:
				want += 2 // only Go can tell the period of its stored time, so the row is locked and read
			case onSQLite && row == issue:
				want += 3 // its counter was moved in a transaction, of which nothing is kept, so it is read again
			}
			assert.Len(t, a.sent.during(func() { ok(t, a.Omit("Project").Save(row)) }), want, "%T", row)
		}
	})
}

func TestAssignSendsAStatementForManyRows(t *testing.T) {
	withInvoices(t, dbtest.All(), func(t *testing.T, a *app) {
		require.NoError(t, a.ids.Assign(a.DB, a.drafts(t, 1), "Number"))
		drafts := a.drafts(t, slices.Repeat([]int64{1}, 1000)...)
		slices.Reverse(drafts)
		sent := a.sent.during(func() { require.NoError(t, a.ids.Assign(a.DB, drafts, "Number")) })
		// With BEGIN and COMMIT these are 20 round trips, even for a driver that prepares each statement first.
		assert.LessOrEqual(t, len(sent), 9)
		stored := a.invoiceNumbers(t)
		for i, d := range drafts {
			require.Equal(t, fmt.Sprintf("INV-2027-%03d", i+2), *d.Number)
			require.Equal(t, *d.Number, stored[len(drafts)-i])
		}

		one := a.drafts(t, 1)
		sent = a.sent.during(func() { require.NoError(t, a.ids.Assign(a.DB, one, "Number")) })
		assert.Contains(t, sent[len(sent)-2], "id_gapless", "only the row's UPDATE follows the counter's")
	})
}
