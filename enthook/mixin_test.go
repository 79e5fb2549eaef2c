package enthook_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"entgo.io/ent"
	"entgo.io/ent/dialect/entsql"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/field"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/enthook/internal/helper"
)

func idOf(m ent.Mixin) *field.Descriptor { return m.Fields()[0].Descriptor() }

func canonical(t *testing.T, text string) string {
	tag, err := core.ParseTag(text)
	require.NoError(t, err)
	return tag.String()
}

func TestOptionsOfTheField(t *testing.T) {
	types := map[string]string{"mysql": "varchar(20)"}
	d := enthook.SegmentField("n", "no", enthook.Unique(), enthook.Optional(), enthook.Comment("why"),
		enthook.SchemaType(types),
		enthook.StructTag(` yaml:"n" `), enthook.StructTag(`xml:"a\"b"`), enthook.GoType(core.ID(0))).
		Descriptor()
	require.NoError(t, d.Err)
	assert.Equal(t, []any{true, true, "why", types, "core.ID"},
		[]any{d.Unique, d.Optional, d.Comment, d.SchemaType, d.Info.Ident})
	assert.Equal(t, `idgen:"segment,biz=no" yaml:"n" xml:"a\"b"`, d.Tag)
	assert.IsType(t, func() core.ID { return 0 }, d.Default)
}

func TestADeferredFieldCanBeNull(t *testing.T) {
	d := enthook.GaplessField("n", "no", enthook.Deferred(), enthook.Reset(core.PeriodYear), enthook.Fiscal(time.April),
		enthook.Format("{prefix}-{yy}{yy+1}-{n}")).Descriptor()
	require.NoError(t, d.Err)
	assert.Equal(t, canonical(t, "gapless,biz=no,deferred,reset=year,fiscal=4,format={prefix}-{yy}{yy+1}-{n}"),
		reflect.StructTag(d.Tag).Get("idgen"))
	assert.True(t, d.Optional && d.Nillable && d.Default == nil)
}

// gql has the shape of entgql's annotation.
type gql struct {
	Type string `json:",omitempty"`
	Skip int    `json:",omitempty"`
}

func (gql) Name() string { return "EntGQL" }

func TestGeneratedFieldsAreLeftOutOfGraphQLInputs(t *testing.T) {
	for want, own := range map[string][]schema.Annotation{
		`{"Skip":48}`:             nil,
		`{"Skip":56,"Type":"ID"}`: {gql{Type: "ID", Skip: 8}},
	} {
		annotations := enthook.SnowflakeField("n", enthook.Annotations(own...)).Descriptor().Annotations
		annotations = slices.DeleteFunc(annotations, func(a schema.Annotation) bool { return a.Name() != "EntGQL" })
		merged := annotations[0]
		for _, next := range annotations[1:] { // as ent's loader does
			merged = merged.(schema.Merger).Merge(next)
		}
		text, err := json.Marshal(merged)
		require.NoError(t, err)
		assert.JSONEq(t, want, string(text))
	}
}

func TestOptionsBecomeTheTagAndType(t *testing.T) {
	for _, c := range []struct {
		field *field.Descriptor
		tag   string
		typ   field.Type
	}{
		{idOf(enthook.Segment("")), "segment", field.TypeInt64},
		{idOf(enthook.Segment("a=b:c", enthook.Option{})), "segment,biz=a=b:c", field.TypeInt64},
		{
			idOf(enthook.Segment("o", enthook.Step(5), enthook.Start(9), enthook.Int())),
			"segment,biz=o,step=5,start=9", field.TypeInt,
		},
		{idOf(enthook.Segment("o", enthook.String(), enthook.Width(4))), "segment,biz=o,width=4", field.TypeString},
		{idOf(enthook.Snowflake(enthook.Reverse(), enthook.Uint64())), "snowflake,reverse", field.TypeUint64},
		{enthook.SnowflakeField("n", enthook.Prefix("`\"\\")).Descriptor(), "snowflake,prefix=`\"\\", field.TypeString},
		{enthook.SegmentField("n", "no").Descriptor(), "segment,biz=no", field.TypeInt64},
		{
			enthook.GaplessField("n", "no", enthook.Per("a"), enthook.Per("b", "c"),
				enthook.Reset(core.PeriodDay), enthook.At("t"),
				enthook.Zone("Europe/Paris"), enthook.Format("{yyMMdd}-{n}")).Descriptor(),
			canonical(t, "gapless,biz=no,per=a+b+c,reset=day,at=t,zone=Europe/Paris,format={yyMMdd}-{n}"), field.TypeString,
		},
		{
			idOf(enthook.Segment("o", enthook.Scramble(9), enthook.Base(62))),
			canonical(t, "segment,biz=o,scramble=9,base=62"), field.TypeString,
		},
		{
			idOf(enthook.Snowflake(enthook.Shard("user_id", 8), enthook.GoType(core.ID(0)))),
			"snowflake,shard=user_id%8", field.TypeInt64,
		},
	} {
		require.NoError(t, c.field.Err)
		assert.Equal(t, c.tag, reflect.StructTag(c.field.Tag).Get("idgen"))
		assert.NotContains(t, c.field.Tag, "`")
		assert.Equal(t, c.typ, c.field.Info.Type, c.tag)
		assert.True(t, c.field.Immutable)
	}
}

