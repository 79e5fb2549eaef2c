package enttests

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/ent/invoice"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/leafdao"
)

// faulty is a driver whose transactions run every statement, and then meet the fault in its context.
type faulty struct{ dialect.Driver }

type faultyTx struct{ dialect.Tx }

type fault struct {
	after string
	do    func() error
}

type faultKey struct{}

func (f faulty) Tx(ctx context.Context) (dialect.Tx, error) {
	tx, err := f.Driver.Tx(ctx)
	return faultyTx{tx}, err
}

func (f faultyTx) Exec(ctx context.Context, query string, args, v any) error {
	return meetFault(ctx, query, f.Tx.Exec(ctx, query, args, v))
}

func (f faultyTx) Query(ctx context.Context, query string, args, v any) error {
	if err := f.Tx.Query(ctx, query, args, v); err != nil {
		return err
	}
	err := meetFault(ctx, query, nil)
	if rows, ok := v.(*entsql.Rows); ok && err != nil {
		rows.Next() // SQLite runs a statement only now
		_ = rows.Close()
	}
	return err
}

func meetFault(ctx context.Context, query string, err error) error {
	f, ok := ctx.Value(faultKey{}).(fault)
	if ok && err == nil && strings.Contains(query, f.after) && !strings.HasPrefix(query, "SELECT") {
		return f.do()
	}
	return err
}

// withAndWithoutHook returns two clients on one generator. The second has a hook on its invoices.
func withAndWithoutHook(t *testing.T, drv dialect.Driver, cfg enthook.Config) []*ent.Client {
	plain := openOrders(t, drv, cfg)
	hooked := openOrders(t, drv, sharing(plain))
	hooked.Invoice.Use(wrapping)
	return []*ent.Client{plain, hooked}
}

func TestNothingCommitsAfterAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		s.orders(t).Invoice.Create().SetTenant(1).ExecX(ctx)
		lost := func() error { return context.DeadlineExceeded }
		faults := []fault{{"invoices", lost}, {"id_gapless", lost}, {"invoices", func() error { panic("in the driver") }}}
		for _, c := range withAndWithoutHook(t, faulty{bare(d, d.Open(t))}, enthook.Config{DB: s.db}) {
			for _, f := range faults {
				create := func(c *ent.Client) (err error) {
					defer func() {
						if recover() != nil {
							err = errors.New("recovered")
						}
					}()
					return c.Invoice.Create().SetTenant(1).Exec(context.WithValue(ctx, faultKey{}, f))
				}
				before := s.count(t, "invoices")
				require.Error(t, create(c))
				tx, err := c.Tx(ctx)
				require.NoError(t, err)
				tx.Invoice.Create().SetTenant(1).ExecX(ctx)
				require.Error(t, create(tx.Client()))
				require.Error(t, tx.Invoice.Create().SetTenant(1).Exec(ctx))
				require.ErrorIs(t, tx.Commit(), sql.ErrTxDone)
				c.Invoice.Create().SetTenant(1).ExecX(ctx)
				s.assertConsecutive(t, 1, before+1)
			}
		}
	})
}

func TestADeadlineEndsDuringTheInsert(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		s.orders(t).Invoice.Create().SetTenant(1).ExecX(ctx)
		for i, c := range withAndWithoutHook(t, s.drv, s.cfg) {
			rival, err := s.db.BeginTx(ctx, nil) // holds the key, so the INSERT waits
			require.NoError(t, err)
			_, err = rival.ExecContext(ctx, "INSERT INTO invoices (id, tenant, number, note) VALUES (7, 9, 1, '')")
			require.NoError(t, err)
			tx, err := c.Tx(ctx)
			require.NoError(t, err)
			tx.Invoice.Create().SetTenant(1).ExecX(ctx)
			short, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
			require.Error(t, tx.Invoice.Create().SetTenant(1).SetID(7).Exec(short))
			cancel()
			require.NoError(t, rival.Rollback())
			_ = tx.Invoice.Create().SetTenant(1).Exec(ctx)
			require.Error(t, tx.Commit())
			c.Invoice.Create().SetTenant(1).ExecX(ctx)
			s.assertConsecutive(t, 1, i+2)
		}
	})
}

