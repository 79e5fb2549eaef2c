package main

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/schema"
)

// GORM's models of ent's entities: with our ids, and with auto-increment.
type (
	order struct {
		ID    int64 `idgen:"segment,biz=order"`
		Note  string
		Items []item
	}
	item struct {
		ID      int64 `idgen:"snowflake"`
		OrderID int64
		Note    string
	}
	plainOrder struct {
		ID    int64
		Note  string
		Items []plainItem `gorm:"foreignKey:OrderID"`
	}
	plainItem struct {
		ID      int64
		OrderID int64
		Note    string
	}
)

// gorm opens d with the plugin, unless cfg is nil.
func (b *bench) gorm(d dbtest.Database, cfg *gormplugin.Config) *gorm.DB {
	return b.withPlugin(must(gorm.Open(d.Dialector(b.pool(d)), &gorm.Config{Logger: logger.Discard})), cfg)
}

func (b *bench) withPlugin(db *gorm.DB, cfg *gormplugin.Config) *gorm.DB {
	if cfg != nil {
		plugin := gormplugin.New(*cfg)
		check(db.Use(plugin))
		b.atEnd(plugin.Close)
	}
	return db
}

// gormSink opens GORM on a connection that discards statements, with the plugin unless cfg is nil.
func (b *bench) gormSink(cfg *gormplugin.Config) *gorm.DB {
	dialector := mysql.New(mysql.Config{Conn: sink{}, SkipInitializeWithVersion: true})
	return b.withPlugin(
		must(gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, SkipDefaultTransaction: true})),
		cfg,
	)
}

type sink struct{ gorm.ConnPool }

func (sink) ExecContext(context.Context, string, ...any) (sql.Result, error) {
	return driver.RowsAffected(0), nil
}

func (sink) QueryContext(context.Context, string, ...any) (*sql.Rows, error) {
	return nil, errors.ErrUnsupported
}

func (b *bench) ent(drv dialect.Driver, cfg enthook.Config) *ent.Client {
	client := ent.NewClient(ent.Driver(drv), ent.IDConfig(cfg))
	b.atEnd(client.Close)
	return client
}

type execer interface{ Exec(context.Context) error }

// bulk creates n rows in one statement.
func bulk[C, B execer](n int, create func() C, createBulk func(...C) B) {
	rows := make([]C, n)
	for i := range rows {
		rows[i] = create()
	}
	check(createBulk(rows...).Exec(context.Background()))
}

func (b *bench) entDriver(d dbtest.Database) *entsql.Driver {
	name := string(d.Dialect)
	if d.Dialect == schema.SQLite {
		name = dialect.SQLite
	}
	return entsql.OpenDB(name, b.pool(d))
}
