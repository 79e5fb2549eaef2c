// Command quickstart creates rows through GORM and through ent, with both kinds of id.
//
// It uses SQLite in memory. With -dsn it uses MySQL or PostgreSQL, where it leaves
// the tables example_orders, example_items, id_segment and id_worker.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"

	entsql "entgo.io/ent/dialect/sql"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/examples/ent/ent"
	"github.com/idgen/idgen/gormplugin"
)

// Order has ids that count up, and a number to print. The models' ent twins are in ../ent/ent/schema.
type Order struct {
	ID     int64  `idgen:"segment,biz=example_order"`
	Number string `idgen:"segment,biz=example_order_no,prefix=ORD-,width=8" gorm:"size:32;uniqueIndex"`
}

// Item has ids that sort by time.
type Item struct {
	ID   core.ID `idgen:"snowflake"`
	Name string
}

func main() {
	dsn := flag.String(
		"dsn",
		"",
		"a MySQL `DSN`, user:password@tcp(host:3306)/db, or a PostgreSQL URL, postgres://user:password@host/db",
	)
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := run(context.Background(), *dsn, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "quickstart:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dsn string, out io.Writer) (err error) {
	db, pool, dialect, err := connect(dsn)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pool.Close()) }()

	ids := gormplugin.New(gormplugin.Config{})
	if err := db.Use(ids); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ids.Close()) }()
	if err := db.AutoMigrate(&Order{}, &Item{}); err != nil {
		return err
	}

	// An application with ent alone needs no IDConfig, and closes the client.
	shared := ent.IDConfig(enthook.Config{Generator: ids.Generator()})
	client := ent.NewClient(ent.Driver(entsql.OpenDB(dialect, pool)), shared)

	var report strings.Builder
	if err := createWithGORM(db.WithContext(ctx), &report); err != nil {
		return err
	}
	snowflake, err := createWithEnt(ctx, client, &report)
	if err != nil {
		return err
	}
	parts, err := core.DefaultLayout().Decode(snowflake)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%s\n%d was made at %s by data centre %d, worker %d, with sequence %d\n", &report,
		snowflake, parts.Time.Format("2006-01-02T15:04:05.000Z"), parts.DataCenter, parts.Worker, parts.Sequence)
	return err
}

func createWithGORM(db *gorm.DB, report *strings.Builder) error {
	orders, item := make([]Order, 2), Item{Name: "tea"}
	if err := errors.Join(db.Create(&orders).Error, db.Create(&item).Error); err != nil {
		return err
	}
	fmt.Fprintf(report, "GORM  segment    %d, %d\n", orders[0].ID, orders[1].ID)
	fmt.Fprintf(report, "GORM  number     %s, %s\n", orders[0].Number, orders[1].Number)
	fmt.Fprintf(report, "GORM  snowflake  %d\n", item.ID)
	return nil
}

func createWithEnt(ctx context.Context, client *ent.Client, report *strings.Builder) (snowflake int64, err error) {
	orders, err := client.Order.CreateBulk(client.Order.Create(), client.Order.Create()).Save(ctx)
	if err != nil {
		return 0, err
	}
	item, err := client.Item.Create().SetName("jam").Save(ctx)
	if err != nil {
		return 0, err
	}
	fmt.Fprintf(report, "ent   segment    %d, %d\n", orders[0].ID, orders[1].ID)
	fmt.Fprintf(report, "ent   number     %s, %s\n", orders[0].Number, orders[1].Number)
	fmt.Fprintf(report, "ent   snowflake  %d\n", item.ID)
	return int64(item.ID), nil
}
