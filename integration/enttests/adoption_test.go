package enttests

import (
	"context"
	"errors"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/privacy"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	entmigrate "github.com/idgen/idgen/integration/entdb/ent/migrate"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/secret"
	"github.com/idgen/idgen/schema"
)

// Secret has a custom table and key name, and a policy that denies all queries and any create with no id.
func TestAdoptionSeesHiddenRows(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		client := s.shapes(t, true)
		intercepted := 0
		client.Secret.Intercept(shapes.TraverseFunc(func(_ context.Context, q shapes.Query) error {
			intercepted++
			query, _ := q.(*shapes.SecretQuery)
			query.Where(secret.Deleted(false))
			return nil
		}))
		client.Post.Intercept(
			shapes.TraverseFunc(func(context.Context, shapes.Query) error { return errors.New("no tenant") }),
		)
		s.exec(t, "INSERT INTO `select` (`key`, deleted) VALUES (10, false), (5000, true)")
		s.rawPost(t, 70)

		assert.EqualValues(t, 5001, client.Secret.Create().SaveX(ctx).ID)
		tx, err := client.Tx(ctx)
		require.NoError(t, err)
		assert.EqualValues(t, 71, tx.Post.Create().SetSlug("new").SaveX(ctx).ID)
		require.NoError(t, tx.Commit())
		assert.Contains(t, s.texts(t, "SELECT business_type FROM id_segment"), "select")

		assert.Zero(t, intercepted)
		_, err = client.Secret.Query().All(ctx)
		require.ErrorIs(t, err, privacy.Deny)
		assert.Equal(t, 1, intercepted, "the client keeps its interceptors")
	})
}

// On a server the read runs on the pool, where no driver sees it; so this shows that it is not repeated.
func TestAdoptionReadsOnce(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		client := s.orders(t)
		s.rawOrders(t, 70)
		assert.EqualValues(t, 71, client.Order.Create().SaveX(ctx).ID)
		s.rawOrders(t, 500)
		require.NoError(t, errors.Join(createFamily(ctx, client), inTx(ctx, client)))
		assert.EqualValues(t, 76, client.Order.Create().SaveX(ctx).ID)
	})
}

func TestSkipAdoption(t *testing.T) {
	t.Parallel()
	client := newSite(t, dbtest.SQLite.Create(t), enthook.Config{SkipAdoption: true}).orders(t)
	client.Order.Create().SetID(70).ExecX(t.Context())
	assert.EqualValues(t, 1, client.Order.Create().SaveX(t.Context()).ID)
}

func TestFailedAdoptionIsTriedAgain(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		client := s.open(t)
		require.ErrorIs(t, client.Order.Create().Exec(t.Context()), core.ErrRefused, "there is no table yet")
		require.NoError(t, migrateCopy(t, s.drv, entmigrate.Tables))
		s.rawOrders(t, 70)
		assert.EqualValues(t, 71, client.Order.Create().SaveX(t.Context()).ID)
	})
}

// split sends queries outside transactions to a replica, as ent's documentation suggests.
type split struct {
	dialect.Driver
	replica dialect.Driver
}

func (s split) Query(ctx context.Context, query string, args, v any) error {
	return s.replica.Query(ctx, query, args, v)
}

func TestAdoptionReadsThePrimary(t *testing.T) {
	t.Parallel()
	primary := newSite(t, dbtest.MySQL.Create(t), enthook.Config{})
	stale := newSite(t, dbtest.MySQL.Create(t), enthook.Config{})
	primary.orders(t)
	primary.rawOrders(t, 70)
	stale.orders(t)
	client := openOrders(t, split{primary.drv, stale.drv}, enthook.Config{DB: primary.db})
	assert.EqualValues(t, 71, client.Order.Create().SaveX(t.Context()).ID)
}

