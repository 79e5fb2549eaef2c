package entcgen_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"entgo.io/ent"
	"entgo.io/ent/dialect"
	"entgo.io/ent/entc"
	"entgo.io/ent/entc/gen"
	"entgo.io/ent/entc/load"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/enthook/entcgen"
)

// Order is a schema that each test shapes.
type Order struct {
	ent.Schema
	mixins      []ent.Mixin
	fields      []ent.Field
	indexes     []ent.Index
	annotations []schema.Annotation
}

func (o Order) Mixin() []ent.Mixin               { return o.mixins }
func (o Order) Fields() []ent.Field              { return o.fields }
func (o Order) Indexes() []ent.Index             { return o.indexes }
func (o Order) Annotations() []schema.Annotation { return o.annotations }

func withFields(fields ...ent.Field) Order { return Order{fields: fields} }

// generate writes the client of one schema, and returns its directory.
func generate(t *testing.T, order Order, hooks ...gen.Hook) (string, error) {
	t.Helper()
	text, err := load.MarshalSchema(order)
	require.NoError(t, err)
	loaded, err := load.UnmarshalSchema(text)
	require.NoError(t, err)
	storage, err := gen.NewStorage("sql")
	require.NoError(t, err)
	config := &gen.Config{
		Package: "example.com/app/ent", Schema: "example.com/app/ent/schema", Target: t.TempDir(), Storage: storage,
	}
	require.NoError(t, entc.Extensions(entcgen.Extension{})(config))
	config.Hooks = append(config.Hooks, hooks...)
	graph, err := gen.NewGraph(config, loaded)
	require.NoError(t, err)
	return config.Target, graph.Gen()
}

func TestABadSchemaFailsGenerationAndNamesItsCure(t *testing.T) {
	const dated = `idgen:"gapless,reset=year,at=issued_at,format={yyyy}-{n}"`
	tenant, snowflake := field.Int("tenant"), []ent.Mixin{enthook.Snowflake()}
	asString := []ent.Mixin{enthook.Snowflake(enthook.GoType(core.ID(0)), enthook.JSONString())}
	first, second := enthook.SegmentField("first", "a"), enthook.GaplessField("second", "b")
	issuedAt := field.Time("issued_at")
	for want, order := range map[string]Order{
		`Order.ID: .*int32.*use int64`:        withFields(field.Int32("id").StructTag(`idgen:"snowflake"`)),
		`Order.Code: .*"segment"`:             withFields(field.Int("code").StructTag(`idgen:"sequence"`)),
		`Order.Code: .*Go cannot read it`:     withFields(field.Int("code").StructTag(`idgen: "segment"`)),
		`Order.Code: .*per names shop`:        withFields(enthook.SegmentField("code", "", enthook.Per("shop"))),
		`Order.Code: .*enthook.Unique\(\)`:    withFields(enthook.SegmentField("code", "")),
		`Order.Code: .*zone=`:                 withFields(issuedAt, field.String("code").Unique().StructTag(dated)),
		`Order.ID: .*declares the id too`:     {mixins: snowflake, fields: []ent.Field{field.Int64("id").Default(1)}},
		`Order.ID: .*or a later mixin`:        {mixins: append(snowflake, enthook.Segment("order"))},
		`Order.ID: .*take that out`:           {mixins: asString},
		`Order.ID: .*declare it in the`:       {annotations: annotate("id", `idgen:"snowflake"`)},
		`(?s)Order.First: .*Order.Second: .*`: withFields(first, second),
		`Order.Code: .*index.Fields\("tenant", "code"\).Unique\(\)`: {
			fields:  []ent.Field{tenant, enthook.GaplessField("code", "", enthook.Per("tenant"))},
			indexes: []ent.Index{index.Fields("tenant", "code")},
		},
	} {
		dir, err := generate(t, order)
		require.ErrorIs(t, err, core.ErrInvalidTag, want)
		assert.Regexp(t, want, err)
		assert.NoFileExists(t, filepath.Join(dir, "client.go"), want)
	}
}

func annotate(name, tag string) []schema.Annotation {
	return []schema.Annotation{field.Annotation{StructTag: map[string]string{name: tag}}}
}

func TestWhatNeedsNoZoneOrIndex(t *testing.T) {
	order := withFields(
		field.Time("booked_on").SchemaType(map[string]string{dialect.Postgres: "date"}),
		enthook.GaplessField("daily", "daily", enthook.Reset(core.PeriodDay), enthook.At("booked_on")),
		enthook.SegmentField("old", "old", enthook.Unindexed()),
	)
	order.mixins, order.annotations = []ent.Mixin{enthook.Segment("order")}, annotate("id", `yaml:"id"`)
	dir, err := generate(t, order)
	require.NoError(t, err)
	text, err := os.ReadFile(filepath.Join(dir, "idgen.go"))
	require.NoError(t, err)
	assert.Contains(t, string(text), `"segment,biz=order"`, "an annotation does not erase the tag")
}

// anotherEnt is a version of ent whose creates take another way to the database.
type anotherEnt struct{ gen.Generator }

func (a anotherEnt) Generate(g *gen.Graph) error {
	if err := a.Generator.Generate(g); err != nil {
		return err
	}
	path := filepath.Join(g.Target, "order_create.go")
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(strings.ReplaceAll(string(text), "sqlgraph.CreateNode(", "sqlgraph.Insert(")), 0o600)
}

func TestUnknownGeneratedCodeLeavesNoClientThatCompiles(t *testing.T) {
	dir, err := generate(t, Order{mixins: []ent.Mixin{enthook.Snowflake()}},
		func(next gen.Generator) gen.Generator { return anotherEnt{next} })
	require.ErrorIs(t, err, core.ErrUnsupported)
	assert.ErrorContains(t, err, "order_create.go should have one call of sqlgraph.CreateNode, and has 0")
	assert.NoFileExists(t, filepath.Join(dir, "idgen.go"))
}
