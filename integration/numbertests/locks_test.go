package numbertests

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

var innoDB = []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}

// waitingSessions counts the server's sessions that wait for a gapless counter of d.
func waitingSessions(t *testing.T, d dbtest.Database, p *process) int {
	query := "SELECT COUNT(*) FROM information_schema.processlist " +
		"WHERE db = DATABASE() AND info LIKE '%id\\_gapless%' AND (info NOT LIKE 'SELECT%' OR info LIKE '%FOR UPDATE%')"
	if d.Dialect == schema.Postgres {
		query = "SELECT COUNT(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE '%" + d.Schema + "%'"
	}
	return dbtest.Value[int](t, p.db, query)
}

// When a page splits, InnoDB turns the lock on a known counter's row into a lock on the gap before it.
func TestALoneTransactionDoesNotWaitForItsOwnGapLock(t *testing.T) {
	dbtest.Each(t, innoDB, func(t *testing.T, d dbtest.Database) {
		const known = 400
		p := start(t, d, core.Config{WaitTimeout: 10 * time.Second})
		s := p.series(t, invoiceTag)
		require.NoError(t, s.Warm(t.Context()))
		var rows []string
		for i := range known {
			rows = append(rows, fmt.Sprintf("('%s', 7)", s.Counter(scope(fmt.Sprintf("%04d-known", i)))))
		}
		dbtest.Exec(t, p.db, "INSERT INTO id_gapless VALUES "+strings.Join(rows, ", "))

		ctx, tx := p.begin(t)
		for i := range known {
			require.EqualValues(t, 8, next(ctx, t, s, scope(fmt.Sprintf("%04d-known", i))))
			fresh := scope(fmt.Sprintf("%04d-fresh", i))
			require.EqualValues(t, 1, next(ctx, t, s, fresh))
			require.NoError(t, s.GiveBack(ctx, fresh, 2, next(ctx, t, s, fresh)))
		}
		assert.LessOrEqual(t, waitingSessions(t, d, p), 1)
		require.NoError(t, tx.Commit())
		assert.Equal(t, known, dbtest.Value[int](t, p.db, "SELECT COUNT(*) FROM id_gapless WHERE last_number = 1"))
		assert.Equal(t, "2", p.commitText(t, s, scope("0399-fresh")))
	})
}

func TestWritersThatInsertACounterThemselvesTakeTurns(t *testing.T) {
	dbtest.Each(t, innoDB, func(t *testing.T, d dbtest.Database) {
		const writers = 6
		p := start(t, d, core.Config{})
		dbtest.Exec(t, p.db, invoiceTable)
		s := p.series(t, invoiceTag)
		require.NoError(t, s.Warm(t.Context()))
		_, blocker := p.begin(t)
		run(t, blocker, "UPDATE id_gapless SET last_number = last_number") // locks every gap
		go func() {
			// Each writer leaves one INSERT behind that has given up, and then sends its own.
			assert.Eventually(t, func() bool { return waitingSessions(t, d, p) == 2*writers }, time.Minute, 20*time.Millisecond)
			assert.NoError(t, blocker.Rollback())
		}()
		together(t, writers, func(int) error {
			ctx, tx := p.begin(t)
			n, err := s.Next(ctx, scope("a"))
			if err != nil {
				return err
			}
			run(t, tx, fmt.Sprintf("INSERT INTO invoices VALUES ('a', %d)", n))
			return tx.Commit()
		})
		assert.Equal(t, oneTo(writers), dbtest.Column[int64](t, p.db, "SELECT n FROM invoices ORDER BY n"))
	})
}

func TestTheRefusalAfterDDLNamesTheImplicitCommit(t *testing.T) {
	dbtest.Each(t, innoDB, func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		ctx, tx := p.begin(t)
		run(t, tx, invoiceTable)
		_, err := p.series(t, invoiceTag).Next(ctx, scope("a"))
		assert.ErrorIs(t, err, core.ErrUnsupported)
		assert.ErrorContains(t, err, "implicit commit")
	})
}

// On MySQL the callers who were the first to give up stay until the lock is free, or the server's own limit.
func TestWaitersThatTimeOutDoNotPileUpOnTheServer(t *testing.T) {
	dbtest.Each(t, append(dbtest.Servers(), dbtest.PostgresPQ), func(t *testing.T, d dbtest.Database) {
		const atOnce = 4
		p := start(t, d, core.Config{})
		s := p.series(t, invoiceTag)
		ctx, holder := p.begin(t)
		next(ctx, t, s, scope("a"))
		for range 4 {
			together(t, atOnce, func(int) error {
				ctx, _ := p.begin(t)
				brief, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
				defer cancel()
				_, err := s.Next(brief, scope("a"))
				assert.Error(t, err)
				return nil
			})
		}
		stay := map[bool]int{true: atOnce}[d.Engine == dbtest.MySQL]
		// The server's own limit is 50 seconds.
		assert.Eventually(t, func() bool { return waitingSessions(t, d, p) <= stay }, 20*time.Second, 50*time.Millisecond)

		require.NoError(t, holder.Commit())
		assert.Equal(t, "2", p.commitText(t, s, scope("a")))
		_, tx := p.begin(t)
		counting := &countingTx{Tx: tx}
		next(leafdao.WithTx(t.Context(), counting), t, s, scope("a"))
		assert.Equal(t, 1, counting.statements, "once the lock is to be had again, a draw is one UPDATE")
	})
}

func TestACounterDoesNotStartAboveTheRowsOfARivalThatRollsItBack(t *testing.T) {
	dbtest.Each(t, innoDB, func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		var highest atomic.Int64 // in the table, uncommitted rows included, as the ORM adapters read it
		s := p.series(t, invoiceTag).
			StartAbove(func(context.Context, core.Row) (int64, error) { return highest.Load(), nil })
		require.NoError(t, s.Warm(t.Context()))
		_, rival := p.begin(t)
		run(t, rival, "INSERT INTO id_gapless VALUES ('"+s.Counter(scope("a"))+"', 1)")
		highest.Store(1)
		go func() {
			assert.Eventually(t, func() bool { return waitingSessions(t, d, p) > 0 }, time.Minute, 20*time.Millisecond)
			highest.Store(0)
			assert.NoError(t, rival.Rollback())
		}()
		assert.Equal(t, "1", p.commitText(t, s, scope("a")))
	})
}
