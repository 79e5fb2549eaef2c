package app

import (
	"context"
	"database/sql"
	"errors"
	"reflect"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
)

type gormSession struct {
	db  *gorm.DB
	ids *gormplugin.Plugin
	// schema is empty for the pool's own.
	schema string
}

type gormProcess struct {
	gormSession
	pool *sql.DB
}

// StartGORM starts a process that uses GORM.
func StartGORM(d dbtest.Database, cfg core.Config) (ORM, error) {
	pool, err := sql.Open(d.Driver, d.DSN)
	if err != nil {
		return nil, err
	}
	ids := gormplugin.New(gormplugin.Config{Core: cfg})
	db, err := gorm.Open(d.Dialector(pool), &gorm.Config{Logger: logger.Discard})
	if err == nil {
		err = db.Use(ids)
	}
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return gormProcess{gormSession{db: db, ids: ids}, pool}, nil
}

func (p gormProcess) Prepare(ctx context.Context, tables ...Table) error {
	models := make([]any, len(tables))
	for i, table := range tables {
		models[i] = reflect.New(table.model).Interface()
	}
	return p.ids.Prepare(ctx, models...)
}

func (p gormProcess) Generator() *core.Generator { return p.ids.Generator() }

func (p gormProcess) Close() error { return errors.Join(p.ids.Close(), p.pool.Close()) }

func (p gormProcess) Begin() (Tx, error) {
	tx := p.db.Begin()
	return gormSession{db: tx, ids: p.ids}, tx.Error
}

func (p gormProcess) InSchema(name string) Creator { return gormSession{p.db, p.ids, name} }

func (s gormSession) Commit() error { return s.db.Commit().Error }

func (s gormSession) Rollback() error { return s.db.Rollback().Error }

func (s gormSession) Exec(ctx context.Context, statement string) error {
	return s.db.WithContext(ctx).Exec(statement).Error
}

func (s gormSession) Create(ctx context.Context, table Table, rows ...*Row) error {
	db := s.db.WithContext(ctx)
	if s.schema != "" {
		db = db.Table(s.schema + "." + table.Name)
	}
	create := func(value any) error { return db.Create(value).Error }
	if len(rows) == 1 {
		return withModel(table, rows[0], create)
	}
	return withModels(table, rows, create)
}

func (s gormSession) Update(ctx context.Context, table Table, row *Row) error {
	return withModel(table, row, func(model any) error { return s.db.WithContext(ctx).Save(model).Error })
}

func (s gormSession) Save(ctx context.Context, table Table, rows ...*Row) error {
	return withModels(table, rows, func(models any) error { return s.db.WithContext(ctx).Save(models).Error })
}

func (s gormSession) CreateMissing(ctx context.Context, table Table, rows ...*Row) error {
	return withModels(table, rows, func(models any) error {
		return s.db.WithContext(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(models).Error
	})
}

func (s gormSession) Assign(ctx context.Context, table Table, rows ...*Row) error {
	assign := func(value any) error { return s.ids.Assign(s.db.WithContext(ctx), value, "Number") }
	if len(rows) == 1 {
		return withModel(table, rows[0], assign)
	}
	return withModels(table, rows, assign)
}

func (s gormSession) SetNext(ctx context.Context, table Table, row Row, n int64) error {
	return withModel(table, &row, func(model any) error {
		return s.ids.SetNext(s.db.WithContext(ctx), model, "Number", n)
	})
}

func (s gormSession) Peek(ctx context.Context, table Table, row Row) (text string, err error) {
	err = withModel(table, &row, func(model any) (err error) {
		text, err = s.ids.Peek(s.db.WithContext(ctx), model, "Number")
		return err
	})
	return text, err
}

func (s gormSession) Audit(ctx context.Context, table Table) (core.Audit, error) {
	return s.ids.Audit(s.db.WithContext(ctx), reflect.New(table.model).Interface(), "Number")
}
