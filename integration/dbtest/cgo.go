//go:build cgo

package dbtest

import (
	"gorm.io/driver/sqlite"
	"gorm.io/gorm"

	"github.com/idgen/idgen/schema"
)

func cgoEngines() []Engine {
	return []Engine{{Name: "sqlite-mattn", Dialect: schema.SQLite, Driver: "sqlite3"}}
}

func cgoDialector(pool gorm.ConnPool) gorm.Dialector { return sqlite.Dialector{Conn: pool} }