func TestAWriteThatSQLitesDriverSkipsIsNoSuccess(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.SQLite}, func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d.Skipping(), enthook.Config{})
		client := s.orders(t)
		first := client.Invoice.Create().SetTenant(1).SaveX(ctx)
		const insert, update = "INSERT INTO `", "UPDATE `invoices` SET `tenant`"
		for i, c := range withAndWithoutHook(t, s.drv, s.cfg) {
			assert.ErrorIs(t, c.Order.Create().Exec(dbtest.EndsAt(ctx, insert)), context.Canceled)

			tx, err := c.Tx(ctx)
			require.NoError(t, err)
			assert.ErrorIs(t, tx.Invoice.Create().SetTenant(1).Exec(dbtest.EndsAt(ctx, insert)), context.Canceled)
			assert.ErrorIs(t, tx.Commit(), sql.ErrTxDone)
			c.Invoice.Create().SetTenant(1).ExecX(ctx)
			s.assertConsecutive(t, 1, i+2)
		}

		tx, err := client.Tx(ctx)
		require.NoError(t, err)
		importing := core.WithImport(dbtest.EndsAt(ctx, update))
		assert.ErrorIs(t, tx.Invoice.Update().Where(invoice.ID(first.ID)).SetTenant(2).Exec(importing), context.Canceled)
		assert.ErrorIs(t, tx.Commit(), sql.ErrTxDone)
		client.Invoice.Create().SetTenant(2).ExecX(ctx)
		s.assertConsecutive(t, 2, 1)
	})
}

func TestADuplicatesTextDecidesNothing(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, []dbtest.Engine{dbtest.MySQL, dbtest.MariaDB, dbtest.SQLite}, func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		tx, err := s.shapes(t, true).Tx(ctx)
		require.NoError(t, err)
		for _, slug := range []string{"sql: Scan error", "Error 1690 ~", "invalid connection"} {
			tx.Doc.Create().SetSlug(slug).ExecX(ctx)
			err := tx.Doc.Create().SetSlug(slug).Exec(ctx)
			require.True(t, shapes.IsConstraintError(err), err)
			require.NotErrorIs(t, err, core.ErrIDTaken)
		}
		require.NoError(t, tx.Commit())
		assert.Equal(t, []string{"INV-0001", "INV-0002", "INV-0003"}, s.texts(t, "SELECT number FROM docs ORDER BY id"))
	})
}

func TestADeadlocksVictimCarriesOn(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{Core: core.Config{WaitTimeout: time.Minute}})
		first := invoices(s.orders(t), 1, 2).SaveX(ctx)[0]
		for _, c := range withAndWithoutHook(t, s.drv, s.cfg) {
			var locked, done sync.WaitGroup
			var victims atomic.Int32
			locked.Add(2)
			for own := range int64(2) {
				done.Go(func() {
					tx, err := c.Tx(ctx)
					assert.NoError(t, errors.Join(err, tx.Invoice.Create().SetTenant(1+own).Exec(ctx)))
					locked.Done()
					locked.Wait()
					if tx.Invoice.Create().SetTenant(2-own).Exec(ctx) != nil {
						victims.Add(1)
						_ = tx.Invoice.Create().SetTenant(1).SetID(first.ID).Exec(ctx)
						_ = tx.Invoice.Create().SetTenant(1).Exec(ctx)
					}
					_ = tx.Commit()
				})
			}
			done.Wait()
			assert.EqualValues(t, 1, victims.Load())
			invoices(c, 1, 2).ExecX(ctx)
		}
		s.assertConsecutive(t, 1, 5)
		s.assertConsecutive(t, 2, 5)
	})
}

func TestAClientIsNoTransactionForAGaplessDraw(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, _ site, c *shapes.Client) {
		ctx := t.Context()
		series, err := c.IDGenerator().Series(core.Tag{Strategy: core.StrategyGapless, Biz: "raw"})
		require.NoError(t, err)
		_, err = series.Next(leafdao.WithTx(ctx, c), core.Row{})
		require.Error(t, err)
		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		number, err := series.Next(leafdao.WithTx(ctx, tx), core.Row{})
		require.NoError(t, errors.Join(err, tx.Commit()))
		assert.EqualValues(t, 1, number)
	})
}
