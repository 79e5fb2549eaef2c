// Command ent creates orders and items through ent, with generated ids, and issues
// an invoice. It uses an in-memory SQLite database.
package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	_ "github.com/glebarez/go-sqlite"

	"github.com/idgen/idgen/examples/ent/ent"
	"github.com/idgen/idgen/examples/ent/ent/order"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) (err error) {
	db, err := sql.Open("sqlite", ":memory:?_pragma=foreign_keys(1)")
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1) // each connection would be a database of its own

	client := ent.NewClient(ent.Driver(entsql.OpenDB(dialect.SQLite, db)))
	defer func() { err = errors.Join(err, client.Close()) }()

	if err := client.Schema.Create(ctx); err != nil {
		return err
	}
	if err := placeOrders(ctx, client); err != nil {
		return err
	}
	id, err := client.Order.Create().SetCart("cart-a").OnConflictColumns(order.FieldCart).Ignore().ID(ctx)
	if err != nil {
		return err
	}
	report, err := describeOrders(ctx, client)
	if err != nil {
		return err
	}
	number, err := issueInvoice(ctx, client)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "%sthe upsert met order %d\nissued invoice %s\n", report, id, number)
	return err
}

// issueInvoice saves a draft, and then numbers it.
func issueInvoice(ctx context.Context, client *ent.Client) (number string, err error) {
	draft, err := client.Invoice.Create().SetTenantID(7).Save(ctx)
	if err != nil {
		return "", err
	}
	issued, err := draft.Update().AssignNumber().Save(ctx)
	if err != nil {
		return "", err
	}
	return *issued.Number, nil
}

// placeOrders creates two orders and their items in one transaction.
func placeOrders(ctx context.Context, client *ent.Client) error {
	tx, err := client.Tx(ctx)
	if err != nil {
		return err
	}
	items, err := tx.Item.CreateBulk(tx.Item.Create().SetName("tea"), tx.Item.Create().SetName("jam")).Save(ctx)
	if err == nil {
		err = tx.Order.CreateBulk(
			tx.Order.Create().SetCart("cart-a").AddItems(items[0]),
			tx.Order.Create().SetCart("cart-b").AddItems(items[1]),
		).Exec(ctx)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func describeOrders(ctx context.Context, client *ent.Client) (report string, err error) {
	orders, err := client.Order.Query().WithItems().Order(order.ByID()).All(ctx)
	if err != nil {
		return "", err
	}
	for _, o := range orders {
		items, err := json.Marshal(o.Edges.Items)
		if err != nil {
			return "", err
		}
		report += fmt.Sprintf("order %d, number %s: %s\n", o.ID, o.Number, items)
	}
	return report, nil
}
