package countertests

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/countertests/app"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestANewCounterStartsAboveItsTable(t *testing.T) {
	eachWay(t, "", func(s anySite) {
		s.createTable(app.Orders, numbered(orderText, 1, 3)...)
		p := s.start()
		require.Equal(s, app.Row{ID: 4, Number: "ORD-00000004"}, s.create(p, app.Orders, app.Row{}))

		// A renamed table and a new biz both leave the counters under names that nothing asks for.
		for i, loss := range []string{
			"DROP TABLE id_segment",
			"UPDATE id_segment SET business_type = CONCAT('old_', business_type)",
		} {
			s.stop(p)
			s.exec(loss)
			p = s.start()
			require.EqualValues(s, 5+i, s.next(p, app.Orders), loss)
		}
	})
}

func TestWhoeverComesFirstReadsTheTable(t *testing.T) {
	const highest = 5000
	// Each returns the process that creates the next row.
	for name, begin := range map[string]func(anySite) app.Process{
		"two processes prepare": func(s anySite) app.Process {
			s.startPrepared(app.Orders)
			return s.startPrepared(app.Orders)
		},
		"a process prepares and restarts": func(s anySite) app.Process {
			s.stop(s.startPrepared(app.Orders))
			return s.start()
		},
		"the first row has its own number": func(s anySite) app.Process {
			p := s.start()
			s.create(p, app.Orders, app.Row{Number: "ORD-00000001"})
			return p
		},
		"20 goroutines of two processes create at once": func(s anySite) app.Process {
			processes := []app.Process{s.start(), s.start()}
			var all sync.WaitGroup
			for i := range 20 {
				all.Go(func() { assert.NoError(s, processes[i%2].Create(s.Context(), app.Orders, &app.Row{})) })
			}
			all.Wait()
			return processes[0]
		},
	} {
		eachWay(t, name, func(s anySite) {
			s.createTable(app.Orders, numbered(orderText, 2, highest)...)
			require.Greater(s, s.next(begin(s), app.Orders), int64(highest))
		})
	}
}

func TestANewCounterStartsAboveAllTablesOfItsBiz(t *testing.T) {
	eachORM(t, "", func(s ormSite) {
		s.createTable(app.Orders, numbered(orderText, 1, 3)...)
		s.createTable(app.Refunds, numbered(orderText, 4998, 5000)...)
		first, second := s.startPrepared(app.Orders, app.Refunds), s.startPrepared(app.Orders, app.Refunds)
		assert.Greater(s, s.next(second, app.Orders), int64(5000))
		assert.EqualValues(s, 5001, s.next(first, app.Orders))
	})
}

// ent's client shows all its entities at the first create, so there no Prepare is needed.
func TestEntKnowsAllTablesOfABizWithoutPrepare(t *testing.T) {
	each(t, "", []app.Way[app.ORM]{{Name: "ent", Start: app.StartEnt}}, dbtest.Shared(), func(s ormSite) {
		s.createTable(app.Orders, numbered(orderText, 1, 3)...)
		s.createTable(app.Refunds, numbered(orderText, 4, 9)...)
		require.EqualValues(s, 10, s.next(s.start(), app.Orders))
	})
}

// On SQLite the counter moves in the caller's transaction.
func TestARollbackOfTheFirstCreateDoesNotUndoAdoption(t *testing.T) {
	for name, exists := range map[string]bool{"a new counter": false, "a counter that is behind": true} {
		eachORM(t, name, func(s ormSite) {
			s.createTable(app.Orders)
			if exists {
				s.stop(s.startPrepared(app.Orders))
			}
			s.insert(app.Orders, numbered("old %d", 1, 2500)...)
			p := s.start()
			tx, err := p.Begin()
			require.NoError(s, err)
			assert.NoError(s, tx.Create(s.Context(), app.Orders, &app.Row{}))
			require.NoError(s, tx.Rollback())
			require.Greater(s, s.create(p, app.Orders, app.Row{}).ID, int64(2500))
		})
	}
}

func TestOldNumbersAreComparedAsNumbers(t *testing.T) {
	eachORM(t, "", func(s ormSite) {
		s.createTable(app.Orders, slices.Concat(
			numbered("ORD-%09d", 1, 2), numbered(orderText, 3, 5), numbered("ORD-%d", 9, 11),
			[]app.Row{{ID: 12, Number: "ORD-99999999-COPY"}, {ID: 13, Number: "OLD-00000500"}, {ID: 14, Number: "ORD-"}},
		)...)
		require.EqualValues(s, 12, s.next(s.start(), app.Orders))
	})
}

func TestATextThatTheTagCouldNotHaveWrittenIsPassedOver(t *testing.T) {
	june := func(year int) *time.Time {
		at := time.Date(year, time.June, 1, 0, 0, 0, 0, time.UTC)
		return &at
	}
	eachORM(t, "", func(s ormSite) {
		s.createTable(app.Dockets,
			app.Row{ID: 1, Number: "2799", IssuedAt: june(2025)}, app.Row{ID: 2, Number: "260041", IssuedAt: june(2026)})
		p := s.start()
		assert.Equal(s, "270001", s.create(p, app.Dockets, app.Row{IssuedAt: june(2027)}).Number)
		assert.Equal(s, "260042", s.create(p, app.Dockets, app.Row{IssuedAt: june(2026)}).Number)
	})
}