func TestAlternateSchema(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Servers(), func(t *testing.T, d dbtest.Database) {
		tenant := scene{site: newSite(t, d.Create(t), enthook.Config{}), owner: owners()[0]}
		tenant.shapes(t, false)
		tenant.rawPost(t, 70)
		home, in := newSite(t, d, enthook.Config{}), tenant.Schema
		tenant.client = openShapes(t, home.drv, home.cfg,
			shapes.AlternateSchema(shapes.SchemaConfig{Post: in, PostTags: in, Tag: in}))

		_, id := tenant.existing(t)
		assert.Equal(t, "71", id)
		testBulk(t, tenant)
		testUpsert(t, tenant)
		testBulkUpsertConflict(t, tenant)
	})
}

func TestSearchPathStaysOutOfTheReservation(t *testing.T) {
	t.Parallel()
	ways := map[string]func(context.Context, *ent.Client) error{"no transaction": createFamily, "Tx": inTx}
	for name, create := range ways {
		t.Run(name, func(t *testing.T) {
			home := newSite(t, dbtest.Postgres.Create(t), enthook.Config{})
			tenant := newSite(t, dbtest.Postgres.Create(t), enthook.Config{})
			tenant.orders(t)
			tenant.rawOrders(t, 70)
			// A pool of idgen's own: ent leaves a transaction's variables set on its connection.
			client := openOrders(t, home.drv, enthook.Config{DB: home.Open(t)})

			require.NoError(t, create(entsql.WithVar(t.Context(), "search_path", tenant.Schema), client))
			assert.Equal(t, []string{"70", "71", "72"}, tenant.texts(t, "SELECT id FROM orders ORDER BY id"))
			assert.Equal(t, []string{"order"}, home.texts(t, "SELECT business_type FROM "+home.Schema+".id_segment"))
			assert.Empty(t,
				tenant.texts(t, "SELECT tablename FROM pg_tables WHERE tablename LIKE 'id%' AND schemaname = ?", tenant.Schema))
		})
	}
}

func TestAdoptionLeavesNoVariableOnTheConnection(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.MySQL.Create(t), enthook.Config{Store: struct{ core.Store }{core.NewMemoryStore()}})
	client := s.orders(t)
	s.db.SetMaxOpenConns(1)
	client.Order.Create().SetID(70).ExecX(t.Context())
	client.Order.Use(onOrder(func(context.Context, *ent.OrderMutation, ent.Mutator) (ent.Value, error) {
		return &ent.Order{}, nil // no INSERT, after which ent would reset the variable itself
	}))
	client.Order.Create().ExecX(entsql.WithVar(t.Context(), "@tenant", "a"))
	assert.Equal(t, []string{"unset"}, s.texts(t, "SELECT COALESCE(@tenant, 'unset')"))
	next, err := client.IDGenerator().Segment("order").Next(t.Context())
	require.NoError(t, err)
	assert.EqualValues(t, 72, next)
}

func TestMovingFromAutoIncrement(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		key := map[schema.Dialect]string{
			schema.MySQL:    "bigint NOT NULL AUTO_INCREMENT PRIMARY KEY",
			schema.Postgres: "bigint NOT NULL GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY",
			schema.SQLite:   "integer NOT NULL PRIMARY KEY AUTOINCREMENT",
		}[d.Dialect]
		options := map[schema.Dialect]string{schema.MySQL: " COLLATE utf8mb4_bin"}[d.Dialect] // as ent made the table
		dbtest.Exec(t, s.db, "CREATE TABLE orders (id "+key+", note varchar(255) NOT NULL)"+options,
			"INSERT INTO orders (note) VALUES ('a'), ('b')")
		if d.Dialect == schema.Postgres {
			require.ErrorContains(t, migrateCopy(t, s.drv, entmigrate.Tables), "IDENTITY")
			dbtest.Exec(t, s.db, "ALTER TABLE orders ALTER COLUMN id DROP IDENTITY")
		}
		assert.EqualValues(t, 3, s.orders(t).Order.Create().SaveX(t.Context()).ID)
		assert.Equal(t, 3, s.count(t, "orders"))
	})
}
