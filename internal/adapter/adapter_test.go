package adapter

import (
	"bytes"
	"database/sql"
	"log/slog"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestTagsThatGoCannotRead(t *testing.T) {
	for _, tag := range []reflect.StructTag{
		`idgen: "snowflake"`, `idgen:snowflake`, `json:"id",idgen:"snowflake"`, `IDGen:"snowflake"`, `gorm:"primaryKey;idgen:snowflake"`, `idgen="segment"`,
	} {
		_, err := LookupTag("Order.ID", tag)
		assert.ErrorIs(t, err, core.ErrInvalidTag, tag)
	}
	for _, tag := range []reflect.StructTag{``, `json:"idgen"`, `myidgen:"x"`, `gorm:"column:idgen"`} {
		got, err := LookupTag("Order.ID", tag)
		require.NoError(t, err, tag)
		assert.Zero(t, got)
	}
}

func TestFieldLimits(t *testing.T) {
	type loop *loop
	segment := core.Tag{Strategy: core.StrategySegment}
	for typ, limit := range map[reflect.Type]int64{
		reflect.TypeFor[int8](): math.MaxInt8, reflect.TypeFor[uint32](): math.MaxUint32, reflect.TypeFor[uint64](): math.MaxInt64,
		reflect.TypeFor[*sql.NullInt16](): math.MaxInt16, reflect.TypeFor[string](): math.MaxInt64,
	} {
		f, err := NewField("A.B", typ, segment, core.DefaultLayout())
		require.NoError(t, err)
		assert.Equal(t, limit, f.limit, typ)
	}
	for _, typ := range []reflect.Type{
		reflect.TypeFor[time.Time](), reflect.TypeFor[[]byte](), reflect.TypeFor[sql.NullFloat64](), reflect.TypeFor[uintptr](), reflect.TypeFor[loop](),
	} {
		_, err := NewField("A.B", typ, segment, core.DefaultLayout())
		assert.ErrorIs(t, err, core.ErrInvalidTag)
		assert.ErrorContains(t, err, typ.String())
	}
}

func TestWarningBeforeAFieldRunsOut(t *testing.T) {
	var log bytes.Buffer
	source, err := Open(Config{Store: core.NewMemoryStore(), Core: core.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}}, "", nil)
	require.NoError(t, err)
	defer func() { assert.NoError(t, source.Close()) }()
	f, err := NewField("Order.ID", reflect.TypeFor[int8](), core.Tag{Strategy: core.StrategySegment}, core.DefaultLayout())
	require.NoError(t, err)
	q := source.Sequence(f, "orders")

	require.NoError(t, q.Fill(t.Context(), make([]int64, 96)))
	assert.Empty(t, log.String())
	for range 31 {
		_, err = q.Next(t.Context())
		require.NoError(t, err)
	}
	assert.Equal(t, 1, strings.Count(log.String(), "field=Order.ID type=int8"))
	_, err = q.Next(t.Context())
	assert.ErrorIs(t, err, core.ErrExhausted)
}
