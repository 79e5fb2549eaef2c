package enttests

import (
	"fmt"
	"testing"

	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	sqlschema "entgo.io/ent/dialect/sql/schema"
	entschema "entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/integration/dbtest"
	orders "github.com/idgen/idgen/integration/entdb/ent"
	"github.com/idgen/idgen/integration/entdb/ent/enttest"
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

func TestCodeGenerationRefusesAnErasedTag(t *testing.T) {
	t.Parallel()
	tagged := func(name, tag string) Order {
		order := orderWith()
		order.annotations = []entschema.Annotation{field.Annotation{StructTag: map[string]string{name: tag}}}
		return order
	}
	_, err := graphOf(tagged("id", `yaml:"id"`))
	require.ErrorIs(t, err, core.ErrInvalidTag)
	assert.ErrorContains(t, err, "enthook.StructTag(`yaml:\"id\"`)")
	_, err = graphOf(Order{mixins: []ent.Mixin{enthook.Segment("order"), enthook.Snowflake()}})
	require.ErrorContains(t, err, "two mixins")

	_, err = graphOf(tagged("id", `yaml:"id" idgen:"snowflake"`))
	require.NoError(t, err)
	graph, err := graphOf(tagged("note", `yaml:"note"`))
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(graph.Nodes[0].Annotations["Fields"]), `note:yaml:"note"`)
}

func TestGlobalIDsOnSQLiteWithNoAutoIncrement(t *testing.T) {
	t.Parallel()
	s := newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	tables := tablesOf(t, orderWith(), IDWorker{}, IDKey{})
	require.NoError(t, migrateCopy(t, s.drv, tables, sqlschema.WithGlobalUniqueID(true)))
	assert.EqualValues(t, 1, hooked(s.drv, s.drv).Order.Create().SaveX(t.Context()).ID)

	// The newer feature, sql/globalid, annotates each table with its start.
	s = newSite(t, dbtest.SQLite.Create(t), enthook.Config{})
	start := 1 << 32
	tables = tablesOf(t, orderWith())
	tables[0].Annotation = &entsql.Annotation{IncrementStart: &start}
	require.ErrorContains(t, migrateCopy(t, bare(s.Database, s.db), tables), "sqlite_sequence")
	require.NoError(t, migrateCopy(t, s.drv, tables))
	assert.EqualValues(t, 1, hooked(s.drv, s.drv).Order.Create().SaveX(t.Context()).ID)
}

func TestEnttest(t *testing.T) {
	d := dbtest.SQLiteMemory.Create(t)
	drv := wrap(t, bare(d, d.Open(t)), enthook.Config{})
	client := enttest.NewClient(t, enttest.WithOptions(orders.Driver(drv)))
	client.Use(drv.Hook())
	assert.EqualValues(t, 1, client.Order.Create().SaveX(t.Context()).ID)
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

		old := c.Parcel.Query().Where(parcel.ShortIsNil()).Order(parcel.BySlug()).AllX(ctx)
		require.NoError(t, s.drv.Assign(ctx, c, old, parcel.FieldShort))
		assert.Equal(t, []string{"16N", "16P", "16M"}, s.texts(t, "SELECT short FROM parcels ORDER BY slug"))
	})
}