func TestAGaplessCounterFollowsNumbersNearTheEndOfItsColumn(t *testing.T) {
	const upTo9999 = "VARCHAR(6)"
	eachWay(t, "imported", func(s anySite) {
		s.createTableWith(app.Receipts, "number", upTo9999)
		p := s.start()
		for batch := range slices.Chunk(numbered("R-%d", 1, 6000), 1000) {
			rows := blankRows(len(batch))
			for i, row := range rows {
				row.Number = batch[i].Number
			}
			require.NoError(s, p.Create(core.WithImport(s.Context()), app.Receipts, rows...))
		}
		require.EqualValues(s, 6001, s.next(p, app.Receipts))
	})
	eachWay(t, "stored", func(s anySite) {
		s.createTableWith(app.Receipts, "number", upTo9999)
		s.insert(app.Receipts, numbered("R-%d", 4990, 5003)...)
		require.EqualValues(s, 5004, s.next(s.start(), app.Receipts))
	})
}

func TestASeriesSharesAPreparedModelsStartingPoint(t *testing.T) {
	for table, format := range map[app.Table]string{
		app.Orders: orderText, app.Deliveries: "D-%d", app.Receipts: "R-%d", app.Invoices: "INV-%04d",
	} {
		eachORM(t, table.Name, func(s ormSite) {
			s.createTable(table, numbered(format, 1, 3)...)
			p := s.startPrepared(table)
			key, err := p.Generator().Segment(table.Name).Next(s.Context())
			require.NoError(s, err)
			assert.EqualValues(s, 4, key)

			series, err := p.Generator().Series(table.Tag("Number"))
			require.NoError(s, err)
			tx, err := s.db.Begin()
			require.NoError(s, err)
			defer func() { _ = tx.Rollback() }()
			n, err := series.Next(leafdao.WithTx(s.Context(), tx), table.Scope(app.Row{}))
			require.NoError(s, err)
			require.NoError(s, tx.Commit())
			assert.EqualValues(s, 4, n)
			assert.Greater(s, s.next(p, table), int64(4))
		})
	}
}

// Only a read of the whole table can find a high number in its oldest row.
func TestACounterThatExistsCostsNoTableScan(t *testing.T) {
	const planted = 900_000
	for table, format := range map[app.Table]string{app.Orders: orderText, app.Deliveries: "D-%d", app.Receipts: "R-%d"} {
		eachWay(t, table.Name, func(s anySite) {
			s.createTable(table, numbered(format, 1, 2000)...)
			p := s.start()
			require.EqualValues(s, 2001, s.next(p, table))
			s.stop(p)
			s.exec(fmt.Sprintf("UPDATE %s SET number = '"+format+"' WHERE id = 1", table.Name, planted))

			p = s.startPrepared(table)
			require.Less(s, s.next(p, table), int64(planted))
			s.stop(p)

			s.exec("DELETE FROM " + map[bool]string{true: "id_gapless", false: "id_segment"}[table.Gapless()])
			require.EqualValues(s, planted+1, s.next(s.start(), table), "a new counter does find the number")
		})
	}
}

func TestATagThatLosesItsShardRepeatsNothing(t *testing.T) {
	eachORM(t, "", func(s ormSite) {
		old := s.start()
		tag, err := core.ParseTag(app.Orders.Tag("Number").String() + ",shard=UserID%16")
		require.NoError(s, err)
		sharded, err := old.Generator().Series(tag)
		require.NoError(s, err)
		rows := numbered(orderText, 1, 200)
		for i := range rows {
			rows[i].Number, err = sharded.NextText(s.Context(), core.Row{Shard: int64(i)})
			require.NoError(s, err)
		}
		s.stop(old)
		s.createTable(app.Orders, rows...)

		p := s.start()
		if err := p.Create(s.Context(), app.Orders, blankRows(100)...); err != nil {
			require.ErrorIs(s, err, core.ErrIDTaken)
			require.NoError(s, p.Create(s.Context(), app.Orders, blankRows(100)...))
		}
		app.Orders.RequireNoRepeat(s, s.db)
	})
}

func TestAScrambledFieldThatLosesItsKeyOrCounterRepeatsNothing(t *testing.T) {
	for name, loss := range map[string]string{
		"key": "DELETE FROM id_key", "counter": "DELETE FROM id_segment WHERE business_type = 'coupon_no'",
	} {
		eachORM(t, name, func(s ormSite) {
			s.createTable(app.Coupons)
			old := s.start()
			require.NoError(s, old.Create(s.Context(), app.Coupons, blankRows(50)...))
			s.stop(old)
			s.exec(loss)
			p := s.start()
			if err := p.Create(s.Context(), app.Coupons, &app.Row{}); err != nil {
				require.ErrorIs(s, err, core.ErrIDTaken)
			}
			for range 3 {
				s.next(p, app.Coupons)
			}
		})
	}
}
