package adapter

import (
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/internal/model/tagged"
)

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
		if _, err = tagged.NewFields(columns, core.DefaultLayout()); c.cause == "" {
			assert.NoError(t, err, c.tag)
			continue
		}
		assert.ErrorIs(t, err, core.ErrInvalidTag, c.tag)
		assert.ErrorContains(t, err, c.cause, c.tag)
		assert.ErrorContains(t, err, columns[c.column].Name, c.tag)
	}
}
