package numbertests

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gorm.io/gorm"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// pretendTx has the methods of a transaction, as ent's NopTx has, and is none.
type pretendTx struct{ *sql.Conn }

func (pretendTx) Rollback() error { return nil }

func TestGaplessNeedsATransaction(t *testing.T) {
	dbtest.Each(t, append(dbtest.Shared(), dbtest.PostgresPQ), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		s := p.series(t, "gapless,biz=invoice")
		conn, err := p.db.Conn(t.Context())
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
		orm, err := gorm.Open(d.Dialector(p.db), &gorm.Config{PrepareStmt: true})
		require.NoError(t, err)

		for _, tx := range []leafdao.Tx{nil, (*sql.Tx)(nil), p.db, conn, pretendTx{conn}, orm.ConnPool} {
			_, err := s.Next(leafdao.WithTx(t.Context(), tx), core.Row{})
			assert.ErrorIs(t, err, core.ErrUnsupported, "%T", tx)
			assert.ErrorContains(t, err, "transaction")
		}
		ctx, tx := p.begin(t)
		require.NoError(t, tx.Commit())
		_, err = s.Next(ctx, core.Row{})
		assert.ErrorIs(t, err, sql.ErrTxDone)

		require.NoError(t, orm.Transaction(func(tx *gorm.DB) error {
			ctx := leafdao.WithTx(t.Context(), tx.Statement.ConnPool)
			assert.EqualValues(t, 1, next(ctx, t, s, core.Row{}))
			assert.EqualValues(t, 2, next(ctx, t, s, core.Row{}))
			return s.GiveBack(ctx, core.Row{}, 2, 2)
		}))
		assert.Equal(t, "2", p.commitText(t, s, core.Row{}))
	})
}

// endBehindItsBack has the database end tx, by a statement that idgen does not see.
func endBehindItsBack(t *testing.T, p *process, tx *sql.Tx) {
	if p.dialect == schema.SQLite {
		_, err := tx.Exec("INSERT OR ROLLBACK INTO invoices VALUES (NULL, 1)")
		require.Error(t, err)
		return
	}
	_, heavier := p.begin(t)
	run(t, heavier, "INSERT INTO invoices VALUES ('x', 1), ('x', 2), ('x', 3), ('x', 4), ('x', 5), ('x', 6), ('x', 7)")
	run(t, tx, "INSERT INTO invoices VALUES ('y', 1)")
	waited := make(chan error)
	go func() {
		_, err := heavier.Exec("INSERT INTO invoices VALUES ('y', 1)")
		waited <- errors.Join(err, heavier.Rollback())
	}()
	_, err := tx.Exec("INSERT INTO invoices VALUES ('x', 1)")
	require.ErrorContains(t, err, "1213")
	require.NoError(t, <-waited)
}

func TestATransactionThatTheDatabaseHasEndedCannotGoOn(t *testing.T) {
	engines := append(dbtest.SQLiteFiles(), dbtest.MySQL, dbtest.MariaDB)
	dbtest.Each(t, engines, func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		dbtest.Exec(t, p.db, invoiceTable)
		s := p.series(t, invoiceTag)
		assert.Equal(t, "1", p.commitText(t, s, scope("a")))

		ctx, tx := p.begin(t)
		endBehindItsBack(t, p, tx)
		_, err := s.Next(ctx, scope("a"))
		assert.ErrorContains(t, err, "has ended it")
		assert.Error(t, tx.Commit())

		ctx, tx = p.begin(t)
		assert.EqualValues(t, 2, next(ctx, t, s, scope("a")))
		endBehindItsBack(t, p, tx)
		rival := start(t, d, core.Config{})
		assert.Equal(t, "2", rival.commitText(t, rival.series(t, invoiceTag), scope("a")))
		assert.NoError(t, s.GiveBack(ctx, scope("a"), 2, 2))
		assert.Error(t, tx.Commit())
		assert.Equal(t, "3", p.commitText(t, s, scope("a")))
	})
}

func TestADrawThatLosesADeadlockRollsBack(t *testing.T) {
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		s := p.series(t, invoiceTag)
		tenants := [2]core.Row{scope("a"), scope("b")}
		var contexts [2]context.Context
		var txs [2]*sql.Tx
		for i := range txs {
			contexts[i], txs[i] = p.begin(t)
			next(contexts[i], t, s, tenants[i])
		}
		var drawErrs, commitErrs [2]error
		together(t, 2, func(i int) error {
			_, drawErrs[i] = s.Next(contexts[i], tenants[1-i])
			commitErrs[i] = txs[i].Commit()
			return nil
		})
		require.NotEqual(t, drawErrs[0] == nil, drawErrs[1] == nil, "one is the victim")
		for i := range txs {
			assert.Equal(t, drawErrs[i] == nil, commitErrs[i] == nil)
		}
	})
}

// deafTx runs each statement, and once it is deaf, reports a deadline in place of an UPDATE's answer.
type deafTx struct {
	*sql.Tx
	deaf bool
}

func (d *deafTx) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	res, err := d.Tx.ExecContext(ctx, query, args...)
	if d.deaf && strings.Contains(query, "SET last_number") {
		return nil, context.DeadlineExceeded
	}
	return res, err
}

func (d *deafTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if d.deaf && strings.Contains(query, "SET last_number") {
		_, err := d.ExecContext(ctx, query, args...)
		return nil, err
	}
	return d.Tx.QueryContext(ctx, query, args...)
}

