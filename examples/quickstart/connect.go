package main

import (
	"database/sql"
	"fmt"
	"strings"

	"entgo.io/ent/dialect"
	"github.com/glebarez/sqlite"
	"gorm.io/driver/mysql"
	"gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"
)

// connect opens GORM on the database that dsn names, and returns its pool and ent's name for its dialect.
func connect(dsn string) (db *gorm.DB, pool *sql.DB, entDialect string, err error) {
	var dialector gorm.Dialector
	switch dsn = strings.TrimSpace(dsn); {
	case dsn == "":
		dialector, entDialect = sqlite.Open(":memory:?_pragma=foreign_keys(1)"), dialect.SQLite
	case strings.HasPrefix(dsn, "postgres://"), strings.HasPrefix(dsn, "postgresql://"), strings.HasPrefix(dsn, "host="):
		dialector, entDialect = postgres.Open(dsn), dialect.Postgres
	default:
		dialector, entDialect = mysql.Open(dsn), dialect.MySQL
	}
	db, err = gorm.Open(
		dialector,
		&gorm.Config{Logger: logger.Discard, NamingStrategy: schema.NamingStrategy{TablePrefix: "example_"}},
	)
	if err != nil {
		return nil, nil, "", fmt.Errorf(
			"%w (-dsn takes user:password@tcp(host:3306)/db or postgres://user:password@host/db)",
			err,
		)
	}
	if pool, err = db.DB(); err == nil && dsn == "" {
		pool.SetMaxOpenConns(1) // each connection would be a database of its own
	}
	return db, pool, entDialect, err
}