func TestBadOptionsFailCodeGeneration(t *testing.T) {
	for cause, m := range map[string]ent.Mixin{
		`unknown option "reverse"`: enthook.Segment("o", enthook.Reverse()),
		`unknown option "step"`:    enthook.Snowflake(enthook.Step(5)),
		"step=-1":                  enthook.Segment("o", enthook.Step(-1)),
		"start=-1":                 enthook.Segment("o", enthook.Start(-1)),
		"width=256":                enthook.Segment("o", enthook.Width(256)),
		`cannot hold ","`:          enthook.Segment("o,start=5"),
		"end with a space":         enthook.Segment("o", enthook.Prefix("A ")),
		"both uint64 and string":   enthook.Segment("o", enthook.Prefix("A"), enthook.Uint64()),
		"both int and uint64":      enthook.Segment("o", enthook.Int(), enthook.Uint64()),
		"the id cannot do":         enthook.Segment("o", enthook.Per("tenant")),
		"name of a field":          enthook.Segment("o", enthook.Per()),
		"Mars/Base":                enthook.Segment("o", enthook.Format("{yyyy}{n}"), enthook.Zone("Mars/Base")),
		"{HH}":                     enthook.Segment("o", enthook.Format("{HH}{n}")),
		"from 1 to 12, not 0":      enthook.Segment("o", enthook.Fiscal(0)),
		"reset=year":               enthook.Segment("o", enthook.Fiscal(time.April)),
		"Optional or Deferred":     enthook.Segment("o", enthook.Deferred()),
		"nor start or end":         enthook.Segment("o", enthook.Format("{n},width=3")),
		"shard":                    enthook.Snowflake(enthook.Shard("user_id", 3)),
		"cannot be Optional":       enthook.Snowflake(enthook.Optional()),
		"for an integer id":        enthook.Snowflake(enthook.String(), enthook.AutoIncrement()),
		"not float64":              enthook.Snowflake(enthook.GoType(1.5)),
		"not <nil>":                enthook.Snowflake(enthook.GoType(nil)),
		"only spaces between":      enthook.Snowflake(enthook.StructTag(`a:"b",c:"d"`)),
		"cannot replace the idgen": enthook.Snowflake(enthook.StructTag(`idgen:"-"`)),
		"in place of JSONString":   enthook.Snowflake(enthook.StructTag(`json:"x"`), enthook.JSONString()),
	} {
		err := idOf(m).Err
		assert.ErrorIs(t, err, core.ErrInvalidTag, cause)
		assert.ErrorContains(t, err, cause)
	}
}

func TestJSONStringLeavesAStringAlone(t *testing.T) {
	assert.Equal(t, "id,omitempty,string",
		reflect.StructTag(idOf(enthook.Snowflake(enthook.JSONString())).Tag).Get("json"))
	assert.Empty(t, reflect.StructTag(idOf(enthook.Snowflake(enthook.JSONString(), enthook.String())).Tag).Get("json"))
}

func TestTheKeyIsAutoIncrementOnlyOnRequest(t *testing.T) {
	incremental := func(m ent.Mixin) bool {
		var merged schema.Annotation = entsql.Annotation{}
		for _, next := range idOf(m).Annotations {
			merged = merged.(schema.Merger).Merge(next)
		}
		return *merged.(entsql.Annotation).Incremental
	}
	keep := true
	assert.False(t, incremental(enthook.Snowflake()))
	assert.Equal(t, []schema.Annotation{helper.Guarded{}},
		idOf(enthook.Snowflake(enthook.AutoIncrement())).Annotations, "so ent's default holds")
	assert.True(t, incremental(enthook.Snowflake(enthook.Annotations(entsql.Annotation{Incremental: &keep}))))
}

// With any of these in a schema, the application would have to import the generated runtime package.
func TestMixinsHaveOnlyFields(t *testing.T) {
	m := enthook.Segment("order")
	assert.Empty(t, m.Hooks())
	assert.Empty(t, m.Interceptors())
	assert.Nil(t, m.Policy())
}
