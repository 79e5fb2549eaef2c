package gormtests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/plugin/dbresolver"

	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/schema"
)

type Customer struct {
	ID        int64 `idgen:"segment"`
	Name      string
	DeletedAt gorm.DeletedAt
}

func TestAdoption(t *testing.T) {
	each(t, []any{&Customer{}}, func(t *testing.T, a *app) {
		dbtest.Exec(t, a.pool, "INSERT INTO customers (id, deleted_at) VALUES (7, NULL), (70000, CURRENT_TIMESTAMP)")
		customer := &Customer{}
		ok(t, a.Create(customer))
		assert.EqualValues(t, 70001, customer.ID)
		assert.Greater(t, a.value(t, "SELECT max_id FROM id_segment WHERE business_type = 'customers'"), int64(70000))
		assert.Empty(t, notInserts(a.sent.during(func() { ok(t, a.Create(&Customer{})) })), "the table is read once")

		require.NoError(t, a.Table("archive").AutoMigrate(&struct {
			ID        int64
			Name      string
			DeletedAt *string
		}{}))
		dbtest.Exec(t, a.pool, "INSERT INTO archive (id) VALUES (70500)")
		archived := &Customer{}
		ok(t, a.Table("archive").Create(archived))
		assert.EqualValues(t, 70501, archived.ID, "ids in hand below the floor are dropped")
		assert.EqualValues(t, 1, a.value(t, "SELECT COUNT(*) FROM id_segment"), "the biz is the model's own table")
	})
}

func TestSkipAdoption(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{plugin: gormplugin.Config{SkipAdoption: true}}, &Customer{})
		dbtest.Exec(t, a.pool, "INSERT INTO customers (id) VALUES (70000)")
		customer := &Customer{}
		ok(t, a.Create(customer))
		assert.EqualValues(t, 1, customer.ID)
	})
}

func TestAdoptionInARolledBackTransaction(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.SQLiteFiles(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{}, &Customer{})
		dbtest.Exec(t, a.pool, "INSERT INTO customers (id) VALUES (2)", "DELETE FROM sqlite_sequence")
		tx := a.Begin()
		ok(t, tx.Exec("DELETE FROM customers"))
		ok(t, tx.Create(&Customer{}))
		ok(t, tx.Rollback())
		customer := &Customer{}
		ok(t, a.Create(customer))
		assert.EqualValues(t, 3, customer.ID)
	})
}

// The replica is another database, which lags by having no rows at all.
func TestDBResolver(t *testing.T) {
	t.Parallel()
	for _, resolverFirst := range []bool{true, false} {
		t.Run(fmt.Sprint("resolver first ", resolverFirst), func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
				primary, replica := d.Open(t), d.Create(t).Open(t)
				db := connect(t, d, primary, &gorm.Config{})
				require.NoError(t, db.AutoMigrate(accountModels()...))
				require.NoError(t, connect(t, d, replica, &gorm.Config{}).AutoMigrate(accountModels()...))
				dbtest.Exec(t, primary, "INSERT INTO accounts (id, name, number) VALUES (70000, 'old', 'N0')")

				ids := gormplugin.New(gormplugin.Config{})
				plugins := []gorm.Plugin{
					ids,
					dbresolver.Register(dbresolver.Config{Replicas: []gorm.Dialector{d.Dialector(replica)}}),
				}
				if resolverFirst {
					plugins[0], plugins[1] = plugins[1], plugins[0]
				}
				require.NoError(t, db.Use(plugins[0]))
				require.NoError(t, db.Use(plugins[1]))

				batch := []*Account{{Name: "new", Logins: []Login{{}}}, {Name: "old", Logins: []Login{{}}}}
				ok(t, db.Session(&gorm.Session{SkipDefaultTransaction: true}).Clauses(upserts(d)["nothing"]).Create(batch))
				assert.Equal(t, []int64{70001, 70000}, []int64{batch[0].ID, batch[1].ID})
				(&app{pool: primary}).holdsStoredRow(t, batch...)
				require.NoError(t, ids.Close())
				assert.False(t, connect(t, d, replica, &gorm.Config{}).Migrator().HasTable("id_segment"))
			})
		})
	}
}

func TestPrepare(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, &options{})
		require.NoError(t, a.ids.Prepare(t.Context(), &Order{}))
		stats := a.ids.Generator().Stats()
		assert.Positive(t, stats.Segments[0].InHand)
		assert.Positive(t, stats.Snowflake.LeaseLeft, "Item is reached through Order")

		created := a.sent.during(func() { require.NoError(t, a.AutoMigrate(orderModels()...)) })
		assert.Regexp(t, "CREATE TABLE .orders. \\(.id. (bigint|integer),", created)
		assert.NotRegexp(t, "(?i)auto_?increment|serial", created)
		order := newOrder("a")
		ok(t, a.Create(order))
		assert.EqualValues(t, firstID, order.ID, "warming issues no id")
	})
}

func TestPrepareKeepsAnAutoIncrementColumn(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		require.NoError(t, connect(t, d, d.Open(t), &gorm.Config{}).AutoMigrate(&Customer{}))
		a := newApp(t, d, &options{prepare: true}, &Customer{})
		dbtest.Exec(t, a.pool, "INSERT INTO customers (name) VALUES ('old code')")
		assert.EqualValues(t, 1, a.value(t, "SELECT id FROM customers"))
	})
}

// This is the procedure of docs/from-auto-increment.md.
func TestRollingDeploy(t *testing.T) {
	type Client struct {
		ID int64 `idgen:"segment,start=2000"`
	}
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		oldCode := connect(t, d, d.Open(t), &gorm.Config{})
		require.NoError(t, oldCode.AutoMigrate(&Client{}))
		ok(t, oldCode.Create(make([]Client, 10)))
		if d.Dialect == schema.MySQL {
			ok(t, oldCode.Exec("ALTER TABLE clients AUTO_INCREMENT = 1000000"))
		} else {
			ok(t, oldCode.Exec("SELECT setval(pg_get_serial_sequence('clients', 'id'), 1000000)"))
		}

		during := newApp(t, d, &options{plugin: gormplugin.Config{SkipAdoption: true}})
		for range 20 {
			byOld, byNew := &Client{}, &Client{}
			ok(t, oldCode.Create(byOld))
			ok(t, during.Create(byNew))
			assert.Less(t, byNew.ID, int64(1000000))
		}

		after, client := newApp(t, d, &options{}), &Client{}
		highest := after.value(t, "SELECT MAX(id) FROM clients")
		ok(t, after.Create(client))
		assert.Equal(t, highest+1, client.ID)
	})
}
