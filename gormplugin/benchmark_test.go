package gormplugin_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/utils/tests"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
)

// sink discards statements, so that the plugin's own cost is not lost in a database's.
type sink struct{ gorm.ConnPool }

func (sink) ExecContext(context.Context, string, ...any) (sql.Result, error) {
	return driver.RowsAffected(0), nil
}

type Ticket struct {
	ID    int64 `idgen:"segment" gorm:"autoIncrement:false"`
	Title string
}

// BenchmarkCreate times all of GORM's create callbacks. What the plugin costs is the difference from "no plugin".
func BenchmarkCreate(b *testing.B) {
	for _, way := range []struct {
		name           string
		plugin, preset bool
	}{{"no plugin", false, true}, {"drawn", true, false}, {"preset", true, true}} {
		for _, size := range []int{1, 1000} {
			b.Run(fmt.Sprintf("%s/%d rows", way.name, size), func(b *testing.B) {
				db, err := gorm.Open(
					tests.DummyDialector{},
					&gorm.Config{ConnPool: sink{}, SkipDefaultTransaction: true, Logger: logger.Discard},
				)
				require.NoError(b, err)
				if way.plugin {
					ids := gormplugin.New(gormplugin.Config{Store: core.NewMemoryStore()})
					require.NoError(b, db.Use(ids))
					defer func() { require.NoError(b, ids.Close()) }()
				}
				rows, last := make([]Ticket, size), int64(0)
				b.ReportAllocs()
				for b.Loop() {
					for i := range rows {
						if way.preset {
							last++
						}
						rows[i].ID = last
					}
					if err := db.Create(rows).Error; err != nil {
						b.Fatal(err)
					}
				}
				require.NotZero(b, rows[size-1].ID)
			})
		}
	}
}
