package numbertests

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

const fleetSize = 8

// invoicer is a process that writes invoices, and adopts those that the table has.
type invoicer struct {
	*process
	numbers *core.Series
}

func startInvoicers(t *testing.T, d dbtest.Database) []invoicer {
	fleet := make([]invoicer, fleetSize)
	for i := range fleet {
		p := start(t, d, core.Config{})
		p.db.SetMaxOpenConns(1)
		fleet[i] = invoicer{p, p.series(t, invoiceTag)}
	}
	dbtest.Exec(t, fleet[0].db, invoiceTable)
	return fleet
}

// transaction is the work of one, which is committed if it says so.
type transaction func(context.Context, *sql.Tx) (commit bool, err error)

// transact runs a deadlock's victim again. At their default isolation, MySQL and MariaDB keep a lock on the gap where
// an undone row was. That stops the INSERT of a rival, who may hold the counter that this transaction needs next.
func (w invoicer) transact(level sql.IsolationLevel, work transaction) error {
	const deadlock = 1213
	for {
		err := w.try(level, work)
		if cause := new(mysql.MySQLError); !errors.As(err, &cause) || cause.Number != deadlock {
			return err
		}
	}
}

func (w invoicer) try(level sql.IsolationLevel, work transaction) error {
	tx, err := w.db.BeginTx(context.Background(), &sql.TxOptions{Isolation: level})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if commit, err := work(leafdao.WithTx(context.Background(), tx), tx); !commit || err != nil {
		return err
	}
	return tx.Commit()
}

func (w invoicer) insert(ctx context.Context, tx *sql.Tx, tenant string, count int) error {
	adopting := w.numbers.StartAbove(func(ctx context.Context, row core.Row) (highest int64, err error) {
		query := w.bind("SELECT COALESCE(MAX(n), 0) FROM invoices WHERE tenant = ?")
		err = tx.QueryRowContext(ctx, query, row.Per[0].Text).Scan(&highest)
		return highest, err
	})
	numbers := make([]int64, count)
	if err := adopting.Fill(ctx, scope(tenant), numbers); err != nil {
		return err
	}
	for _, n := range numbers {
		if _, err := tx.Exec(w.bind("INSERT INTO invoices VALUES (?, ?)"), tenant, n); err != nil {
			return err
		}
	}
	return nil
}

// insertAndUndo inserts behind a savepoint, and goes back to it.
func (w invoicer) insertAndUndo(ctx context.Context, tx *sql.Tx, tenant string) error {
	if _, err := tx.Exec("SAVEPOINT s"); err != nil {
		return err
	}
	if err := w.insert(ctx, tx, tenant, 1); err != nil {
		return err
	}
	_, err := tx.Exec("ROLLBACK TO SAVEPOINT s")
	return err
}

func (w invoicer) drawAndGiveBack(ctx context.Context, tenant string) error {
	n, err := w.numbers.Next(ctx, scope(tenant))
	if err != nil {
		return err
	}
	return w.numbers.GiveBack(ctx, scope(tenant), n, n)
}

func numbersOf(t *testing.T, db *sql.DB, tenant string) []int64 {
	return dbtest.Column[int64](t, db, "SELECT n FROM invoices WHERE tenant = '"+tenant+"' ORDER BY n")
}

func TestAFleetRacesForNewGaplessCounters(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		fleet := startInvoicers(t, d)
		for round := range 10 {
			tenant := fmt.Sprint("t", round)
			dbtest.Exec(t, fleet[0].db, fmt.Sprintf("INSERT INTO invoices VALUES ('%s', 1), ('%[1]s', 2)", tenant))
			together(t, fleetSize, func(i int) error {
				return fleet[i].transact(sql.LevelDefault, func(ctx context.Context, tx *sql.Tx) (bool, error) {
					return i%2 == 0, fleet[i].insert(ctx, tx, tenant, 1)
				})
			})
			require.Equal(t, oneTo(2+fleetSize/2), numbersOf(t, fleet[0].db, tenant))
		}
	})
}

// What a writer does for a tenant. An action between these two inserts that many rows.
const undo, giveBack = 0, 4

func TestAFleetLeavesNoGap(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		fleet, tenants := startInvoicers(t, d), []string{"a", "b", "c", "d"}
		var committed atomic.Int64
		together(t, fleetSize, func(i int) error {
			w, random := fleet[i], rand.New(rand.NewPCG(1, uint64(i)))
			for range 25 {
				batch := slices.Clone(tenants)
				random.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
				batch = batch[:1+random.IntN(3)]
				slices.SortFunc(batch, func(a, b string) int {
					return strings.Compare(w.numbers.Counter(scope(a)), w.numbers.Counter(scope(b)))
				})
				commit, rows := random.IntN(4) > 0, 0
				actions := random.Perm(giveBack + 1)[:len(batch)]
				err := w.transact(sql.LevelDefault, func(ctx context.Context, tx *sql.Tx) (_ bool, err error) {
					rows = 0
					for at, tenant := range batch {
						switch action := actions[at]; action {
						case undo:
							err = w.insertAndUndo(ctx, tx, tenant)
						case giveBack:
							err = w.drawAndGiveBack(ctx, tenant)
						default:
							err, rows = w.insert(ctx, tx, tenant, action), rows+action
						}
						if err != nil {
							break
						}
					}
					return commit, err
				})
				if err != nil {
					return err
				}
				if commit {
					committed.Add(int64(rows))
				}
			}
			return nil
		})
		total := 0
		for _, tenant := range tenants {
			numbers := numbersOf(t, fleet[0].db, tenant)
			assert.Equal(t, oneTo(len(numbers)), numbers, tenant)
			total += len(numbers)
		}
		assert.EqualValues(t, committed.Load(), total)
	})
}

// The rival makes and locks the row between this process's look and its INSERT.
// That INSERT must not keep a connection until the rival commits.
func TestARivalMakesTheCounterFirst(t *testing.T) {
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB}, func(t *testing.T, d dbtest.Database) {
		p, rival := start(t, d, core.Config{}), start(t, d, core.Config{})
		rivalCtx, rivalTx := rival.begin(t)
		s := p.series(t, invoiceTag).StartAbove(func(context.Context, core.Row) (int64, error) {
			next(rivalCtx, t, rival.series(t, invoiceTag), scope("a"))
			return 0, nil
		})
		_, tx := p.begin(t)
		ctx := leafdao.WithTx(t.Context(), beforeExec{tx, sync.OnceFunc(func() { require.NoError(t, rivalTx.Commit()) })})
		assert.EqualValues(t, 2, next(ctx, t, s, scope("a")))
	})
}

type beforeExec struct {
	*sql.Tx
	call func()
}

func (b beforeExec) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	b.call()
	return b.Tx.QueryContext(ctx, query, args...)
}

func (b beforeExec) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	b.call()
	return b.Tx.ExecContext(ctx, query, args...)
}
