package countertests

// Nothing in idgen looks for the cases in this file. Each would repeat a number, and the unique index stops it.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/countertests/app"
	"github.com/idgen/idgen/integration/dbtest"
)

var (
	onlyMySQL    = []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}
	onlyPostgres = []dbtest.Engine{dbtest.Postgres}
)

func TestANumberThatRowLevelSecurityHidesIsNotRepeated(t *testing.T) {
	each(t, "with reset alone", app.ORMs(), onlyPostgres, func(s ormSite) {
		at := time.Date(2026, time.June, 1, 0, 0, 0, 0, time.UTC)
		s.createTable(app.Dockets)
		restricted := restrict(s, app.Dockets)
		p := restricted.startPrepared(app.Dockets)
		s.insert(app.Dockets, app.Row{ID: -1, Tenant: "other", Number: "260001", IssuedAt: &at})

		err := p.Create(s.Context(), app.Dockets, &app.Row{Tenant: "mine", IssuedAt: &at})
		require.ErrorIs(s, err, core.ErrIDTaken)
		s.requireRefusal(err, app.Dockets, "Number", "row-level security")
		app.Dockets.RequireNoRepeat(s, s.db)
	})
	each(t, "beneath a view", app.ORMs(), onlyPostgres, func(s ormSite) {
		s.createTable(app.Receipts, app.Row{ID: -1, Tenant: "other", Number: "R-1"})
		restricted := restrict(s, app.Receipts)
		s.exec("ALTER TABLE receipts RENAME TO all_receipts",
			"CREATE VIEW receipts WITH (security_invoker) AS SELECT * FROM all_receipts",
			"GRANT ALL ON receipts TO "+s.database.Schema)

		require.Error(s, restricted.start().Create(s.Context(), app.Receipts, &app.Row{Tenant: "mine"}))
		require.Len(s, app.Receipts.Rows(s, s.db), 1)
	})
}

func TestScopesThatDifferInATrailingSpaceRepeatNothing(t *testing.T) {
	for _, table := range []app.Table{app.Deliveries, app.Invoices} {
		each(t, table.Name, app.ORMs(), onlyMySQL, func(s ormSite) {
			s.createTableWith(table, "tenant", app.Text+" COLLATE utf8mb4_bin")
			require.Error(s, s.start().Create(s.Context(), table, &app.Row{Tenant: "WEB"}, &app.Row{Tenant: "WEB "}))
			require.Empty(s, table.Rows(s, s.db))
		})
	}
}

func TestTwoShardCountsOnOneBizRepeatNothing(t *testing.T) {
	eachORM(t, "", func(s ormSite) {
		s.createTable(app.Orders)
		p := s.start()
		s.next(p, app.Orders)
		tag, err := core.ParseTag(app.Orders.Tag("Number").String() + ",shard=UserID%2")
		require.NoError(s, err)
		sharded, err := s.start().Generator().Series(tag)
		require.NoError(s, err)
		// Its count, 1001, makes a number that is still ahead of the counter.
		number, err := sharded.NextText(s.Context(), core.Row{})
		require.NoError(s, err)
		require.Equal(s, "ORD-00002002", number)
		s.insert(app.Orders, app.Row{ID: -1, Number: number})

		require.ErrorIs(s, p.Create(s.Context(), app.Orders, blankRows(1100)...), core.ErrIDTaken)
		require.Greater(s, s.next(p, app.Orders), int64(2002))
	})
}

func TestARowThatMyISAMKeepsAfterARollbackIsNotRepeated(t *testing.T) {
	each(t, "", app.ORMs(), onlyMySQL, func(s ormSite) {
		s.exec(app.Receipts.DDL(s.database.Dialect)+" ENGINE=MyISAM", app.Receipts.NumberIndex())
		p := s.startPrepared(app.Receipts)
		tx, err := p.Begin()
		require.NoError(s, err)
		require.NoError(s, tx.Create(s.Context(), app.Receipts, &app.Row{}))
		require.NoError(s, tx.Rollback())

		require.ErrorIs(s, p.Create(s.Context(), app.Receipts, &app.Row{}), core.ErrIDTaken)
		require.EqualValues(s, 2, s.next(p, app.Receipts))
	})
}

func TestRowsThatRawSQLLoadsAboveACounterAreNotRepeated(t *testing.T) {
	for table, format := range map[app.Table]string{
		app.Orders: orderText, app.Deliveries: "D-%d", app.Receipts: "R-%d", app.Invoices: "INV-%04d",
	} {
		eachORM(t, table.Name, func(s ormSite) {
			s.createTable(table)
			old := s.start()
			s.next(old, table)
			s.stop(old)
			s.insert(table, numbered(format, 2, 1500)...)

			p := s.start()
			require.ErrorIs(s, p.Create(s.Context(), table, &app.Row{}), core.ErrIDTaken)
			if n := s.next(p, table); table.Gapless() {
				require.EqualValues(s, 1501, n)
			} else {
				require.Greater(s, n, int64(1500))
			}
		})
	}
}