func TestAfterAnUnknownOutcomeNothingCommits(t *testing.T) {
	dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		s := p.series(t, invoiceTag)
		for name, change := range map[string]func(context.Context) error{
			"draw":      func(ctx context.Context) error { return s.Fill(ctx, scope("a"), make([]int64, 1)) },
			"give back": func(ctx context.Context) error { return s.GiveBack(ctx, scope("a"), 1, 1) },
			"set":       func(ctx context.Context) error { return p.store.SetGapless(ctx, s.Counter(scope("a")), 9) },
		} {
			_, plain := p.begin(t)
			tx := &deafTx{Tx: plain}
			ctx := leafdao.WithTx(t.Context(), tx)
			assert.EqualValues(t, 1, next(ctx, t, s, scope("a")), name)
			tx.deaf = true
			assert.ErrorContains(t, change(ctx), "was rolled back", name)
			assert.Error(t, tx.Commit(), name)
		}
	})
}

func TestDeadlinesAtAnyMomentLeaveNoGap(t *testing.T) {
	dbtest.Each(t, append(dbtest.Shared(), dbtest.PostgresPQ), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		dbtest.Exec(t, p.db, invoiceTable)
		s := p.series(t, invoiceTag)
		insert := func(tx *sql.Tx, n int64) { _, _ = tx.Exec(p.bind("INSERT INTO invoices VALUES ('a', ?)"), n) }
		for patience := range 101 {
			ctx, tx := p.begin(t)
			brief, cancel := context.WithTimeout(ctx, time.Duration(patience*patience)*time.Microsecond/4)
			for _, ctx := range []context.Context{brief, ctx} {
				if n, err := s.Next(ctx, scope("a")); err == nil {
					insert(tx, n)
				}
			}
			cancel()
			_ = tx.Commit()
		}
		stored := dbtest.Column[int64](t, p.db, "SELECT n FROM invoices ORDER BY n")
		assert.NotEmpty(t, stored)
		assert.Equal(t, oneTo(len(stored)), stored)
		assert.Equal(t, strconv.Itoa(len(stored)+1), p.commitText(t, s, scope("a")))
	})
}

func TestGaplessWithMariaDBsSnapshotIsolation(t *testing.T) {
	d := dbtest.MariaDB.Create(t)
	d.DSN += "&innodb_snapshot_isolation=1"
	p := start(t, d, core.Config{})
	dbtest.Exec(t, p.db, invoiceTable)
	s := p.series(t, invoiceTag)
	require.NoError(t, s.Warm(t.Context()))

	ctx, tx := p.begin(t)
	run(t, tx, "SELECT COUNT(*) FROM invoices")
	assert.EqualValues(t, 1, next(ctx, t, s, scope("new to the snapshot")))
	assert.Equal(t, "1", p.commitText(t, s, scope("moved")))
	assert.EqualValues(t, 2, next(ctx, t, s, scope("moved")))
	require.NoError(t, s.GiveBack(ctx, scope("moved"), 2, 2))
	var stillOn bool
	require.NoError(t, tx.QueryRow("SELECT @@innodb_snapshot_isolation").Scan(&stillOn))
	assert.True(t, stillOn)
	require.NoError(t, tx.Commit())
}

func TestReadingAndSettingAGaplessCounter(t *testing.T) {
	dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		const name = "it's a \\ biz?"
		s, err := p.gen.Series(core.Tag{Strategy: core.StrategyGapless, Biz: name})
		require.NoError(t, err)
		read := func(ctx context.Context) int64 {
			last, exists, err := p.store.ReadGapless(ctx, name)
			require.NoError(t, err)
			all, err := p.store.GaplessCounters(ctx)
			require.NoError(t, err)
			isIt := func(c leafdao.GaplessCounter) bool { return c.Name == name && c.Last == last }
			assert.Equal(t, exists, slices.ContainsFunc(all, isIt))
			return last
		}
		assert.Zero(t, read(t.Context()))
		ctx, tx := p.begin(t)
		assert.Zero(t, read(ctx), "with no table")
		require.NoError(t, s.Skip(ctx, core.Row{}, 10))
		assert.EqualValues(t, 10, read(ctx))
		require.NoError(t, tx.Commit())

		ctx, tx = p.begin(t)
		next(ctx, t, s, core.Row{})
		require.NoError(t, p.store.SetGapless(ctx, name, 3))
		assert.ErrorIs(t, p.store.SetGapless(ctx, name, -1), core.ErrInvalidID)
		if !d.Memory {
			assert.EqualValues(t, 10, read(t.Context()), "a reader does not wait for the lock")
		}
		require.NoError(t, s.GiveBack(ctx, core.Row{}, 4, next(ctx, t, s, core.Row{})))
		require.NoError(t, tx.Commit())
		assert.Equal(t, "4", p.commitText(t, s, core.Row{}))
	})
}

func TestPeekAndSetNextWithoutAnORM(t *testing.T) {
	dbtest.Each(t, everyDriver(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		var highest int64
		s := p.series(t, invoiceTag).StartAbove(func(context.Context, core.Row) (int64, error) { return highest, nil })
		peek := func(tenant string) string {
			text, err := s.Peek(t.Context(), scope(tenant))
			require.NoError(t, err)
			return text
		}
		setNext := func(n int64) error {
			ctx, tx := p.begin(t)
			defer func() { require.NoError(t, tx.Commit()) }()
			return s.SetNext(ctx, scope("a"), n)
		}
		assert.Equal(t, "1", peek("a"))
		require.NoError(t, setNext(318))
		assert.Equal(t, []string{"318", "1"}, []string{peek("a"), peek("b")})

		highest = 40
		assert.ErrorIs(t, setNext(40), core.ErrNumberChange)
		assert.Equal(t, "318", peek("a"))
		require.NoError(t, setNext(41))
		assert.Equal(t, "41", p.commitText(t, s, scope("a")))
	})
}
