package main

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"

	"github.com/idgen/idgen/internal/dbtest"
	"github.com/idgen/idgen/schema"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(&out, sqliteFile(t.TempDir(), "east.db"), sqliteFile(t.TempDir(), "west.db")))
	assert.Regexp(t, `^order \d{18,19} of user  1 is in orders_1 of database 1
order \d{18,19} of user  2 is in orders_2 of database 0
order \d{18,19} of user  7 is in orders_7 of database 1
order \d{18,19} of user  9 is in orders_1 of database 1
order \d{18,19} of user 14 is in orders_6 of database 0
$`, out.String())
}

func newDatabase(t *testing.T, e dbtest.Engine) gorm.Dialector {
	switch e.Dialect {
	case schema.MySQL:
		return mysql.Open(e.Create(t).DSN)
	case schema.Postgres:
		return postgres.Open(e.Create(t).DSN)
	default:
		return sqliteFile(t.TempDir(), "shard.db")
	}
}

func TestOneGeneratorServesAllDatabases(t *testing.T) {
	const users, each = 2 * shards, 3
	for _, e := range append(dbtest.Servers(), dbtest.SQLite) {
		t.Run(e.Name, func(t *testing.T) {
			c := new(cluster)
			defer func() { assert.NoError(t, c.close()) }()
			require.NoError(t, c.open(newDatabase(t, e), newDatabase(t, e)))
			// The generator is first needed in a transaction of the database that is not its own.
			require.NoError(t, c.place(&Order{UserID: 1}))

			orders := make([]Order, users*each)
			var placing sync.WaitGroup
			for user := range users {
				placing.Go(func() {
					for i := user; i < len(orders); i += users {
						orders[i].UserID = int64(user)
						assert.NoError(t, c.place(&orders[i]))
					}
				})
			}
			placing.Wait()

			for _, placed := range orders {
				found, err := c.find(placed.ID)
				require.NoError(t, err)
				assert.Equal(t, placed, found)
			}
			assert.True(t, c.databases[0].Migrator().HasTable("id_worker"))
			assert.False(t, c.databases[1].Migrator().HasTable("id_worker"), "a second set of worker ids")
		})
	}
}
