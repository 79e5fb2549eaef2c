package numbertests

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

const (
	invoiceTag   = "gapless,biz=invoice,per=Tenant"
	invoiceTable = "CREATE TABLE invoices (tenant VARCHAR(20) NOT NULL, n BIGINT NOT NULL, PRIMARY KEY (tenant, n))"
)

func everyDriver() []dbtest.Engine { return append(dbtest.All(), dbtest.OtherDrivers()...) }

func TestGaplessOnAPoolOfOneFromAColdStart(t *testing.T) {
	dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
		db := d.Open(t)
		db.SetMaxOpenConns(1)
		p := startOn(t, d.Dialect, db, core.Config{})
		s := p.series(t, invoiceTag+",start=10")

		ctx, tx := p.begin(t)
		assert.EqualValues(t, 10, next(ctx, t, s, scope("a")))
		require.NoError(t, tx.Rollback())

		ctx, tx = p.begin(t)
		numbers := make([]int64, 3)
		require.NoError(t, s.Fill(ctx, scope("a"), numbers))
		assert.Equal(t, []int64{10, 11, 12}, numbers)
		assert.EqualValues(t, 10, next(ctx, t, s, scope("b")))
		run(t, tx, "SAVEPOINT s")
		assert.EqualValues(t, 13, next(ctx, t, s, scope("a")))
		assert.EqualValues(t, 10, next(ctx, t, s, scope("c")))
		run(t, tx, "ROLLBACK TO SAVEPOINT s")
		require.NoError(t, tx.Commit())

		assert.Equal(t, "13", p.commitText(t, s, scope("a")))
		assert.Equal(t, "10", p.commitText(t, s, scope("c")))
	})
}

func run(t testing.TB, tx *sql.Tx, statement string) {
	t.Helper()
	_, err := tx.Exec(statement)
	require.NoError(t, err, statement)
}

func TestGaplessInATransactionThatHasAlreadyRead(t *testing.T) {
	for _, level := range []sql.IsolationLevel{sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable} {
		t.Run(level.String(), func(t *testing.T) {
			dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
				p := start(t, d, core.Config{})
				dbtest.Exec(t, p.db, invoiceTable)
				s := p.series(t, invoiceTag)
				if d.Dialect == schema.MySQL && level == sql.LevelRepeatableRead {
					ctx, tx := p.beginAt(t, level)
					run(t, tx, "SELECT COUNT(*) FROM invoices")
					_, err := s.Next(ctx, scope("before the table"))
					assert.ErrorContains(t, err, "Series.Warm at start-up")
					require.NoError(t, tx.Rollback())
				} else if d.Engine == dbtest.MariaDB { // whose snapshot isolation hides the table at SERIALIZABLE too
					require.NoError(t, s.Warm(t.Context()))
				}
				for _, tenant := range []string{"first", "second"} {
					ctx, tx := p.beginAt(t, level)
					run(t, tx, "SELECT COUNT(*) FROM invoices")
					assert.EqualValues(t, 1, next(ctx, t, s, scope(tenant)))
					require.NoError(t, s.GiveBack(ctx, scope(tenant), 1, 1))
					assert.EqualValues(t, 1, next(ctx, t, s, scope(tenant)))
					require.NoError(t, tx.Commit())
				}
			})
		})
	}
}

// countingTx counts the statements of a transaction.
type countingTx struct {
	*sql.Tx
	statements int
}

func (c *countingTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	c.statements++
	return c.Tx.ExecContext(ctx, query, args...)
}

func (c *countingTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	c.statements++
	return c.Tx.QueryContext(ctx, query, args...)
}

func TestAWarmGaplessDrawIsOneUpdate(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		s := p.series(t, invoiceTag)
		p.commitText(t, s, scope("a"))

		p.db.SetMaxOpenConns(1) // so that any other connection would be an overflow
		_, tx := p.begin(t)
		counting, overflows := &countingTx{Tx: tx}, p.store.StoreStats().PoolOverflows
		require.NoError(t, s.Fill(leafdao.WithTx(t.Context(), counting), scope("a"), make([]int64, 100)))
		assert.Equal(t, 1, counting.statements)
		assert.Equal(t, overflows, p.store.StoreStats().PoolOverflows)
	})
}

