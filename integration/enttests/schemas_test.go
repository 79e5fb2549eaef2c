package enttests

import (
	"testing"

	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	sqlschema "entgo.io/ent/dialect/sql/schema"
	entschema "entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	orders "github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/ent/enttest"
	ordersmigrate "github.com/idgen/idgen/integration/entdb/ent/migrate"
	"github.com/idgen/idgen/integration/entdb/shapes/migrate"
	"github.com/idgen/idgen/integration/entdb/shapes/parcel"
)

// Order is a schema that each test shapes. With no mixin it is the generated Order before idgen.
type Order struct {
	ent.Schema
	mixins      []ent.Mixin
	annotations []entschema.Annotation
}

func (o Order) Mixin() []ent.Mixin                  { return o.mixins }
func (Order) Fields() []ent.Field                   { return []ent.Field{field.String("note").Default("")} }
func (o Order) Annotations() []entschema.Annotation { return o.annotations }

func orderWith(opts ...enthook.Option) Order {
	return Order{mixins: []ent.Mixin{enthook.Segment("order", opts...)}}
}

func TestGlobalIDsOnSQLiteWithNoAutoIncrement(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	client, tables := s.open(t), tablesOf(t, orderWith(), IDWorker{}, IDKey{})
	require.NoError(t, ordersmigrate.Create(ctx, client.Schema, tables, sqlschema.WithGlobalUniqueID(true)))
	assert.EqualValues(t, 1, client.Order.Create().SaveX(ctx).ID)

	// The newer feature, sql/globalid, annotates each table with its start.
	s = newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	start := 1 << 32
	client, tables = s.open(t), tablesOf(t, orderWith())
	tables[0].Annotation = &entsql.Annotation{IncrementStart: &start}
	require.ErrorContains(t, migrateCopy(t, s.drv, tables), "sqlite_sequence", "with ent's own driver")
	require.NoError(t, ordersmigrate.Create(ctx, client.Schema, tables))
	assert.EqualValues(t, 1, client.Order.Create().SaveX(ctx).ID)
}

func TestOpenAndEnttestNeedNoSetUp(t *testing.T) {
	t.Parallel()
	ctx, d := t.Context(), dbtest.MySQL.Create(t)
	for _, open := range []func() *orders.Client{
		func() *orders.Client { return enttest.Open(t, "mysql", d.DSN) },
		func() *orders.Client {
			client, err := orders.Open("mysql", d.DSN)
			require.NoError(t, err)
			return client
		},
	} {
		client := open()
		assert.NotZero(t, client.Invoice.Create().SetTenant(1).SaveX(ctx).ID)
		require.NoError(t, client.Close())
	}
	newSite(t, d, enthook.Config{}).assertConsecutive(t, 1, 2)
}

// Parcel.Short is Optional. The column is added to a table with rows, which are then numbered as the manual says.
func TestAddingANumberToATableWithRows(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, fourDatabases(), func(t *testing.T, d dbtest.Database) {
		ctx, s := t.Context(), newSite(t, d, enthook.Config{})
		c := s.shapes(t, false)
		c.Parcel.CreateBulk(c.Parcel.Create().SetSlug("a"), c.Parcel.Create().SetSlug("b")).ExecX(ctx)
		s.exec(t, "ALTER TABLE parcels DROP COLUMN short")
		require.NoError(t, migrateCopy(t, s.drv, migrate.Tables, sqlschema.WithForeignKeys(false)))
		assert.Equal(t, "16M", c.Parcel.Create().SetSlug("c").SaveX(ctx).Short)

		assert.Equal(t, 2, c.Parcel.Update().Where(parcel.ShortIsNil()).AssignShort(parcel.BySlug()).SaveX(ctx))
		assert.Equal(t, []string{"16N", "16P", "16M"}, s.texts(t, "SELECT short FROM parcels ORDER BY slug"))
	})
}
