package adapter

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/internal/dbtest"
)

func TestANewCounterStartsAboveEveryTableThatSharesIt(t *testing.T) {
	type sale struct {
		ID     int64
		Number int64  `idgen:"gapless,biz=document"`
		Code   string `idgen:"segment,biz=code,prefix=S"`
	}
	type refund struct {
		ID     int64
		Serial int64  `idgen:"gapless,biz=document"`
		Code   string `idgen:"segment,biz=code,prefix=R"`
	}
	each(t, allEngines(), func(t *testing.T, d dbtest.Database) {
		a := newApp[sale](
			t,
			d,
			Config{},
			"CREATE TABLE things (id BIGINT PRIMARY KEY, number BIGINT UNIQUE, code VARCHAR(9) UNIQUE)",
			"INSERT INTO things VALUES (1, 1, 'S1')",
			"CREATE TABLE refunds (id BIGINT PRIMARY KEY, serial BIGINT UNIQUE, code VARCHAR(9) UNIQUE)",
			"INSERT INTO refunds VALUES (1, 2, 'R7')",
		)
		refunds, err := a.NewModel("refunds", columnsOf(t, reflect.TypeFor[refund]()), keyOnly)
		require.NoError(t, err)
		require.NoError(t, check(t, refunds, &Statement{Table: "refunds", Conn: a.db}))

		row := &sale{ID: 2}
		require.NoError(t, a.tryInTx(t.Context(), t, row))
		assert.Equal(t, &sale{2, 3, "S8"}, row)
	})
}
