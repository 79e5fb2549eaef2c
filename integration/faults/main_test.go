package faults

import (
	"flag"
	"log/slog"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/faults/proxy"
	"github.com/idgen/idgen/integration/faults/writer"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

var (
	long     = flag.Bool("long", false, "run TestLongRun, and the other fleets at their full size")
	clusters = flag.Bool("clusters", false, "run TestGalera, TestGroupReplication and TestPgBouncer")
)

// hangLimit is how long anything may take before it counts as a hang.
const hangLimit = 90 * time.Second

func TestMain(m *testing.M) {
	if spec := os.Getenv(writer.Variable); spec != "" {
		writer.Main(spec)
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	_ = mysql.SetLogger(&mysql.NopLogger{}) // fails only on nil
	goleak.VerifyTestMain(m)
}

// holdsSoon polls on the calling goroutine, so that condition may fail the test.
func holdsSoon(condition func() bool) bool {
	for deadline := time.Now().Add(hangLimit); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.True(t, holdsSoon(condition), "waited %s for %s", hangLimit, what)
}

// newGenerator returns a generator on a new pool. Unless cfg says otherwise, its WaitTimeout is hangLimit.
func newGenerator(t *testing.T, d dbtest.Database, cfg core.Config) *core.Generator {
	t.Helper()
	store, err := leafdao.New(d.Open(t), leafdao.Config{Dialect: d.Dialect})
	require.NoError(t, err)
	return generatorOn(t, store, cfg)
}

func generatorOn(t *testing.T, store core.Store, cfg core.Config) *core.Generator {
	t.Helper()
	if cfg.WaitTimeout == 0 {
		cfg.WaitTimeout = hangLimit
	}
	gen, err := core.New(store, cfg)
	require.NoError(t, err)
	t.Cleanup(func() { _ = gen.Close() })
	return gen
}

func createTables(t *testing.T, d dbtest.Database, tables ...schema.Table) {
	t.Helper()
	db := d.Open(t)
	for _, table := range tables {
		ddl, err := schema.DDL(d.Dialect, table, "")
		require.NoError(t, err)
		dbtest.Exec(t, db, ddl...)
	}
	require.NoError(t, db.Close())
}

// editDSN returns d with the DSN that the edit for its dialect makes.
func editDSN(
	t *testing.T, d dbtest.Database, forMySQL func(*mysql.Config), forPostgres func(*url.URL),
) dbtest.Database {
	t.Helper()
	if d.Dialect == schema.Postgres {
		u, err := url.Parse(d.DSN)
		require.NoError(t, err)
		forPostgres(u)
		d.DSN = u.String()
		return d
	}
	cfg, err := mysql.ParseDSN(d.DSN)
	require.NoError(t, err)
	forMySQL(cfg)
	d.DSN = cfg.FormatDSN()
	return d
}

func addressOf(t *testing.T, d dbtest.Database) (address string) {
	t.Helper()
	editDSN(t, d, func(cfg *mysql.Config) { address = cfg.Addr }, func(u *url.URL) { address = u.Host })
	return address
}

// at returns d as it is on another server.
func at(t *testing.T, d dbtest.Database, s server) dbtest.Database {
	t.Helper()
	address := addressOf(t, s.Database)
	return editDSN(t, d, func(cfg *mysql.Config) { cfg.Addr = address }, func(u *url.URL) { u.Host = address })
}

// behindProxy returns a proxy to d's server, and d as reached through it, in the clear.
func behindProxy(t *testing.T, d dbtest.Database) (*proxy.Proxy, dbtest.Database) {
	t.Helper()
	p, err := proxy.Start(d.Dialect, addressOf(t, d))
	require.NoError(t, err)
	t.Cleanup(p.Close)
	return p, editDSN(t, d, func(cfg *mysql.Config) { cfg.Addr, cfg.TLSConfig = p.Addr(), "" }, func(u *url.URL) {
		query := u.Query()
		query.Set("sslmode", "disable")
		u.Host, u.RawQuery = p.Addr(), query.Encode()
	})
}

// breakCommits applies action to the commits on table until it has had its effect
// n more times. The result tells whether it has.
func breakCommits(p *proxy.Proxy, table schema.Table, action proxy.Action, n int) (done func() bool) {
	goal := p.Counts().Done[action] + n
	done = func() bool { return p.Counts().Done[action] >= goal }
	p.Intercept(func(updated schema.Table) proxy.Action {
		if updated == table && !done() {
			return action
		}
		return proxy.Pass
	})
	return done
}
