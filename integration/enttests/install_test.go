package enttests

import (
	"context"
	"database/sql"
	"testing"

	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/shapes"
	"github.com/idgen/idgen/integration/entdb/shapes/tag"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
)

// Tag has no tag, but goes through idgen since it has an edge to Vote. PlainOrder does not.
func TestUntaggedEntitiesSendOnlyEntsSQL(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		var log statementLog
		ctx, client := t.Context(), newSite(t, d, enthook.Config{}).logged(&log).shapes(t, true)
		before := len(log.all())
		var ids []int
		bulk := client.Tag.CreateBulk(client.Tag.Create().SetName("a"), client.Tag.Create().SetName("b"))
		for _, created := range bulk.SaveX(ctx) {
			ids = append(ids, created.ID)
		}
		ids = append(ids, client.Tag.Create().SetName("c").SaveX(ctx).ID)
		ids = append(ids, client.Tag.Create().SetName("b").OnConflictColumns("name").UpdateNewValues().IDX(ctx))
		client.Tag.Update().Where(tag.Name("a")).SetName("z").ExecX(ctx)
		assert.Equal(t, []int{1, 2, 3, 2}, ids)
		assert.Len(t, log.all()[before:], 4)
		assert.Empty(t, client.Tag.Hooks())
		if d.Dialect != schema.MySQL {
			err := client.Tag.Create().SetName("b").OnConflictColumns("name").DoNothing().Exec(ctx)
			assert.Equal(t, sql.ErrNoRows, err, "ent's own error")
		}
	})
}

func TestRawSQLIsForwarded(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	client := s.shapes(t, true)
	tx, err := client.Tx(ctx)
	require.NoError(t, err)
	for i, c := range []*shapes.Client{tx.Client(), client} {
		_, err := c.ExecContext(ctx, "INSERT INTO tags (name) VALUES (?)", unique())
		require.NoError(t, err)
		rows, err := c.QueryContext(ctx, "SELECT COUNT(*) FROM tags")
		require.NoError(t, err)
		n, err := entsql.ScanInt(rows)
		require.NoError(t, err)
		require.NoError(t, rows.Err())
		require.NoError(t, rows.Close())
		assert.Equal(t, i+1, n)
		if i == 0 {
			require.NoError(t, tx.Commit())
		}
	}
}

func TestWrapperThatHidesThePool(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		ctx, db := t.Context(), d.Open(t)
		err := ent.NewClient(ent.Driver(opaque{bare(d, db)})).PrepareIDs(ctx)
		require.ErrorIs(t, err, core.ErrInvalidConfig)
		assert.ErrorContains(t, err, "Config.DB")

		s := site{Database: d, db: db, drv: opaque{bare(d, db)}, cfg: enthook.Config{DB: db}}
		client := s.orders(t)
		require.NoError(t, inTx(ctx, client))
		s.assertFamilies(t, 1)

		_, err = client.BeginTx(ctx, nil)
		require.ErrorIs(t, err, core.ErrUnsupported)
		_, err = client.ExecContext(ctx, "SELECT 1")
		require.ErrorIs(t, err, core.ErrUnsupported)
	})
}

func TestTwoDatabasesShareNothing(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		ctx := t.Context()
		a, b := newSite(t, d, enthook.Config{}).orders(t), newSite(t, d.Create(t), enthook.Config{}).orders(t)
		b.Order.Create().SetID(40).ExecX(ctx)
		var ids []int64
		for _, client := range []*ent.Client{a, b, a, b} {
			ids = append(ids, client.Order.Create().SaveX(ctx).ID)
		}
		assert.Equal(t, []int64{1, 41, 2, 42}, ids)
		require.NoError(t, a.Close())
		assert.EqualValues(t, 43, b.Order.Create().SaveX(ctx).ID)
	})
}

func TestHandedInGeneratorOrStore(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		ctx := t.Context()
		store, err := leafdao.New(d.Open(t), leafdao.Config{Dialect: d.Dialect, Format: leafdao.LeafAlloc})
		require.NoError(t, err)
		gen, err := core.New(store, core.Config{})
		require.NoError(t, err)
		defer func() { require.NoError(t, gen.Close()) }()

		s := newSite(t, d, enthook.Config{Generator: gen})
		client := s.orders(t)
		assert.Same(t, gen, client.IDGenerator())
		first := client.Order.Create().SaveX(ctx)
		require.NoError(t, client.Close())
		require.ErrorIs(t, client.Order.Create().Exec(ctx), core.ErrClosed)
		next, err := gen.Segment("order").Next(ctx)
		require.NoError(t, err, "it stays open")
		assert.Equal(t, first.ID+1, next)

		s = newSite(t, d, enthook.Config{Store: store})
		assert.Greater(t, s.open(t).Order.Create().SaveX(ctx).ID, next)
		assert.Equal(t, []string{"order"}, s.texts(t, "SELECT biz_tag FROM leaf_alloc"))
	})
}

