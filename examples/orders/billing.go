package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"regexp"

	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
)

type billing struct {
	db  *gorm.DB
	ids *gormplugin.Plugin
}

// draft stores an invoice with no number. Select keeps out any id or number that the client has sent.
func (b billing) draft(r *http.Request, tenant string) (any, error) {
	var invoice Invoice
	if err := json.NewDecoder(r.Body).Decode(&invoice); err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	if invoice.Customer == "" || invoice.Cents < 1 {
		return nil, fmt.Errorf("%w: an invoice needs a customer, and cents of 1 or more", errBadRequest)
	}
	invoice.Tenant, invoice.Date = tenant, nil
	err := b.db.WithContext(r.Context()).Select("Tenant", "Customer", "Cents").Create(&invoice).Error
	return invoice, err
}

// preview shows the number that the next invoice would get, and uses none.
func (b billing) preview(r *http.Request, tenant string) (any, error) {
	next, err := b.ids.Peek(b.db.WithContext(r.Context()), &Invoice{Tenant: tenant}, "Number")
	return map[string]string{"next": next}, err
}

// issue gives a draft its number and its date. A second call changes nothing, so a client may retry.
func (b billing) issue(r *http.Request, tenant string) (any, error) {
	id, err := core.ParseID(r.PathValue("id"))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	var invoice Invoice
	db := b.db.WithContext(r.Context())
	if err := db.Take(&invoice, "id = ? AND tenant = ?", id, tenant).Error; err != nil {
		return nil, err
	}
	err = b.ids.Assign(db, &invoice, "Number")
	return invoice, err
}

// find looks an invoice up by its number, however the customer has typed that.
func (b billing) find(r *http.Request, tenant string) (any, error) {
	number, err := storedNumber(r.URL.Query().Get("number"))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBadRequest, err)
	}
	var invoice Invoice
	err = b.db.WithContext(r.Context()).Take(&invoice, "number = ? AND tenant = ?", number, tenant).Error
	return invoice, err
}

// audit shows whether any of the tenant's numbers is missing or repeated.
func (b billing) audit(r *http.Request, tenant string) (any, error) {
	audit, err := b.ids.Audit(b.db.WithContext(r.Context()).Where("tenant = ?", tenant), &Invoice{}, "Number")
	return map[string]any{"ok": audit.OK(), "report": audit.String()}, err
}

var (
	errBadRequest = errors.New("bad request")
	tenantName    = regexp.MustCompile(`^[A-Z]{2,10}$`)
)

// forTenant makes a handler that answers in JSON. A real service would take the tenant from the caller's login.
func forTenant(answer func(r *http.Request, tenant string) (any, error)) http.Handler {
	return http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tenant := r.PathValue("tenant")
		if !tenantName.MatchString(tenant) {
			http.Error(w, "a tenant's name is 2 to 10 capital letters", http.StatusBadRequest)
			return
		}
		switch body, err := answer(r, tenant); {
		case errors.Is(err, errBadRequest):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, gorm.ErrRecordNotFound):
			http.NotFound(w, r)
		case err != nil:
			fail(w, err)
		default:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
		}
	}), 1<<16)
}

func fail(w http.ResponseWriter, err error) {
	log.Print(err)
	http.Error(w, "not available; see the log", http.StatusServiceUnavailable)
}
