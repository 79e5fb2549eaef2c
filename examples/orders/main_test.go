package main

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/dbtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start runs the service. call is a POST if it has a body.
func start(t *testing.T, dsn string) (call func(path, body string, status int) string, stop func() error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- run(ctx, dsn, listener)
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
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		call, stop := start(t, d.DSN)
		created := call("/orders", `{"id":99,"customer":"c-17","items":[{"sku":"tea","quantity":2},{"sku":"jam","quantity":1}]}`, http.StatusCreated)
		assert.Regexp(t, `^\{"id":1,"number":"SO-\d{8}-000001","customer":"c-17","items":\[\{"id":"\d{18,19}","sku":"tea"`, created)
		assert.Equal(t, created, call("/orders/1", "", http.StatusOK))
		call("/orders/2", "", http.StatusNotFound)
		call("/orders/one", "", http.StatusBadRequest)
		for _, bad := range []string{`{`, `{"customer":"c"}`, `{"customer":"c","items":[{"sku":"tea"}]}`} {
			call("/orders", bad, http.StatusBadRequest)
		}

		call("/orders", `{"customer":"c-18","items":[{"sku":"rye","quantity":1}]}`, http.StatusCreated)
		assert.Regexp(t, `"number":"INV-\d{4}-000001","order":2`, call("/orders/2/invoice", "{}", http.StatusCreated))
		call("/orders/2/invoice", "{}", http.StatusConflict)
		call("/orders/3/invoice", "{}", http.StatusNotFound)
		assert.Regexp(t, `"number":"INV-\d{4}-000002","order":1`, call("/orders/1/invoice", "{}", http.StatusCreated))

		metrics := call("/metrics", "", http.StatusOK)
		assert.Contains(t, metrics, "\n"+`idgen_segment_ids_in_hand{biz="shop_order"} 998`+"\n")
		assert.Contains(t, metrics, "\nidgen_snowflake_worker_id 0\n")
		assert.Equal(t, "ok\n", call("/healthz", "", http.StatusOK))

		db, holder := d.Open(t), "SELECT holder FROM id_worker WHERE worker_id = 0"
		assert.NotEmpty(t, dbtest.Value[string](t, db, holder))
		require.NoError(t, stop())
		assert.Empty(t, dbtest.Value[string](t, db, holder), "the worker id is given back")
	})
}

func TestNotReady(t *testing.T) {
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	require.NoError(t, err)
	require.NoError(t, gen.Close())
	res := httptest.NewRecorder()
	routes(nil, gen).ServeHTTP(res, httptest.NewRequest(http.MethodGet, "/healthz", nil))
	assert.Equal(t, http.StatusServiceUnavailable, res.Code)
}
