// Command orders is a small billing service. Its two tenants, ACME and BOLT, each have their own zone and pattern for
// their numbers. Invoices and credit notes share one series, and each puts one event in an outbox.
// It also has metrics, a readiness probe and a clean shutdown.
//
//	go run ./examples/orders
//	acme=127.0.0.1:8080/tenants/ACME
//	curl -d '{"customer":"c-17","cents":1250}' $acme/invoices
//	curl $acme/next-number
//	curl -X POST $acme/invoices/ID/issue    # with the draft's id; try it twice
//	curl -X POST $acme/invoices/ID/credit
//	curl $acme/outbox
//	curl "$acme/invoices?number=nz-2027-1"  # with this year
//	curl -d '{"zone":"Europe/Berlin","reset":"year","pattern":"RE{yy}{n:5}"}' $acme/numbering
//	curl $acme/audit
//	curl 127.0.0.1:8080/metrics
//	curl 127.0.0.1:8080/healthz
//
// It uses SQLite, in memory unless -db names a file.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
	_ "time/tzdata" // the tenants' zones, for a machine that has no files for them

	"github.com/glebarez/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/gormplugin"
)

func main() {
	file := flag.String("db", ":memory:", "the SQLite `file` to keep the invoices in")
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, *file, listener)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run serves until ctx ends. It then stops in this order: requests, the generator, the pool.
func run(ctx context.Context, file string, listener net.Listener) (err error) {
	db, err := gorm.Open(sqlite.Open(file), &gorm.Config{Logger: logger.Discard})
	if err != nil {
		return fmt.Errorf("opening the database: %w", err)
	}
	pool, err := db.DB()
	if err != nil {
		return err
	}
	pool.SetMaxOpenConns(1) // a database in memory lives in one connection
	defer func() { err = errors.Join(err, pool.Close()) }()

	ids := gormplugin.New(gormplugin.Config{})
	if err := db.Use(ids); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ids.Close()) }()
	models := []any{&Tenant{}, &Invoice{}, &CreditNote{}, &Event{}}
	if err := ids.Prepare(ctx, models...); err != nil {
		return err
	}
	if err := db.AutoMigrate(models...); err != nil {
		return err
	}
	if err := db.Clauses(clause.OnConflict{DoNothing: true}).Create(firstTenants()).Error; err != nil {
		return err
	}
	return serve(ctx, listener, routes(db, ids))
}

func serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	log.Printf("serving on http://%s", listener.Addr())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), 15*time.Second)
	defer cancel()
	return server.Shutdown(grace)
}
