package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/internal/dbtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start runs the service. call is a POST if it has a body.
func start(t *testing.T, file string) (call func(path, body string, status int) string, stop func() error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- run(ctx, file, listener)
		_ = listener.Close()
	}()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	t.Cleanup(func() { assert.NoError(t, stop()) })

	return func(path, body string, status int) string {
		t.Helper()
		method := http.MethodGet
		if body != "" {
			method = http.MethodPost
		}
		req, err := http.NewRequest(method, "http://"+listener.Addr().String()+path, strings.NewReader(body))
		require.NoError(t, err)
		req.Close = true
		res, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer func() { _ = res.Body.Close() }()
		text, err := io.ReadAll(res.Body)
		require.NoError(t, err)
		assert.Equal(t, status, res.StatusCode, "%s %s: %s", path, body, text)
		return string(text)
	}, stop
}

// client is one tenant's use of the service.
type client struct {
	*testing.T
	call   func(path, body string, status int) string
	tenant string
}

func (c client) get(path string) string { return c.call("/tenants/"+c.tenant+path, "", http.StatusOK) }

func (c client) post(path, body string, status int) string {
	return c.call("/tenants/"+c.tenant+path, body, status)
}

func (c client) draft() (id string) {
	body := c.post("/invoices", `{"id":"99","number":"X","customer":"c","cents":5}`, http.StatusOK)
	match := regexp.MustCompile(`^\{"id":"(\d{18,19})",.*"date":null,"number":null`).FindStringSubmatch(body)
	require.NotNil(c, match, body)
	return match[1]
}

// number issues or credits an invoice, and returns the resulting number.
func (c client) number(id, verb string) string {
	var document Document
	require.NoError(c, json.Unmarshal([]byte(c.post("/invoices/"+id+"/"+verb, "{}", http.StatusOK)), &document))
	return *document.Number
}

func TestEachTenantHasItsOwnSeries(t *testing.T) {
	d := dbtest.SQLite.Create(t)
	call, _ := start(t, d.DSN)
	acme, bolt := client{t, call, "ACME"}, client{t, call, "BOLT"}
	first, second := acme.draft(), acme.draft()
	assert.Regexp(t, `"NZ-\d{4}-0001"`, acme.get("/next-number"))
	issued := acme.number(second, "issue")
	assert.Regexp(t, `^NZ-\d{4}-0001$`, issued)
	assert.Equal(t, issued, acme.number(second, "issue"), "a double click")
	for range 2 {
		assert.Regexp(t, `-0002$`, acme.number(second, "credit"))
	}
	assert.Regexp(t, `-0003$`, acme.number(first, "issue"))
	assert.Regexp(t, `^\d{4}/001$`, bolt.number(bolt.draft(), "issue"))
	assert.Regexp(t, `^\[\{"id":1,"kind":"invoice",[^}]*0001"\},\{"id":\d+,"kind":"credit note",[^}]*0002"\},`+
		`\{"id":\d+,"kind":"invoice",[^}]*0003"\}\]`, acme.get("/outbox"))

	year := issued[3:7]
	for _, typed := range []string{issued, " #nz " + year + " 1 ", "Nz–" + year + "–01"} {
		assert.Contains(t, acme.get("/invoices?number="+url.QueryEscape(typed)), second, typed)
	}
	assert.Contains(t, acme.get("/audit"), `"ok":true`)
	dbtest.Exec(t, d.Open(t), "DELETE FROM credit_notes")
	assert.Regexp(t, `"ok":false.*no row has 2`, acme.get("/audit"))
}

func TestATenantChangesItsNumbering(t *testing.T) {
	call, _ := start(t, ":memory:")
	acme := client{t, call, "ACME"}
	old := acme.number(acme.draft(), "issue")
	assert.Contains(t, acme.post("/numbering", `{"zone":"UTC","reset":"year","pattern":"A{n}"}`, http.StatusBadRequest),
		"would repeat")
	for i, reset := range []string{"year", "month", "year"} {
		settings := `{"zone":"Pacific/Auckland","reset":"` + reset + `","pattern":"{yy}{MM}-{n}"}`
		assert.Regexp(t, `"\d{4}-1"`, acme.post("/numbering", settings, http.StatusOK))
		assert.Regexp(t, fmt.Sprintf(`^\d{4}-%d$`, i+2), acme.number(acme.draft(), "issue"))
	}
	assert.Contains(t, acme.get("/invoices?number="+old), old)
	assert.Contains(t, acme.get("/audit"), `"ok":true`)
}

func TestBadRequests(t *testing.T) {
	call, _ := start(t, ":memory:")
	acme, bolt := client{t, call, "ACME"}, client{t, call, "BOLT"}
	draft := acme.draft()
	bolt.post("/invoices/"+draft+"/issue", "{}", http.StatusNotFound)
	acme.post("/invoices/"+draft+"/credit", "{}", http.StatusBadRequest)
	acme.post("/invoices/one/issue", "{}", http.StatusBadRequest)
	acme.post("/invoices", `{`, http.StatusBadRequest)
	acme.post("/invoices", `{"customer":"c"}`, http.StatusBadRequest)
	call("/tenants/ACME/invoices?number=tea", "", http.StatusNotFound)
	call("/tenants/NOBODY/audit", "", http.StatusNotFound)
}

func TestMetricsAndShutdown(t *testing.T) {
	d := dbtest.SQLite.Create(t)
	call, stop := start(t, d.DSN)
	client{t, call, "ACME"}.draft()
	assert.Contains(t, call("/metrics", "", http.StatusOK), "\nidgen_snowflake_worker_id 0\n")
	assert.Contains(t, call("/healthz", "", http.StatusOK), "ok")
	db, holder := d.Open(t), "SELECT holder FROM id_worker WHERE worker_id = 0"
	assert.NotEmpty(t, dbtest.Value[string](t, db, holder))
	require.NoError(t, stop())
	assert.Empty(t, dbtest.Value[string](t, db, holder), "the worker id is given back")
}

func TestWithNoSetUp(t *testing.T) {
	call, _ := start(t, ":memory:")
	call("/tenants/ACME/invoices", `{"customer":"c","cents":5}`, http.StatusOK)
	assert.Contains(t, call("/tenants/ACME/audit", "", http.StatusOK), "1 row with no number")
}

func TestNotReady(t *testing.T) {
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	require.NoError(t, err)
	require.NoError(t, gen.Close())
	res := httptest.NewRecorder()
	ids := gormplugin.New(gormplugin.Config{Generator: gen})
	routes(nil, ids).ServeHTTP(res, httptest.NewRequest(http.MethodGet, "/healthz", nil))
	assert.Equal(t, http.StatusServiceUnavailable, res.Code)
}
