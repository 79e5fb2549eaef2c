package manymodels

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

// patient is the default configuration, but for a machine that is busy with other tests.
var patient = core.Config{WaitTimeout: time.Minute}

// ORM runs a process from its start to its first rows: it connects to d, prepares models, and creates rows. It leaves
// the process running, and stop ends it.
type ORM func(ctx context.Context, d dbtest.Database, models []any, rows ...any) (stop func() error, err error)

// Install makes an existing database of d: each of models gets its table, and a first process stores it as a row.
func Install(ctx context.Context, d dbtest.Database, models []any) (err error) {
	pool, err := sql.Open(d.Driver, d.DSN)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()
	db, err := openGORM(d, pool)
	if err == nil {
		err = db.Migrator().CreateTable(models...)
	}
	if err != nil {
		return err
	}
	stop, err := GORM(ctx, d, models, models...)
	return errors.Join(err, stop())
}

func openGORM(d dbtest.Database, pool *sql.DB) (*gorm.DB, error) {
	return gorm.Open(d.Dialector(pool), &gorm.Config{Logger: logger.Discard})
}

// GORM is an [ORM].
func GORM(ctx context.Context, d dbtest.Database, models []any, rows ...any) (stop func() error, err error) {
	ids := gormplugin.New(gormplugin.Config{Core: patient})
	pool, err := sql.Open(d.Driver, d.DSN)
	if err != nil {
		return ids.Close, err
	}
	db, err := openGORM(d, pool)
	if err == nil {
		err = db.Use(ids)
	}
	if err == nil {
		err = ids.Prepare(ctx, models...)
	}
	for i := 0; err == nil && i < len(rows); i++ {
		err = db.WithContext(ctx).Create(rows[i]).Error
	}
	return func() error { return errors.Join(ids.Close(), pool.Close()) }, err
}