func TestGaplessLeavesAnInsertsOwnIDAlone(t *testing.T) {
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		dbtest.Exec(t, p.db, invoiceTable, "CREATE TABLE notes (id BIGINT AUTO_INCREMENT PRIMARY KEY)")
		s := p.series(t, invoiceTag+",start=500")
		ctx, tx := p.begin(t)
		for insert, want := range map[string]int64{
			"INSERT INTO notes VALUES (NULL)": 1, "INSERT INTO invoices VALUES ('a', 1)": 0,
		} {
			next(ctx, t, s, scope("a"))
			res, err := tx.Exec(insert)
			require.NoError(t, err)
			id, err := res.LastInsertId()
			require.NoError(t, err)
			assert.Equal(t, want, id, insert)
		}
	})
}

func TestTheWaitForAGaplessLockIsBounded(t *testing.T) {
	dbtest.Each(t, append(dbtest.Servers(), dbtest.OtherDrivers()...), func(t *testing.T, d dbtest.Database) {
		holder, waiter := start(t, d, core.Config{}), start(t, d, core.Config{WaitTimeout: time.Second})
		s := holder.series(t, invoiceTag)
		ctx, held := holder.begin(t)
		next(ctx, t, s, scope("a"))

		ctx, tx := waiter.begin(t)
		_, err := waiter.series(t, invoiceTag).Next(ctx, scope("a"))
		assert.ErrorIs(t, err, core.ErrTimeout)
		assert.ErrorContains(t, err, `"invoice,,a"`)
		assert.ErrorContains(t, err, "holding its lock")
		_ = tx.Rollback() // the driver may have closed its connection

		assert.Equal(t, "1", holder.commitText(t, s, scope("b")), "another scope does not wait")
		require.NoError(t, held.Commit())
		assert.Equal(t, "2", holder.commitText(t, s, scope("a")))
	})
}

func TestAnImportRaisesAGaplessCounter(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		s := p.series(t, invoiceTag)
		ctx, tx := p.begin(t)
		require.NoError(t, s.Skip(ctx, scope("a"), 900))
		require.NoError(t, tx.Rollback())

		ctx, tx = p.begin(t)
		for _, imported := range [][]int64{{3, 40, 7}, {40}, {5}, {0, -1}} {
			require.NoError(t, s.Skip(ctx, scope("a"), imported...))
		}
		assert.ErrorIs(t, s.Skip(ctx, scope("a"), core.MaxGapless+1), core.ErrExhausted)
		assert.EqualValues(t, 41, next(ctx, t, s, scope("a")))

		require.NoError(t, s.Skip(ctx, scope("a"), core.MaxGapless-1))
		assert.ErrorIs(t, s.Fill(ctx, scope("a"), make([]int64, 2)), core.ErrExhausted)
		assert.Equal(t, core.MaxGapless, next(ctx, t, s, scope("a")), "the failed draw took nothing")
		require.NoError(t, tx.Commit())
	})
}

func TestAFailedAdoptionMakesNoCounter(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		failure, calls := errors.New("no such table: invoices"), 0
		s := p.series(t, invoiceTag).StartAbove(func(context.Context, core.Row) (int64, error) {
			if calls++; calls == 1 {
				return 0, failure
			}
			return 70, nil
		})
		ctx, tx := p.begin(t)
		_, err := s.Next(ctx, scope("a"))
		require.ErrorIs(t, err, failure)
		assert.NotErrorIs(t, err, core.ErrUnavailable)
		require.NoError(t, tx.Commit())
		assert.Equal(t, "71", p.commitText(t, s, scope("a")))
		assert.Equal(t, "72", p.commitText(t, s, scope("a")))
		assert.Equal(t, 2, calls)
	})
}

