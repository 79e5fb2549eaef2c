package countertests

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/countertests/app"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

// Each SetNext names the number that came next a moment ago. So it must either be refused or change nothing.
func TestSetNextRacingWithWritersRepeatsNothing(t *testing.T) {
	const writers, rowsEach = 3, 25
	eachWay(t, "", func(s anySite) {
		s.createTable(app.Invoices)
		admin, scope := s.startPrepared(app.Invoices), app.Row{Tenant: "acme"}
		var all sync.WaitGroup
		for range writers {
			p := s.startPrepared(app.Invoices)
			all.Go(func() {
				for range rowsEach {
					row := scope
					assert.NoError(s, p.Create(s.Context(), app.Invoices, &row))
				}
			})
		}
		defer all.Wait()
		var accepted, refused int
		for stored := int64(0); stored < writers*rowsEach && !s.Failed(); {
			stored = dbtest.Value[int64](s, s.db, "SELECT COUNT(*) FROM invoices")
			if err := admin.SetNext(s.Context(), app.Invoices, scope, stored+1); err != nil {
				require.Greater(s, dbtest.Value[int64](s, s.db, "SELECT COUNT(*) FROM invoices"), stored, "%v", err)
				refused++
			} else {
				accepted++
			}
		}
		s.Logf("%d accepted, %d refused", accepted, refused)
		app.Invoices.RequireNoRepeat(s, s.db)
		require.Equal(s, fmt.Sprintf("INV-%04d", writers*rowsEach+1), s.create(admin, app.Invoices, scope).Number)
	})
}

func TestASeriesThatKnowsNoTableIsNotSetBack(t *testing.T) {
	eachWay(t, "", func(s anySite) {
		tag, err := core.ParseTag("gapless,biz=of_no_model")
		require.NoError(s, err)
		series, err := s.start().Generator().Series(tag)
		require.NoError(s, err)
		require.NoError(s, series.Warm(s.Context()))
		tx, err := s.db.Begin()
		require.NoError(s, err)
		defer func() { _ = tx.Rollback() }()
		ctx := leafdao.WithTx(s.Context(), tx)
		require.NoError(s, series.Fill(ctx, core.Row{}, make([]int64, 5)))
		require.ErrorIs(s, series.SetNext(ctx, core.Row{}, 1), core.ErrNumberChange)
	})
}

func TestSetNextDoesNotGoBackOverHiddenRows(t *testing.T) {
	each(t, "", app.ORMs(), []dbtest.Engine{dbtest.Postgres}, func(s ormSite) {
		s.createTable(app.Receipts)
		p := restrict(s, app.Receipts).start()
		s.create(p, app.Receipts, app.Row{Tenant: "mine"})
		s.create(s.start(), app.Receipts, app.Row{Tenant: "other"})
		s.requireRefusal(p.SetNext(s.Context(), app.Receipts, app.Row{}, 2), app.Receipts, "row-level security")
	})
}

func TestSetNextSeesRowsThatAreNewerThanItsTransaction(t *testing.T) {
	each(t, "", app.ORMs(), dbtest.Servers(), func(s ormSite) {
		s.createTable(app.Invoices)
		admin, writer, scope := s.start(), s.start(), app.Row{Tenant: "acme"}
		s.create(admin, app.Invoices, scope)
		tx, err := admin.Begin()
		require.NoError(s, err)
		defer func() { _ = tx.Rollback() }()
		require.NoError(s, tx.Exec(s.Context(), "SELECT COUNT(*) FROM invoices")) // takes MySQL's snapshot
		s.create(writer, app.Invoices, scope)

		require.Error(s, tx.SetNext(s.Context(), app.Invoices, scope, 2))
		require.NoError(s, tx.Commit())
		require.Equal(s, "INV-0003", s.create(writer, app.Invoices, scope).Number)
	})
}
