package ent_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	_ "github.com/glebarez/go-sqlite"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/examples/quickstart/ent"
)

// The schema of Order has the mixin enthook.Segment.
func Example() {
	db, err := sql.Open("sqlite", ":memory:?_pragma=foreign_keys(1)")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(1) // each connection would be a database of its own

	drv, err := enthook.Wrap(entsql.OpenDB(dialect.SQLite, db), enthook.Config{})
	if err != nil {
		log.Fatal(err)
	}
	client := ent.NewClient(ent.Driver(drv))
	client.Use(drv.Hook())
	defer func() { _ = client.Close() }()

	ctx := context.Background()
	if err := client.Schema.Create(ctx); err != nil {
		log.Panic(err)
	}
	fmt.Println(client.Order.Create().SetItem("tea").Save(ctx))
	// Output: Order(id=1, item=tea) <nil>
}
