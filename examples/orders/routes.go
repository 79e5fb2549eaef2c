package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core/idgenprom"
	"github.com/idgen/idgen/gormplugin"
)

func routes(db *gorm.DB, ids *gormplugin.Plugin) http.Handler {
	mux := http.NewServeMux()
	for pattern, answer := range map[string]func(billing, *http.Request) (any, error){
		"POST /tenants/{tenant}/numbering":            billing.setNumbering,
		"POST /tenants/{tenant}/invoices":             billing.draft,
		"GET /tenants/{tenant}/next-number":           billing.preview,
		"POST /tenants/{tenant}/invoices/{id}/issue":  billing.issue,
		"POST /tenants/{tenant}/invoices/{id}/credit": billing.credit,
		"GET /tenants/{tenant}/invoices":              billing.find,
		"GET /tenants/{tenant}/outbox":                billing.outbox,
		"GET /tenants/{tenant}/audit":                 billing.audit,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			// A real service would take the tenant from the caller's login.
			b := billing{db: db.WithContext(r.Context()), ids: ids}
			var body any
			err := b.db.Take(&b.tenant, "name = ?", r.PathValue("tenant")).Error
			if err == nil {
				body, err = answer(b, r)
			}
			reply(w, body, err)
		})
	}

	gen, registry := ids.Generator(), prometheus.NewRegistry()
	registry.MustRegister(idgenprom.NewCollector(gen))
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		reply(w, "ok", gen.Health(r.Context()))
	})
	return http.MaxBytesHandler(mux, 1<<16)
}

var errBadRequest = errors.New("bad request")

func decode(r *http.Request, into any) error {
	if err := json.NewDecoder(r.Body).Decode(into); err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	return nil
}

func reply(w http.ResponseWriter, body any, err error) {
	switch {
	case errors.Is(err, errBadRequest):
		http.Error(w, err.Error(), http.StatusBadRequest)
	case errors.Is(err, gorm.ErrRecordNotFound):
		http.Error(w, "not found", http.StatusNotFound)
	case err != nil:
		log.Print(err)
		http.Error(w, "not available; see the log", http.StatusServiceUnavailable)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
	}
}
