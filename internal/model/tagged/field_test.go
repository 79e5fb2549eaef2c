package tagged

import (
	"database/sql"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestTagsThatGoCannotRead(t *testing.T) {
	read := func(tag reflect.StructTag) ([]Rule, error) {
		return ReadRules(
			"Order",
			reflect.StructOf([]reflect.StructField{{Name: "ID", Type: reflect.TypeFor[int64](), Tag: tag}}),
			nil,
		)
	}
	for _, tag := range []reflect.StructTag{
		`idgen: "snowflake"`, `idgen:snowflake`, `json:"id",idgen:"snowflake"`, `IDGen:"snowflake"`,
		`gorm:"primaryKey;idgen:snowflake"`, `idgen="segment"`,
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
	fieldsOf := func(typ reflect.Type) ([]*Field, error) {
		return NewFields(
			[]Column{{Name: "A.B", Type: typ, Tag: core.Tag{Strategy: core.StrategySegment}}},
			core.DefaultLayout(),
		)
	}
	for typ, limit := range map[reflect.Type]int64{
		reflect.TypeFor[int8](): math.MaxInt8, reflect.TypeFor[uint32](): math.MaxUint32,
		reflect.TypeFor[uint64]():         math.MaxInt64,
		reflect.TypeFor[*sql.NullInt16](): math.MaxInt16, reflect.TypeFor[string](): math.MaxInt64,
	} {
		fields, err := fieldsOf(typ)
		require.NoError(t, err)
		assert.Equal(t, limit, fields[0].Limit(), typ)
	}
	for _, typ := range []reflect.Type{
		reflect.TypeFor[time.Time](), reflect.TypeFor[[]byte](), reflect.TypeFor[sql.NullFloat64](),
		reflect.TypeFor[uintptr](), reflect.TypeFor[loop](),
	} {
		_, err := fieldsOf(typ)
		assert.ErrorIs(t, err, core.ErrInvalidTag)
		assert.ErrorContains(t, err, typ.String())
	}
}
