// Package tracetests checks what a tracer and a driver's hooks see of a request's context.
package tracetests

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/XSAM/otelsql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// tags draw through each kind of call that a request can wait for: a lease, a reservation and a key.
var tags = []string{"snowflake", "segment,biz=order", "segment,biz=code,scramble=9"}

func newGenerator(t *testing.T, d dbtest.Database, db *sql.DB) *core.Generator {
	t.Helper()
	store, err := leafdao.New(db, leafdao.Config{Dialect: d.Dialect})
	require.NoError(t, err)
	gen, err := core.New(store, core.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(gen.Close(), db.Close())) })
	return gen
}

func draw(ctx context.Context, t *testing.T, gen *core.Generator, text string) {
	t.Helper()
	tag, err := core.ParseTag(text)
	require.NoError(t, err)
	series, err := gen.Series(tag)
	require.NoError(t, err)
	_, err = series.Next(ctx, core.Row{})
	require.NoError(t, err)
}

func TestAReservationIsPartOfItsRequestsTrace(t *testing.T) {
	engines := append(dbtest.Servers(), dbtest.SQLite)
	dbtest.Each(t, engines, func(t *testing.T, d dbtest.Database) {
		spans := tracetest.NewInMemoryExporter()
		provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(spans))
		db, err := otelsql.Open(d.Driver, d.DSN, otelsql.WithTracerProvider(provider))
		require.NoError(t, err)
		gen := newGenerator(t, d, db)
		// These come while a connection is taken, when the driver must not see the request.
		connecting := []string{"sql.connector.connect", "sql.conn.reset_session"}

		for _, tag := range tags {
			spans.Reset()
			ctx, request := provider.Tracer("test").Start(t.Context(), "request")
			draw(ctx, t, gen, tag)
			writes := 0
			for _, span := range spans.GetSpans() {
				if !slices.Contains(connecting, span.Name) {
					assert.Equal(t, request.SpanContext().TraceID(), span.Parent.TraceID(), span.Name, span.Attributes)
				}
				for _, attribute := range span.Attributes {
					if strings.HasPrefix(attribute.Value.AsString(), "INSERT") {
						writes++
					}
				}
			}
			assert.Positive(t, writes, tag)
			request.End()
		}
	})
}

type tenantKey struct{}

// tenantConnector connects to the database that the context names, as an application's connect hook may.
type tenantConnector struct {
	driver     driver.Driver
	defaultDSN string
	// diverted counts the connections to a tenant's database.
	diverted atomic.Int64
}

func (c *tenantConnector) Driver() driver.Driver { return c.driver }

func (c *tenantConnector) Connect(ctx context.Context) (driver.Conn, error) {
	if dsn, ok := ctx.Value(tenantKey{}).(string); ok {
		c.diverted.Add(1)
		return c.driver.Open(dsn)
	}
	return c.driver.Open(c.defaultDSN)
}

func TestARequestsValuesDoNotMoveItsReservation(t *testing.T) {
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		tenant, direct := d.Create(t), d.Open(t)
		connector := &tenantConnector{driver: direct.Driver(), defaultDSN: d.DSN}
		db := sql.OpenDB(connector)
		db.SetMaxIdleConns(0) // so that every call connects
		gen := newGenerator(t, d, db)

		tx, err := direct.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		request := leafdao.WithTx(context.WithValue(t.Context(), tenantKey{}, tenant.DSN), tx)
		for _, tag := range tags {
			draw(request, t, gen, tag)
		}
		require.NoError(t, tx.Rollback())

		assert.Zero(t, connector.diverted.Load(), "that database could be on another server")
		for _, rows := range []string{"id_segment WHERE max_id > 0", "id_worker WHERE worker_id = 0", "id_key"} {
			assert.Positive(t, dbtest.Value[int](t, direct, "SELECT COUNT(*) FROM "+rows), rows)
		}
	})
}
