// Command orders is a small billing service. It drafts, previews, issues, finds and audits
// invoices, and has metrics, a readiness probe and a clean shutdown.
//
//	go run ./examples/orders
//	curl -d '{"customer":"c-17","cents":1250}' 127.0.0.1:8080/tenants/ACME/invoices
//	curl 127.0.0.1:8080/tenants/ACME/next-number
//	curl -X POST 127.0.0.1:8080/tenants/ACME/invoices/ID/issue   # with the draft's id
//	curl '127.0.0.1:8080/tenants/ACME/invoices?number=acme-2027-1' # with this year
//	curl 127.0.0.1:8080/tenants/ACME/audit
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

	"github.com/glebarez/sqlite"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/core/idgenprom"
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
	if err := ids.Prepare(ctx, &Invoice{}); err != nil {
		return err
	}
	if err := db.AutoMigrate(&Invoice{}); err != nil {
		return err
	}
	return serve(ctx, listener, routes(billing{db, ids}))
}

func routes(b billing) http.Handler {
	gen, registry := b.ids.Generator(), prometheus.NewRegistry()
	registry.MustRegister(idgenprom.NewCollector(gen))

	mux := http.NewServeMux()
	mux.Handle("POST /tenants/{tenant}/invoices", forTenant(b.draft))
	mux.Handle("GET /tenants/{tenant}/next-number", forTenant(b.preview))
	mux.Handle("POST /tenants/{tenant}/invoices/{id}/issue", forTenant(b.issue))
	mux.Handle("GET /tenants/{tenant}/invoices", forTenant(b.find))
	mux.Handle("GET /tenants/{tenant}/audit", forTenant(b.audit))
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