func TestGaplessAfterItsRowOrTableIsGone(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		s := p.series(t, invoiceTag).StartAbove(func(context.Context, core.Row) (int64, error) { return 70, nil })
		assert.Equal(t, "71", p.commitText(t, s, scope("a")))
		dbtest.Exec(t, p.db, "DELETE FROM id_gapless")
		assert.Equal(t, "71", p.commitText(t, s, scope("a")))

		dbtest.Exec(t, p.db, "DROP TABLE id_gapless")
		if d.Dialect != schema.SQLite {
			ctx, tx := p.begin(t)
			_, err := s.Next(ctx, scope("a"))
			assert.ErrorContains(t, err, "was dropped")
			require.NoError(t, tx.Rollback())
		}
		assert.Equal(t, "71", p.commitText(t, s, scope("a")))
	})
}

func TestListingAndRaisingGaplessCounters(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		counters, err := p.store.GaplessCounters(t.Context())
		require.NoError(t, err)
		assert.Empty(t, counters)

		s := p.series(t, invoiceTag)
		for _, step := range []struct{ to, want int64 }{{20, 20}, {50, 50}, {50, 50}, {9, 50}} {
			got, err := p.store.RaiseGapless(t.Context(), s.Counter(scope("b")), step.to)
			require.NoError(t, err)
			assert.Equal(t, step.want, got)
		}
		assert.Equal(t, "51", p.commitText(t, s, scope("b")))
		assert.Equal(t, "1", p.commitText(t, s, scope("a")))
		counters, err = p.store.GaplessCounters(t.Context())
		require.NoError(t, err)
		want := []leafdao.GaplessCounter{{Name: "invoice,,a", Last: 1}, {Name: "invoice,,b", First: 51, Last: 51}}
		assert.Equal(t, want, counters)

		_, err = p.store.RaiseGapless(t.Context(), "invoice", core.MaxGapless+1)
		assert.ErrorIs(t, err, core.ErrInvalidID)
		_, err = p.store.RaiseGapless(t.Context(), "", 1)
		assert.ErrorIs(t, err, core.ErrInvalidBiz)
	})
}

func TestGaplessWithSkipCreate(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p := &process{db: d.Open(t)}
		store, err := leafdao.New(p.db, leafdao.Config{Dialect: d.Dialect, SkipCreate: true, GaplessTable: "numbers"})
		require.NoError(t, err)
		p.gen, err = core.New(store, core.Config{})
		require.NoError(t, err)
		defer func() { _ = p.gen.Close() }()
		s := p.series(t, invoiceTag)

		ctx, tx := p.begin(t)
		_, err = s.Next(ctx, scope("a"))
		assert.ErrorIs(t, err, core.ErrRefused)
		assert.ErrorContains(t, err, "SkipCreate")
		require.NoError(t, tx.Commit())

		ddl, err := schema.DDL(d.Dialect, schema.Gapless, "numbers")
		require.NoError(t, err)
		dbtest.Exec(t, p.db, ddl...)
		assert.Equal(t, "1", p.commitText(t, s, scope("a")))
	})
}

func TestAMovedCounterFailsAnOlderSnapshotOnPostgres(t *testing.T) {
	p := start(t, dbtest.Postgres.Create(t), core.Config{})
	s := p.series(t, invoiceTag)
	for _, want := range []string{"1", "2"} { // a counter that is new to the snapshot, and one that is not
		ctx, tx := p.beginAt(t, sql.LevelRepeatableRead)
		run(t, tx, "SELECT 1")
		assert.Equal(t, want, p.commitText(t, s, scope("a")))
		_, err := s.Next(ctx, scope("a"))
		var coded interface{ SQLState() string }
		require.ErrorAs(t, err, &coded, "the caller's retry loop needs the driver's error")
		assert.Equal(t, "40001", coded.SQLState())
		require.NoError(t, tx.Rollback())
	}
}
