package leafdao_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"

	_ "github.com/glebarez/go-sqlite"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

func Example() {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(1) // each connection would be a database of its own

	store, err := leafdao.New(db, leafdao.Config{Dialect: schema.SQLite})
	if err != nil {
		log.Fatal(err)
	}
	gen, err := core.New(store, core.Config{})
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	fmt.Println(gen.Segment("order").Next(ctx))

	// On SQLite, the store has to be told of the caller's transaction.
	tx, err := db.Begin()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(gen.Segment("invoice").Next(leafdao.WithTx(ctx, tx)))
	fmt.Println(tx.Commit(), gen.Close(), db.Close())
	// Output:
	// 1 <nil>
	// 1 <nil>
	// <nil> <nil> <nil>
}