func TestMemoryStoreSendsNoSQL(t *testing.T) {
	t.Parallel()
	d := dbtest.SQLiteMemory.Create(t)
	s := newSite(t, d, enthook.Config{})
	s.orders(t)
	var log statementLog
	client := openOrders(t, s.logged(&log).drv, enthook.Config{Store: core.NewMemoryStore()})
	assert.EqualValues(t, 1, client.Order.Create().SaveX(t.Context()).ID)
	assert.Len(t, log.lines, 1)
	assert.Empty(t, s.texts(t, "SELECT name FROM sqlite_master WHERE name = 'id_segment'"))
}

func TestCloseClosesTheGeneratorThenThePool(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		client := s.orders(t)
		client.Event.Create().ExecX(ctx)
		require.NoError(t, client.Close())

		require.ErrorIs(t, client.Event.Create().Exec(ctx), core.ErrClosed)
		require.ErrorIs(t, client.Order.Create().Exec(ctx), core.ErrClosed)
		require.ErrorContains(t, s.db.PingContext(ctx), "closed")
		assert.Equal(t, "", dbtest.Value[string](t, d.Open(t), "SELECT holder FROM id_worker WHERE worker_id >= 0"),
			"the lease was given back")
	})
}

func TestABadConfigFailsEveryWriteOfATaggedEntity(t *testing.T) {
	t.Parallel()
	db := dbtest.SQLiteMemory.Create(t).Open(t)
	good := entsql.OpenDB(dialect.SQLite, db)
	for name, c := range map[string]struct {
		drv  dialect.Driver
		cfg  enthook.Config
		want error
	}{
		"nil driver":       {want: core.ErrInvalidConfig},
		"typed nil driver": {drv: (*entsql.Driver)(nil), want: core.ErrInvalidConfig},
		"nil pool":         {drv: entsql.OpenDB(dialect.SQLite, (*sql.DB)(nil)), want: core.ErrInvalidConfig},
		"dialect":          {drv: entsql.OpenDB(dialect.Gremlin, db), want: core.ErrUnsupported},
		"table name": {
			drv: good, cfg: enthook.Config{DAO: leafdao.Config{SegmentTable: "a;b"}}, want: core.ErrInvalidConfig,
		},
		"store and pool": {
			drv: good, cfg: enthook.Config{Store: core.NewMemoryStore(), DB: db}, want: core.ErrInvalidConfig,
		},
	} {
		client := ent.NewClient(ent.Driver(c.drv), ent.IDConfig(c.cfg))
		_, peekErr := client.Invoice.PeekNumber(t.Context(), &ent.Invoice{})
		for _, err := range []error{
			client.PrepareIDs(t.Context()), client.Order.Create().Exec(t.Context()), peekErr,
			client.Order.CreateBulk(client.Order.Create()).Exec(t.Context()), client.Order.Update().Exec(t.Context()),
		} {
			assert.ErrorIs(t, err, c.want, name)
		}
		assert.Nil(t, client.IDGenerator(), name)
	}
}

func TestStoreFailuresMatchAndInsertNothing(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		client := s.orders(t)
		_, err := newSite(t, d, enthook.Config{}).open(t).IDGenerator().Segment("order").Next(ctx)
		require.NoError(t, err)
		create := func(ctx context.Context, cfg enthook.Config) error {
			return newSite(t, d, cfg).open(t).Order.Create().Exec(ctx)
		}

		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		require.ErrorIs(t, client.Order.Create().Exec(cancelled), context.Canceled)

		gone := d.Open(t)
		require.NoError(t, gone.Close())
		require.ErrorIs(t, create(ctx, enthook.Config{DB: gone}), core.ErrUnavailable)

		dbtest.Exec(t, s.db, "UPDATE id_segment SET step = 0")
		require.ErrorIs(t, create(ctx, enthook.Config{}), core.ErrInvalidRow)

		dbtest.Exec(t, s.db, "UPDATE id_segment SET step = 10, max_id = 9223372036854775807")
		require.ErrorIs(t, create(ctx, enthook.Config{}), core.ErrExhausted)
		assert.Zero(t, s.count(t, "orders"))
	})
}
