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
	"github.com/idgen/idgen/leafdao"
)

func TestForgottenHook(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		s.orders(t)
		client := ent.NewClient(ent.Driver(s.drv))
		for _, err := range []error{
			client.Order.Create().Exec(t.Context()),
			client.Order.CreateBulk(client.Order.Create(), client.Order.Create()).Exec(t.Context()),
		} {
			require.ErrorIs(t, err, core.ErrNotInstalled)
			assert.ErrorContains(t, err, "client.Use(drv.Hook())")
		}
		assert.Zero(t, s.count(t, "orders"))
	})
}

func TestUnwrappedClient(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		s := newSite(t, d, enthook.Config{})
		s.orders(t)
		require.NoError(t, hooked(s.drv, opaque{s.drv}).Event.Create().Exec(t.Context()),
			"one good wrapper vouches for no other")
		unwrapped := bare(d, s.db)
		for name, outer := range map[string]dialect.Driver{
			"bare":            unwrapped,
			"debug":           dialect.Debug(unwrapped, func(...any) {}),
			"opaque":          opaque{unwrapped},
			"another wrapper": wrap(t, bare(d, d.Open(t)), enthook.Config{}),
		} {
			client := hooked(s.drv, outer)
			for _, err := range []error{client.Order.Create().SetID(9).Exec(t.Context()), inTx(t.Context(), client)} {
				require.ErrorIs(t, err, core.ErrNotInstalled, name)
				assert.ErrorContains(t, err, "enthook.Wrap")
			}
		}
		assert.Zero(t, s.count(t, "orders")+s.count(t, "items"))
	})
}

func TestUntaggedEntitiesSendTheSameSQL(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		work := func(d dbtest.Database, wrapped bool) (statements []string, ids []int) {
			ctx, s := t.Context(), newSite(t, d, enthook.Config{})
			s.shapes(t, true)
			var log statementLog
			logged := dialect.Debug(bare(d, s.db), log.add)
			client := shapes.NewClient(shapes.Driver(logged))
			if wrapped {
				drv := wrap(t, logged, enthook.Config{})
				client = shapes.NewClient(shapes.Driver(drv))
				client.Use(drv.Hook())
			}
			tx, err := client.Tx(ctx)
			require.NoError(t, err)
			for _, tag := range tx.Tag.CreateBulk(tx.Tag.Create().SetName("a"), tx.Tag.Create().SetName("b")).SaveX(ctx) {
				ids = append(ids, tag.ID)
			}
			require.NoError(t, tx.Commit())
			ids = append(ids, client.Tag.Create().SetName("c").SaveX(ctx).ID)
			ids = append(ids, client.Tag.Create().SetName("b").OnConflictColumns("name").UpdateNewValues().IDX(ctx))
			client.Tag.UpdateOneID(ids[0]).SetName("z").ExecX(ctx)
			client.Tag.Delete().ExecX(ctx)
			return log.lines, ids
		}
		want, wantIDs := work(d, false)
		got, gotIDs := work(d.Create(t), true)
		require.NotEmpty(t, want)
		assert.Equal(t, want, got)
		assert.Equal(t, wantIDs, gotIDs)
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
		_, err := enthook.Wrap(opaque{bare(d, db)}, enthook.Config{})
		require.ErrorIs(t, err, core.ErrInvalidConfig)
		assert.ErrorContains(t, err, "Config.DB")

		s := site{Database: d, db: db, drv: wrap(t, opaque{bare(d, db)}, enthook.Config{DB: db})}
		client := s.orders(t)
		require.NoError(t, inTx(ctx, client))
		s.assertFamilies(t, 1)

		_, err = client.BeginTx(ctx, nil)
		require.ErrorIs(t, err, core.ErrUnsupported)
		_, err = s.drv.ExecContext(ctx, "SELECT 1")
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
		assert.Same(t, gen, s.drv.Generator())
		first := client.Order.Create().SaveX(ctx)
		require.NoError(t, client.Close())
		require.ErrorIs(t, client.Order.Create().Exec(ctx), core.ErrClosed)
		next, err := gen.Segment("order").Next(ctx)
		require.NoError(t, err, "it stays open")
		assert.Equal(t, first.ID+1, next)

		s = newSite(t, d, enthook.Config{Store: store})
		assert.Greater(t, hooked(s.drv, s.drv).Order.Create().SaveX(ctx).ID, next)
		assert.Equal(t, []string{"order"}, s.texts(t, "SELECT biz_tag FROM leaf_alloc"))
	})
}

func TestMemoryStoreSendsNoSQL(t *testing.T) {
	t.Parallel()
	d := dbtest.SQLiteMemory.Create(t)
	s := newSite(t, d, enthook.Config{})
	s.orders(t)
	var log statementLog
	drv := wrap(t, dialect.Debug(bare(d, s.db), log.add), enthook.Config{Store: core.NewMemoryStore()})
	assert.EqualValues(t, 1, hooked(drv, drv).Order.Create().SaveX(t.Context()).ID)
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

func TestBadInputToWrap(t *testing.T) {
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
		_, err := enthook.Wrap(c.drv, c.cfg)
		assert.ErrorIs(t, err, c.want, name)
	}
}

func TestStoreFailuresMatchAndInsertNothing(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, oneOfEach(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		client := s.orders(t)
		_, err := newSite(t, d, enthook.Config{}).drv.Generator().Segment("order").Next(ctx)
		require.NoError(t, err)
		create := func(ctx context.Context, cfg enthook.Config) error {
			drv := newSite(t, d, cfg).drv
			return hooked(drv, drv).Order.Create().Exec(ctx)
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
