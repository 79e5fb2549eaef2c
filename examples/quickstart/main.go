// Command quickstart creates rows through GORM and through ent, with both kinds of id.
//
// It uses SQLite in memory. With -dsn it uses MySQL or PostgreSQL, where it leaves
// the tables quickstart_orders, quickstart_events, id_segment and id_worker.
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
	"github.com/idgen/idgen/examples/quickstart/ent"
	"github.com/idgen/idgen/gormplugin"
)

// Order has ids that count up. Its ent twin is in ent/schema.
type Order struct {
	ID   int64 `idgen:"segment,biz=quickstart"`
	Item string
}

// Event has ids that sort by time.
type Event struct {
	ID   core.ID `idgen:"snowflake"`
	Kind string
}

func main() {
	dsn := flag.String("dsn", "", "a MySQL `DSN`, user:password@tcp(host:3306)/db, or a PostgreSQL URL, postgres://user:password@host/db")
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

	// An application with ent alone passes an empty Config, and closes the client.
	drv, err := enthook.Wrap(entsql.OpenDB(dialect, pool), enthook.Config{Generator: ids.Generator()})
	if err != nil {
		return err
	}
	client := ent.NewClient(ent.Driver(drv))
	client.Use(drv.Hook())
	if err := client.Schema.Create(ctx); err != nil {
		return err
	}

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
	orders, event := []Order{{Item: "tea"}, {Item: "jam"}}, Event{Kind: "visit"}
	if err := errors.Join(db.Create(&orders).Error, db.Create(&event).Error); err != nil {
		return err
	}
	fmt.Fprintf(report, "GORM  segment    %d, %d\nGORM  snowflake  %d\n", orders[0].ID, orders[1].ID, event.ID)
	return nil
}

func createWithEnt(ctx context.Context, client *ent.Client, report *strings.Builder) (snowflake int64, err error) {
	orders, err := client.Order.CreateBulk(client.Order.Create().SetItem("rye"), client.Order.Create().SetItem("oil")).Save(ctx)
	if err != nil {
		return 0, err
	}
	event, err := client.Event.Create().SetKind("sale").Save(ctx)
	if err != nil {
		return 0, err
	}
	fmt.Fprintf(report, "ent   segment    %d, %d\nent   snowflake  %d\n", orders[0].ID, orders[1].ID, event.ID)
	return event.ID, nil
}
