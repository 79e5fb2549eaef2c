package enttests

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/schema"
)

// createFamily makes two orders in a bulk, each with an item that has the order's note.
func createFamily(ctx context.Context, client *ent.Client) error {
	var orders []*ent.OrderCreate
	for range 2 {
		note := unique()
		item, err := client.Item.Create().SetNote(note).Save(ctx)
		if err != nil {
			return err
		}
		orders = append(orders, client.Order.Create().SetNote(note).AddItems(item))
	}
	return client.Order.CreateBulk(orders...).Exec(ctx)
}

func (s site) assertFamilies(t *testing.T, n int) {
	t.Helper()
	assert.Equal(t, 2*n, s.count(t, "orders"))
	assert.Len(t, s.texts(t, "SELECT i.id FROM items i JOIN orders o ON o.id = i.order_id AND o.note = i.note"), 2*n)
}

// finish commits tx if err is nil.
func finish(tx *ent.Tx, err error) error {
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func inTx(ctx context.Context, client *ent.Client) error {
	tx, err := client.Tx(ctx)
	if err != nil {
		return err
	}
	return finish(tx, createFamily(ctx, tx.Client()))
}

func TestEveryWayInFromAColdStartWithAPoolOfOne(t *testing.T) {
	t.Parallel()
	quiet := ent.Log(func(...any) {})
	ways := map[string]func(context.Context, *ent.Client) error{
		"no transaction": createFamily,
		"Tx":             inTx,
		"BeginTx": func(ctx context.Context, c *ent.Client) error {
			tx, err := c.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelSerializable})
			if err != nil {
				return err
			}
			return finish(tx, createFamily(ctx, tx.Client()))
		},
		"Debug": func(ctx context.Context, c *ent.Client) error { return inTx(ctx, c.Debug()) },
		"Debug inside Tx": func(ctx context.Context, c *ent.Client) error {
			tx, err := c.Tx(ctx)
			if err != nil {
				return err
			}
			return finish(tx, createFamily(ctx, tx.Client().Debug()))
		},
		"opaque wrapper":        createFamily,
		"opaque wrapper and Tx": inTx,
	}
	for name, way := range ways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				s := newSite(t, d, enthook.Config{})
				s.orders(t)
				if strings.HasPrefix(name, "opaque") {
					s.drv, s.cfg.DB = opaque{s.drv}, s.db
				}
				client := openOrders(t, s.drv, s.cfg, quiet)
				s.db.SetMaxOpenConns(1)
				require.NoError(t, way(t.Context(), client))
				require.NoError(t, way(t.Context(), client))
				s.assertFamilies(t, 2)
				assert.Equal(t, 1, s.db.Stats().MaxOpenConnections)
			})
		})
	}
}

func TestPoolFullOfTransactionsFromAColdStart(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		client := s.orders(t)
		pool := 4
		if d.Memory {
			pool = 1
		}
		s.db.SetMaxOpenConns(pool)

		var holders []*ent.Tx
		for range pool {
			tx, err := client.Tx(t.Context())
			require.NoError(t, err)
			holders = append(holders, tx)
		}
		const callers = 24
		var wg sync.WaitGroup
		for range callers - pool {
			wg.Go(func() { assert.NoError(t, inTx(t.Context(), client)) })
		}
		for _, tx := range holders {
			wg.Go(func() { assert.NoError(t, finish(tx, createFamily(t.Context(), tx.Client()))) })
		}
		wg.Wait()
		s.assertFamilies(t, callers)
		assert.Equal(t, pool, s.db.Stats().MaxOpenConnections)
	})
}

func TestRetryAfterRollbackOverwritesNothing(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		ctx := t.Context()
		s := newSite(t, d, enthook.Config{})
		client, other := s.orders(t), newSite(t, d, enthook.Config{})

		tx, err := client.Tx(ctx)
		require.NoError(t, err)
		undone := tx.Order.Create().SetNote("undone").SaveX(ctx)
		require.NoError(t, tx.Rollback())
		theirs := other.open(t).Order.Create().SetNote("theirs").SaveX(ctx)

		retry := client.Order.Create().SetID(undone.ID).SetNote("retried").Exec(ctx)
		if d.Dialect == schema.SQLite { // where another process may reissue a rolled-back id
			assert.Equal(t, theirs.ID == undone.ID, ent.IsConstraintError(retry))
		} else {
			require.NoError(t, retry)
		}
		fresh := client.Order.Create().SaveX(ctx)
		assert.NotContains(t, []int64{undone.ID, theirs.ID}, fresh.ID)
		assert.Equal(t, []string{"theirs"}, s.texts(t, "SELECT note FROM orders WHERE id = ?", theirs.ID))
	})
}

func TestRollbackInMemoryLosesTheTablesButNotTheCount(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, dbtest.SQLiteMemory.Create(t), enthook.Config{})
	client := s.orders(t)
	tx, err := client.Tx(ctx)
	require.NoError(t, err)
	undone := tx.Order.Create().SaveX(ctx)
	require.NoError(t, tx.Rollback())

	client.Order.Create().SetID(undone.ID).ExecX(ctx)
	assert.Greater(t, client.Order.Create().SaveX(ctx).ID, undone.ID)
	assert.Equal(t, 2, s.count(t, "orders"))
}

func TestTwoProcessesOnOneDatabase(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		other := newSite(t, d, enthook.Config{})
		var wg sync.WaitGroup
		for _, client := range []*ent.Client{s.orders(t), other.open(t)} {
			for range 5 {
				wg.Go(func() { assert.NoError(t, errors.Join(inTx(t.Context(), client), createFamily(t.Context(), client))) })
			}
		}
		wg.Wait()
		s.assertFamilies(t, 20)
	})
}

func TestDriverOnTheCallersOwnTransaction(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		pooled := s.orders(t)
		tx, err := s.db.BeginTx(t.Context(), nil)
		require.NoError(t, err)
		inner := entsql.NewDriver(s.drv.Dialect(), entsql.Conn{ExecQuerier: tx})

		require.ErrorIs(t, ent.NewClient(ent.Driver(inner)).PrepareIDs(t.Context()), core.ErrInvalidConfig)
		order, err := openOrders(t, inner, sharing(pooled)).Order.Create().Save(t.Context())
		require.NoError(t, errors.Join(err, tx.Commit()))
		assert.Equal(t, []string{fmt.Sprint(order.ID)}, s.texts(t, "SELECT id FROM orders"))
	})
}
