package main

import (
	"context"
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

func TestService(t *testing.T) {
	d := dbtest.SQLite.Create(t)
	call, stop := start(t, d.DSN)
	draft := func(tenant string) (id string) {
		body := call("/tenants/"+tenant+"/invoices", `{"id":"99","number":"X","customer":"c","cents":5}`, http.StatusOK)
		match := regexp.MustCompile(`^\{"id":"(\d{18,19})",.*"date":null,"number":null`).FindStringSubmatch(body)
		require.NotNil(t, match, body)
		return match[1]
	}
	issue := func(tenant, id string, status int) string {
		return call("/tenants/"+tenant+"/invoices/"+id+"/issue", "{}", status)
	}
	first, second, other := draft("ACME"), draft("ACME"), draft("BOLT")
	assert.Regexp(t, `"ACME-\d{4}-000001"`, call("/tenants/ACME/next-number", "", http.StatusOK))

	issued := issue("ACME", second, http.StatusOK)
	year := regexp.MustCompile(`"date":"(\d{4})-`).FindStringSubmatch(issued)[1]
	assert.Contains(t, issued, `"ACME-`+year+`-000001"`)
	assert.Equal(t, issued, issue("ACME", second, http.StatusOK), "a double click")
	assert.Contains(t, issue("ACME", first, http.StatusOK), `-000002"`)
	assert.Contains(t, issue("BOLT", other, http.StatusOK), `-000001"`)
	issue("BOLT", first, http.StatusNotFound)
	issue("ACME", "one", http.StatusBadRequest)

	find := func(typed string, status int) string {
		return call("/tenants/ACME/invoices?number="+url.QueryEscape(typed), "", status)
	}
	for _, typed := range []string{"ACME-" + year + "-000001", " #acme-" + year + "-1 ", "Acme–" + year + "–01"} {
		assert.Equal(t, issued, find(typed, http.StatusOK), typed)
	}
	find("BOLT-"+year+"-1", http.StatusNotFound)
	find("tea", http.StatusBadRequest)
	for _, bad := range []string{`{`, `{"customer":"c"}`} {
		call("/tenants/ACME/invoices", bad, http.StatusBadRequest)
	}
	call("/tenants/a-1/audit", "", http.StatusBadRequest)

	assert.Contains(t, call("/tenants/ACME/audit", "", http.StatusOK), `"ok":true`)
	db := d.Open(t)
	dbtest.Exec(t, db, "DELETE FROM invoices WHERE id = "+first)
	assert.Regexp(t, `"ok":false.*no row has 2`, call("/tenants/ACME/audit", "", http.StatusOK))

	assert.Contains(t, call("/metrics", "", http.StatusOK), "\nidgen_snowflake_worker_id 0\n")
	assert.Equal(t, "ok\n", call("/healthz", "", http.StatusOK))
	holder := "SELECT holder FROM id_worker WHERE worker_id = 0"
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
	routes(billing{ids: ids}).ServeHTTP(res, httptest.NewRequest(http.MethodGet, "/healthz", nil))
	assert.Equal(t, http.StatusServiceUnavailable, res.Code)
}
