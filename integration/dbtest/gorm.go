package dbtest

import (
	"github.com/glebarez/sqlite"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
)

// Dialector returns GORM's dialector for the engine, on pool.
func (e Engine) Dialector(pool gorm.ConnPool) gorm.Dialector {
	switch e.Driver {
	case "mysql":
		return mysql.New(mysql.Config{Conn: pool})
	case "pgx", "postgres":
		return postgres.New(postgres.Config{Conn: pool})
	case "sqlite", skippingDriverName:
		return sqlite.Dialector{Conn: pool}
	default:
		return cgoDialector(pool)
	}
}
