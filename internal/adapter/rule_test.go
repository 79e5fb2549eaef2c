package adapter

import (
	"database/sql"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/tagged"
)

func TestTagsThatGoCannotRead(t *testing.T) {
	read := func(tag reflect.StructTag) ([]tagged.Rule, error) {
		return tagged.ReadRules("Order", reflect.StructOf([]reflect.StructField{{Name: "ID", Type: reflect.TypeFor[int64](), Tag: tag}}), nil)
	}
	for _, tag := range []reflect.StructTag{
		`idgen: "snowflake"`, `idgen:snowflake`, `json:"id",idgen:"snowflake"`, `IDGen:"snowflake"`, `gorm:"primaryKey;idgen:snowflake"`, `idgen="segment"`,
	} {
		_, err := read(tag)
		assert.ErrorIs(t, err, core.ErrInvalidTag, tag)
		assert.ErrorContains(t, err, "Order.ID", tag)
	}
	for _, tag := range []reflect.StructTag{``, `json:"idgen"`, `myidgen:"x"`, `gorm:"column:idgen"`} {
		rules, err := read(tag)
		require.NoError(t, err, tag)
		assert.Empty(t, rules)
	}
}

func TestFieldLimits(t *testing.T) {
	type loop *loop
	codecOf := func(typ reflect.Type) (codec, error) {
		return newCodec(&tagged.Column{Name: "A.B", Type: typ, Tag: core.Tag{Strategy: core.StrategySegment}}, core.DefaultLayout())
	}
	for typ, limit := range map[reflect.Type]int64{
		reflect.TypeFor[int8](): math.MaxInt8, reflect.TypeFor[uint32](): math.MaxUint32, reflect.TypeFor[uint64](): math.MaxInt64,
		reflect.TypeFor[*sql.NullInt16](): math.MaxInt16, reflect.TypeFor[string](): math.MaxInt64,
	} {
		c, err := codecOf(typ)
		require.NoError(t, err)
		assert.Equal(t, limit, c.limit, typ)
	}
	for _, typ := range []reflect.Type{
		reflect.TypeFor[time.Time](), reflect.TypeFor[[]byte](), reflect.TypeFor[sql.NullFloat64](), reflect.TypeFor[uintptr](), reflect.TypeFor[loop](),
	} {
		_, err := codecOf(typ)
		assert.ErrorIs(t, err, core.ErrInvalidTag)
		assert.ErrorContains(t, err, typ.String())
	}
}

func TestRulesThatDoNotSuitTheirModel(t *testing.T) {
	type order struct {
		ID       int64
		TenantID int64
		Price    float64
		Name     string
		Made     *time.Time
		Small    int32
		Number   string
		Invoice  int64 `idgen:"gapless,biz=invoice"`
	}
	const id, small, number = 0, 5, 6
	for _, c := range []struct {
		column     int
		tag, cause string
	}{
		{number, "segment,per=tenant_id+Name,reset=day,at=made", ""},
		{id, "snowflake,shard=TenantID%16", ""},
		{number, "segment,per=Shop", "no such field"},
		{number, "segment,per=Price", "Price is a float64"},
		{number, "segment,per=Made", "Made is a *time.Time"},
		{number, "segment,per=Number", "not filled before"},
		{number, "segment,per=Invoice", "not filled before"},
		{number, "segment,reset=day,at=Name", "at needs a time"},
		{number, "gapless,biz=invoice", "shares a counter"},
		{id, "snowflake,shard=Name%4", "shard needs an integer"},
		{id, "segment,per=TenantID", "only key"},
		{id, "segment,reset=year", "only key"},
		{id, "segment,base=32", "need a string"},
		{small, "segment,scramble=10", "10 digits"},
		{small, "snowflake", "63 bits"},
		{small, "segment,start=3000000000", "3000000000"},
	} {
		columns := columnsOf(t, reflect.TypeFor[order]())
		var err error
		columns[c.column].Tag, err = core.ParseTag(c.tag)
		require.NoError(t, err, c.tag)
		if err = CheckRules(columns, core.DefaultLayout()); c.cause == "" {
			assert.NoError(t, err, c.tag)
			continue
		}
		assert.ErrorIs(t, err, core.ErrInvalidTag, c.tag)
		assert.ErrorContains(t, err, c.cause, c.tag)
		assert.ErrorContains(t, err, columns[c.column].Name, c.tag)
	}
}
