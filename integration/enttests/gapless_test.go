package enttests

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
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
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/schema"
)

// assertConsecutive checks that a tenant's invoices are exactly 1 to n.
func (s site) assertConsecutive(t *testing.T, tenant, n int) {
	t.Helper()
	var want []string
	for number := range n {
		want = append(want, fmt.Sprint(number+1))
	}
	assert.Equal(t, want, s.texts(t, "SELECT number FROM invoices WHERE tenant = ? ORDER BY number", tenant), "tenant %d",
		tenant)
}

func invoices(c *ent.Client, tenants ...int64) *ent.InvoiceCreateBulk {
	return c.Invoice.MapCreateBulk(tenants, func(create *ent.InvoiceCreate, i int) { create.SetTenant(tenants[i]) })
}

func TestGaplessFromAColdStartWithAPoolOfOne(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		s.db.SetMaxOpenConns(1)
		first := c.Invoice.Create().SetTenant(1).SaveX(ctx)
		assert.EqualValues(t, 1, first.Number)
		assert.EqualValues(t, 2, c.Invoice.Create().SetTenant(1).SetNumber(1).SaveX(ctx).Number,
			"a copy gets the next number")
		var numbers []int64
		for _, invoice := range invoices(c, 2, 1, 0, 2).SaveX(ctx) {
			numbers = append(numbers, invoice.Number)
		}
		assert.Equal(t, []int64{1, 3, 1, 2}, numbers)

		require.Error(t, c.Invoice.Create().SetTenant(1).SetID(first.ID).Exec(ctx))
		tx, err := c.Tx(ctx)
		require.NoError(t, err)
		retried := tx.Invoice.Create().SetTenant(1).SaveX(ctx)
		require.NoError(t, tx.Rollback())
		assert.Equal(t, retried.Number, c.Invoice.Create().SetTenant(1).SaveX(ctx).Number)
		s.assertConsecutive(t, 1, 4)
	})
}

func TestGaplessWhenATransactionCarriesOn(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		tx, err := s.orders(t).Tx(ctx)
		require.NoError(t, err)
		exec := func(statement string) {
			_, err := tx.ExecContext(ctx, statement)
			require.NoError(t, err)
		}
		first := tx.Invoice.Create().SetTenant(1).SaveX(ctx)
		exec("SAVEPOINT a")
		tx.Invoice.Create().SetTenant(1).ExecX(ctx)
		exec("ROLLBACK TO SAVEPOINT a")
		for _, failing := range []func(context.Context) error{
			tx.Invoice.Create().SetTenant(1).SetID(first.ID).Exec,
			tx.Invoice.CreateBulk(tx.Invoice.Create().SetTenant(2), tx.Invoice.Create().SetTenant(1).SetID(first.ID)).Exec,
		} {
			require.True(t, ent.IsConstraintError(failing(ctx)))
			if d.Dialect == schema.Postgres {
				exec("ROLLBACK TO SAVEPOINT a")
			}
		}
		invoices(tx.Client(), 1, 2).ExecX(ctx)
		require.NoError(t, tx.Commit())
		s.assertConsecutive(t, 1, 2)
		s.assertConsecutive(t, 2, 1)
	})
}

func TestGaplessBulksThatSpanScopesInOppositeOrders(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		cfg := enthook.Config{Core: core.Config{WaitTimeout: time.Minute}}
		ctx, s, peer := t.Context(), newSite(t, d, cfg), newSite(t, d, cfg)
		clients := []*ent.Client{s.orders(t), peer.open(t)}
		var wg sync.WaitGroup
		for worker := range 6 {
			c, tenants := clients[worker%2], []int64{1, 2, 3}
			if worker < 3 {
				slices.Reverse(tenants)
			}
			wg.Go(func() {
				for range 5 {
					assert.NoError(t, invoices(c, tenants...).Exec(ctx))
					if tx, err := c.Tx(ctx); assert.NoError(t, err) {
						assert.NoError(t, errors.Join(invoices(tx.Client(), tenants...).Exec(ctx), tx.Rollback()))
					}
				}
			})
		}
		wg.Wait()
		for tenant := range 3 {
			s.assertConsecutive(t, tenant+1, 30)
		}
	})
}

func TestGaplessSendsOneStatementForEachScope(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		var log statementLog
		c := newSite(t, d, enthook.Config{}).logged(&log).orders(t)
		invoices(c, 1, 2).ExecX(t.Context())
		before := len(log.all())
		invoices(c, 1, 2, 1, 2, 1).ExecX(t.Context())
		onCounters := slices.DeleteFunc(
			log.all()[before:],
			func(s string) bool { return !strings.Contains(s, "SET last_number") },
		)
		assert.Len(t, onCounters, 2)
	})
}

