package grouptests

import (
	"bytes"
	"context"
	"database/sql"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/relay"
	"github.com/idgen/idgen/schema"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

type Bill struct {
	ID       int64
	Tenant   int64   `gorm:"uniqueIndex:,composite:n;uniqueIndex:,composite:t"`
	Number   *int64  `idgen:"gapless,deferred,biz=bill,per=Tenant,at=IssuedAt,zone=UTC" gorm:"uniqueIndex:,composite:n"`
	Text     *string `idgen:"text,of=Number,format={yyyy}-{n}" gorm:"size:20;uniqueIndex:,composite:t"`
	IssuedAt *time.Time
	Status   string
}

// network lets a test decide which calls are concurrent.
type network struct {
	dbtest.Database
	wire *relay.Relay
	// pool goes through wire, and direct does not.
	pool, direct *sql.DB

	gate    sync.RWMutex
	commits atomic.Int64
	// fate, unless it is nil, decides on each reply.
	fate atomic.Pointer[func(request []byte) relay.Fate]
}

func newNetwork(t *testing.T, d dbtest.Database) *network {
	n := &network{direct: d.Open(t)}
	// Each statement is then one round trip, which shows its text.
	if d.Dialect == schema.MySQL {
		d.DSN += "&interpolateParams=true"
	} else {
		d.DSN += "&default_query_exec_mode=exec"
	}
	n.wire, n.Database = relay.Before(t, d, 0)
	n.pool = n.Open(t)
	n.wire.Intercept(func(request []byte) relay.Fate {
		switch {
		case says(request, "begin") || says(request, "start transaction"):
			n.gate.RLock()
			defer n.gate.RUnlock()
		case says(request, "commit"):
			n.commits.Add(1)
		}
		if fate := n.fate.Load(); fate != nil {
			return (*fate)(request)
		}
		return relay.Pass
	})
	return n
}

// skipsLocked is false on MySQL 5.7.
func (n *network) skipsLocked() bool {
	_, err := n.direct.Exec("SELECT 1 FROM (SELECT 1) AS one FOR UPDATE SKIP LOCKED")
	return err == nil
}

func (n *network) needGroups(t *testing.T) {
	if !n.skipsLocked() {
		t.Skip("this server has no SKIP LOCKED, and so no groups")
	}
}

func says(request []byte, text string) bool {
	return bytes.Contains(bytes.ToLower(request), []byte(text))
}

// once runs action for the first request that has text, before its reply is delivered.
func (n *network) once(text string, action func() relay.Fate) {
	var done atomic.Bool
	fate := func(request []byte) relay.Fate {
		if says(request, text) && !done.Swap(true) {
			return action()
		}
		return relay.Pass
	}
	n.fate.Store(&fate)
}

// together starts the calls in order, while no transaction can begin, and returns a channel for the result of each.
func (n *network) together(calls ...func() error) (results []chan error) {
	n.commits.Store(0)
	n.gate.Lock()
	defer n.gate.Unlock()
	for _, call := range calls {
		result := make(chan error, 1)
		results = append(results, result)
		go func() { result <- call() }()
		time.Sleep(10 * time.Millisecond)
	}
	time.Sleep(200 * time.Millisecond)
	return results
}

func succeed(t *testing.T, results ...chan error) {
	t.Helper()
	for i, result := range results {
		require.NoError(t, <-result, "call %d", i)
	}
}

// app is a GORM application that has issued number 1 of the tenants 1 and 2.
type app struct {
	*network
	db  *gorm.DB
	ids *gormplugin.Plugin
}

// patient is a WaitTimeout that only a call that is stuck reaches.
const patient = 20 * time.Second

func each(t *testing.T, timeout time.Duration, test func(t *testing.T, a *app)) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		a := newApp(t, d, gormplugin.Config{GroupAssign: true, Core: core.Config{WaitTimeout: timeout}})
		a.needGroups(t)
		test(t, a)
	})
}

func newApp(t *testing.T, d dbtest.Database, cfg gormplugin.Config) *app {
	a := &app{network: newNetwork(t, d)}
	a.open(t, d, cfg)
	return a
}

func (a *app) open(t *testing.T, d dbtest.Database, cfg gormplugin.Config) {
	var err error
	a.ids = gormplugin.New(cfg)
	a.db, err = gorm.Open(d.Dialector(a.pool), &gorm.Config{Logger: logger.Discard})
	require.NoError(t, err)
	require.NoError(t, a.db.Use(a.ids))
	t.Cleanup(func() { assert.NoError(t, a.ids.Close()) })
	require.NoError(t, a.db.AutoMigrate(&Bill{}))
	for _, first := range a.drafts(t, 1, 2) {
		require.NoError(t, a.assign(first)())
	}
}

func (a *app) drafts(t *testing.T, tenants ...int64) (bills []*Bill) {
	for _, tenant := range tenants {
		bills = append(bills, &Bill{Tenant: tenant, Status: "draft"})
	}
	require.NoError(t, a.db.Create(bills).Error)
	return bills
}

func (a *app) assign(bill *Bill) func() error { return a.assignOn(a.db, bill) }

func (a *app) assignOn(db *gorm.DB, row any) func() error {
	return func() error { return a.ids.Assign(db, row, "Number") }
}

func (a *app) assignIn(ctx context.Context, bill *Bill) func() error {
	return a.assignOn(a.db.WithContext(ctx), bill)
}

func (a *app) assignAll(bills []*Bill) (calls []func() error) {
	for _, bill := range bills {
		calls = append(calls, a.assign(bill))
	}
	return calls
}

// holdCounter keeps tenant 1's counter locked until release is called.
func (a *app) holdCounter(t *testing.T) (release func()) {
	draft, tx := a.drafts(t, 1)[0], a.db.Begin()
	t.Cleanup(func() { tx.Rollback() })
	require.NoError(t, a.assignOn(tx, draft)())
	return func() { require.NoError(t, tx.Rollback().Error) }
}

// agree checks that the structs are as their rows, and that no number is missing.
func (a *app) agree(t *testing.T, bills ...*Bill) {
	t.Helper()
	for _, bill := range bills {
		var stored Bill
		require.NoError(t, a.db.Take(&stored, bill.ID).Error)
		require.Equal(t, stored.Number, bill.Number, "bill %d", bill.ID)
		require.Equal(t, stored.Text, bill.Text)
		if bill.Number != nil {
			assert.WithinDuration(t, *stored.IssuedAt, *bill.IssuedAt, time.Second)
		}
	}
	audit, err := a.ids.Audit(a.db, &Bill{}, "Number")
	require.NoError(t, err)
	assert.True(t, audit.OK(), "%v", audit)
}
