package countertests

import (
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/countertests/app"
	"github.com/idgen/idgen/integration/dbtest"
)

func TestACollisionIsErrIDTakenAndARetrySucceeds(t *testing.T) {
	for name, edit := range map[string]func(*app.Row){
		"key":    func(r *app.Row) { r.Number = "raw " + r.Number },
		"number": func(r *app.Row) { r.ID = -r.ID },
	} {
		eachORM(t, name, func(s ormSite) {
			s.createTable(app.Orders)
			p := s.start()
			s.next(p, app.Orders)
			unseen := numbered(orderText, 2, 40)
			for i := range unseen {
				edit(&unseen[i])
			}
			s.insert(app.Orders, unseen...)

			row := app.Row{}
			err := p.Create(s.Context(), app.Orders, &row)
			require.ErrorIs(s, err, core.ErrIDTaken)
			s.requireRefusal(err, app.Orders)
			s.create(p, app.Orders, row)
		})
	}
}

func TestAnOrdinaryDuplicateIsNoCollision(t *testing.T) {
	eachORM(t, "", func(s ormSite) {
		s.createTable(app.Orders)
		s.exec(app.Orders.UniqueIndex("ref"))
		p := s.start()
		// A message about this value reads like one about the next key or number.
		const ref = "2' for key 'PRIMARY' ORD-00000002"
		s.create(p, app.Orders, app.Row{Ref: ref})
		err := p.Create(s.Context(), app.Orders, &app.Row{Ref: ref})
		require.Error(s, err)
		require.NotErrorIs(s, err, core.ErrIDTaken)
		require.LessOrEqual(s, s.next(p, app.Orders), int64(3))
	})
}

func TestRowsThatAreRolledBackMoveNoCounterFar(t *testing.T) {
	eachORM(t, "", func(s ormSite) {
		s.createTable(app.Orders)
		p := s.start()
		for range 15 {
			last := s.create(p, app.Orders, app.Row{})
			require.Less(s, last.ID, int64(20_000))
			tx, err := p.Begin()
			require.NoError(s, err)
			assert.NoError(s, tx.Exec(s.Context(), app.Orders.InsertSQL(app.Row{ID: last.ID + 1})))
			assert.Error(s, tx.Create(s.Context(), app.Orders, &app.Row{}))
			require.NoError(s, tx.Rollback())
		}
		s.stop(p)
		require.Less(s, s.create(s.start(), app.Orders, app.Row{}).ID, int64(20_000))
	})
}

// restrict returns the site as a role has it that sees only the rows of the tenant "mine".
func restrict(s ormSite, table app.Table) ormSite {
	role := s.database.Schema
	s.exec("CREATE ROLE "+role+" LOGIN PASSWORD '"+role+"'", "GRANT ALL ON SCHEMA "+role+" TO "+role,
		"GRANT ALL ON "+table.Name+" TO "+role, "ALTER TABLE "+table.Name+" ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY mine ON "+table.Name+" USING (tenant = 'mine')")
	s.Cleanup(func() { s.exec("DROP OWNED BY "+role, "DROP ROLE "+role) })
	address, err := url.Parse(s.database.DSN)
	require.NoError(s, err)
	address.User = url.UserPassword(role, role)
	s.database.DSN = address.String()
	return s
}

// SQLite makes a transaction wait for the writer only if it has read nothing yet.
func TestAFirstCreateInATransactionWaitsForSQLitesWriter(t *testing.T) {
	stored := app.Row{ID: 1, Number: "ORD-00000001"}
	for name, updated := range map[string]bool{"in a new process": false, "after an update": true} {
		each(t, name, app.ORMs(), dbtest.SQLiteFiles(), func(s ormSite) {
			s.createTable(app.Orders, stored) // but not the other table of its biz
			process := s.start()
			if row := stored; updated {
				require.NoError(s, process.Update(s.Context(), app.Orders, &row))
			}
			tx, err := process.Begin()
			require.NoError(s, err)
			defer func() { _ = tx.Rollback() }()
			rival, err := s.db.Begin()
			require.NoError(s, err)
			_, err = rival.Exec(app.Orders.InsertSQL(app.Row{ID: 2, Number: "rival"}))
			require.NoError(s, err)
			time.AfterFunc(200*time.Millisecond, func() { _ = rival.Rollback() })
			require.NoError(s, tx.Create(s.Context(), app.Orders, &app.Row{}))
		})
	}
}

func TestRowLevelSecurity(t *testing.T) {
	run := func(name string, test func(ormSite)) {
		each(t, name, app.ORMs(), []dbtest.Engine{dbtest.Postgres}, test)
	}
	mine := app.Row{Tenant: "mine"}

	run("hidden rows are refused", func(s ormSite) {
		s.createTable(app.Orders, numbered(orderText, 7, 9)...)
		restricted := restrict(s, app.Orders)
		for range 2 { // a refusal must not leave a counter that the next process trusts
			row := mine
			s.requireRefusal(restricted.start().Create(s.Context(), app.Orders, &row), app.Orders, "start")
		}
		s.requireRefusal(restricted.start().Prepare(s.Context(), app.Orders), app.Orders, "start")
	})
	run("so are hidden rows beside visible ones", func(s ormSite) {
		s.createTable(app.Invoices, app.Row{ID: 1, Tenant: "mine"}, app.Row{ID: 2, Tenant: "other"})
		row := mine
		err := restrict(s, app.Invoices).start().Create(s.Context(), app.Invoices, &row)
		s.requireRefusal(err, app.Invoices, "ID", "start")
		require.NotErrorIs(s, err, core.ErrIDTaken)
	})
	run("a tag with start goes on", func(s ormSite) {
		s.createTable(app.Vouchers, numbered("V-%d", 1, 3)...)
		require.Equal(s, "V-1000", s.create(restrict(s, app.Vouchers).start(), app.Vouchers, mine).Number)
	})
	run("a table that began empty goes on", func(s ormSite) {
		s.createTable(app.Orders)
		restricted := restrict(s, app.Orders)
		require.Equal(s, "ORD-00000001", s.create(restricted.start(), app.Orders, mine).Number)
		s.create(restricted.start(), app.Orders, mine)
	})
	run("a new tenant goes on", func(s ormSite) {
		s.createTable(app.Invoices)
		restricted := restrict(s, app.Invoices)
		p := restricted.startPrepared(app.Invoices)
		s.insert(app.Invoices, app.Row{ID: -1, Tenant: "other", Number: "INV-0001"})
		require.Equal(s, "INV-0001", s.create(p, app.Invoices, mine).Number)
	})
}