func TestGaplessImportsAndAdoption(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.orders(t)
		s.exec(t, "INSERT INTO invoices (id, tenant, number, note) VALUES (1, 1, 41, 'raw')")
		assert.EqualValues(t, 42, c.Invoice.Create().SetTenant(1).SaveX(ctx).Number)

		imported := c.Invoice.CreateBulk(c.Invoice.Create().SetTenant(1), c.Invoice.Create().SetTenant(1).SetNumber(50)).
			SaveX(core.WithImport(ctx))
		assert.Equal(t, []int64{51, 50}, []int64{imported[0].Number, imported[1].Number})
		assert.EqualValues(t, 52, c.Invoice.Create().SetTenant(1).SaveX(ctx).Number)
	})
}

func TestGaplessUpsertsAreRefused(t *testing.T) {
	eachShapesClient(t, func(t *testing.T, s site, c *shapes.Client) {
		ctx := t.Context()
		require.ErrorIs(t, c.Bill.Create().SetSlug("a").OnConflictColumns("slug").UpdateNewValues().Exec(ctx),
			core.ErrUnsupported)
		require.ErrorIs(t,
			c.Bill.CreateBulk(c.Bill.Create().SetSlug("a")).OnConflict().DoNothing().Exec(core.WithImport(ctx)),
			core.ErrUnsupported)
		assert.Zero(t, s.count(t, "bills"))

		at := time.Date(2020, 6, 1, 0, 0, 0, 0, time.UTC)
		for range 2 { // an import that has its numbers can be run again
			c.Bill.Create().
				SetSlug("a").
				SetIssuedAt(at).
				SetNumber("INV-2020-0007").
				OnConflictColumns("slug").
				UpdateNewValues().
				ExecX(core.WithImport(ctx))
		}
		assert.Equal(t, "INV-2020-0008", c.Bill.Create().SetSlug("b").SetIssuedAt(at).SaveX(ctx).Number)
	})
}

func TestGaplessLeavesNoVariableOnTheConnection(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		c := s.orders(t)
		require.NoError(t, c.PrepareIDs(t.Context()))
		s.db.SetMaxOpenConns(1)
		name, query := "@tenant", "SELECT COALESCE(@tenant, '')"
		if d.Dialect == schema.Postgres {
			name, query = "app.tenant", "SELECT COALESCE(current_setting('app.tenant', true), '')"
		}
		for range 2 {
			c.Invoice.Create().SetTenant(1).ExecX(entsql.WithVar(t.Context(), name, "a"))
			assert.Equal(t, []string{""}, s.texts(t, query))
		}
	})
}

func TestGaplessOnASingleConnectionIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.MySQL.Create(t), enthook.Config{})
	pooled := s.orders(t)
	conn, err := s.db.Conn(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close()) }()
	c := openOrders(t, entsql.NewDriver(dialect.MySQL, entsql.Conn{ExecQuerier: conn}), sharing(pooled))
	err = c.Invoice.Create().SetTenant(1).Exec(t.Context())
	require.ErrorIs(t, err, core.ErrUnsupported)
	assert.ErrorContains(t, err, "transaction")
}

// deafAfterFailure is a driver whose transactions take no more statements on idgen's tables once one has failed.
type deafAfterFailure struct{ dialect.Driver }

func (d deafAfterFailure) Tx(ctx context.Context) (dialect.Tx, error) {
	tx, err := d.Driver.Tx(ctx)
	return &deafTx{Tx: tx}, err
}

type deafTx struct {
	dialect.Tx
	failed bool
}

func (t *deafTx) Exec(ctx context.Context, query string, args, v any) error {
	if t.failed && strings.Contains(query, "id_gapless") {
		return errors.New("no answer")
	}
	err := t.Tx.Exec(ctx, query, args, v)
	t.failed = t.failed || err != nil
	return err
}

func TestATransactionThatWouldLeaveAGapCannotCommit(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newSite(t, dbtest.MySQL.Create(t), enthook.Config{})
	hearing := s.orders(t)
	first := hearing.Invoice.Create().SetTenant(1).SaveX(ctx)
	c := openOrders(t, deafAfterFailure{bare(s.Database, s.Open(t))}, sharing(hearing))
	tx, err := c.Tx(ctx)
	require.NoError(t, err)
	require.ErrorContains(t, tx.Invoice.Create().SetTenant(1).SetID(first.ID).Exec(ctx), "no answer")
	require.ErrorIs(t, tx.Commit(), sql.ErrTxDone)
	c.Invoice.Create().SetTenant(1).ExecX(ctx)
	s.assertConsecutive(t, 1, 2)
}
