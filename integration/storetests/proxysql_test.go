package storetests

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// ProxySQL ties a session to one host group once it has seen a SET that it cannot parse. This is a stand-in for it.
func TestMariaDBBehindProxySQLGetsNoSetStatement(t *testing.T) {
	t.Parallel()
	d := dbtest.MariaDB.Create(t)
	db := openRewriting(t, d, func(query string, _ bool) string {
		if query == "select @@version_comment limit 1" {
			return "SELECT '(ProxySQL)'"
		}
		assert.NotContains(t, query, "SET STATEMENT")
		return query
	})
	invoices, err := newGenerator(t, newStore(t, d, db, leafdao.Config{}), core.Config{}).
		Series(core.Tag{Strategy: core.StrategyGapless, Biz: "invoice"})
	require.NoError(t, err)

	holder := leafdao.WithTx(t.Context(), hold(t, db))
	assert.EqualValues(t, 1, must(t)(invoices.Next(holder, core.Row{})))
	assert.EqualValues(t, 2, must(t)(invoices.Next(holder, core.Row{})))
	require.NoError(t, invoices.GiveBack(holder, core.Row{}, 2, 2))

	for range 4 {
		brief, cancel := context.WithTimeout(leafdao.WithTx(t.Context(), hold(t, db)), 300*time.Millisecond)
		_, err := invoices.Next(brief, core.Row{})
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	const waiting = "SELECT COUNT(*) FROM information_schema.processlist " +
		"WHERE db = DATABASE() AND info LIKE '%id\\_gapless%'"
	assert.Eventually(t, func() bool { return dbtest.Value[int](t, db, waiting) <= 1 }, 20*time.Second,
		50*time.Millisecond, "only the first waiter to give up stays on the server")
}
