// Command orders is a small order service on MySQL, with order numbers, gapless
// invoice numbers, metrics, a readiness probe and a clean shutdown.
//
//	go run ./examples/orders -dsn 'user:password@tcp(127.0.0.1:3306)/shop'
//	curl -d '{"customer":"c-17","items":[{"sku":"tea","quantity":2}]}' 127.0.0.1:8080/orders
//	curl 127.0.0.1:8080/orders/1
//	curl -X POST 127.0.0.1:8080/orders/1/invoice
//	curl 127.0.0.1:8080/metrics
//	curl 127.0.0.1:8080/healthz
//
// It creates the tables shop_orders, shop_items and shop_invoices.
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

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"gorm.io/driver/mysql"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"
	"gorm.io/gorm/schema"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/idgenprom"
	"github.com/idgen/idgen/gormplugin"
)

func main() {
	dsn := flag.String("dsn", "", "the MySQL `DSN`, user:password@tcp(host:3306)/db (required)")
	address := flag.String("listen", "127.0.0.1:8080", "the `address` to serve on")
	flag.Parse()
	if *dsn == "" || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, *dsn, listener)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run serves until ctx ends. It then stops in this order: requests, the generator, the pool.
func run(ctx context.Context, dsn string, listener net.Listener) (err error) {
	db, err := gorm.Open(mysql.Open(dsn), &gorm.Config{
		Logger: logger.Discard, TranslateError: true, NamingStrategy: schema.NamingStrategy{TablePrefix: "shop_"},
	})
	if err != nil {
		return fmt.Errorf("opening the database: %w", err)
	}
	pool, err := db.DB()
	if err != nil {
		return err
	}
	pool.SetMaxOpenConns(10)
	defer func() { err = errors.Join(err, pool.Close()) }()

	ids := gormplugin.New(gormplugin.Config{})
	if err := db.Use(ids); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ids.Close()) }()
	if err := ids.Prepare(ctx, &Order{}, &Invoice{}); err != nil {
		return err
	}
	if err := db.AutoMigrate(&Order{}, &Item{}, &Invoice{}); err != nil {
		return err
	}
	return serve(ctx, listener, routes(db, ids.Generator()))
}

func routes(db *gorm.DB, gen *core.Generator) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(idgenprom.NewCollector(gen))

	mux := http.NewServeMux()
	mux.HandleFunc("POST /orders", shop{db}.create)
	mux.HandleFunc("GET /orders/{id}", shop{db}.get)
	mux.HandleFunc("POST /orders/{id}/invoice", shop{db}.invoice)
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if err := gen.Health(r.Context()); err != nil {
			fail(w, err)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	return mux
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
