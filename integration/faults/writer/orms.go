package writer

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"time"

	entsql "entgo.io/ent/dialect/sql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/faults/ledger"
)

// GORM's models of the tables that ent's Order, Item and Event have.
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
	event struct {
		ID   int64 `idgen:"snowflake"`
		Note string
	}
)

func row(kind ledger.Kind, id, owner int64) ledger.Entry {
	return ledger.Entry{Kind: kind, First: id, Count: 1, Owner: owner}
}

func (p *process) openGORM() *app {
	var pool *sql.DB
	var db *gorm.DB
	// gorm.Open talks to the server, which may be down, and closes the pool if it fails.
	must(within(2*time.Minute, func() (err error) {
		pool = p.openPool()
		db, err = gorm.Open(p.Database.Dialector(pool), &gorm.Config{Logger: logger.Discard})
		return err
	}))
	plugin := gormplugin.New(gormplugin.Config{Core: p.config(), DAO: p.storeConfig(), GroupAssign: true})
	must(db.Use(plugin))
	if p.Invoices {
		return &app{pool, plugin.Generator(), p.gaplessTasks(gormInvoices{db, plugin}, pool)}
	}

	createOrder := func(owner int64) error {
		note := strconv.FormatInt(owner, 10)
		o := order{Note: note, Items: []item{{Note: note}, {Note: note}}}
		err := db.Create(&o).Error
		if err == nil {
			p.record(row(ledger.Orders, o.ID, owner),
				row(ledger.Items, o.Items[0].ID, owner), row(ledger.Items, o.Items[1].ID, owner))
		}
		return err
	}
	inTransaction := func(owner int64) error {
		note := strconv.FormatInt(owner, 10)
		o, e := order{Note: note}, event{Note: note}
		err := db.Transaction(func(tx *gorm.DB) error {
			if err := tx.Create(&e).Error; err != nil {
				return err
			}
			return tx.Create(&o).Error
		})
		if err == nil {
			p.record(row(ledger.Orders, o.ID, owner), row(ledger.Events, e.ID, owner))
		}
		return err
	}
	return &app{pool, plugin.Generator(), []task{createOrder, inTransaction}}
}

func (p *process) openEnt() *app {
	pool := p.openPool()
	cfg := enthook.Config{Core: p.config(), DAO: p.storeConfig(), GroupAssign: true}
	client := ent.NewClient(ent.Driver(entsql.OpenDB(string(p.Database.Dialect), pool)), ent.IDConfig(cfg))
	if p.Invoices {
		return &app{pool, client.IDGenerator(), p.gaplessTasks(entInvoices{client: client}, pool)}
	}
	ctx := context.Background()

	createEvent := func(owner int64) error {
		e, err := client.Event.Create().SetNote(strconv.FormatInt(owner, 10)).Save(ctx)
		if err == nil {
			p.record(row(ledger.Events, e.ID, owner))
		}
		return err
	}
	inTransaction := func(owner int64) error {
		tx, err := client.Tx(ctx)
		if err != nil {
			return err
		}
		rows, err := entOrder(ctx, tx, owner)
		if err != nil {
			return errors.Join(err, tx.Rollback())
		}
		if err = tx.Commit(); err == nil {
			p.record(rows...)
		}
		return err
	}
	return &app{pool, client.IDGenerator(), []task{createEvent, inTransaction}}
}

func entOrder(ctx context.Context, tx *ent.Tx, owner int64) ([]ledger.Entry, error) {
	note := strconv.FormatInt(owner, 10)
	o, err := tx.Order.Create().SetNote(note).Save(ctx)
	if err != nil {
		return nil, err
	}
	newItem := func() *ent.ItemCreate { return tx.Item.Create().SetNote(note).SetOrder(o) }
	items, err := tx.Item.CreateBulk(newItem(), newItem()).Save(ctx)
	if err != nil {
		return nil, err
	}
	return []ledger.Entry{
		row(ledger.Orders, o.ID, owner), row(ledger.Items, items[0].ID, owner), row(ledger.Items, items[1].ID, owner),
	}, nil
}
