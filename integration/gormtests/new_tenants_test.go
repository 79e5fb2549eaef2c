package gormtests

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABatchOfNewCountersFindsTheFewThatHaveRows(t *testing.T) {
	type Stock struct {
		ID       int64  `idgen:"snowflake"`
		TenantID int64  `gorm:"uniqueIndex:stock_serial;uniqueIndex:stock_label"`
		Serial   int64  `idgen:"segment,biz=serial,per=TenantID" gorm:"uniqueIndex:stock_serial"`
		Label    string `idgen:"gapless,biz=label,per=TenantID,prefix=L" gorm:"size:16;uniqueIndex:stock_label"`
	}
	once(t, []any{&Stock{}}, func(t *testing.T, a *app) {
		rows, old := make([]Stock, 60), map[int64]int64{10: 5, 11: 6, 37: 7, 69: 8}
		for i := range rows {
			rows[i].TenantID = int64(10 + i)
		}
		for tenant, last := range old {
			ok(t, a.Exec("INSERT INTO stocks VALUES (?, ?, ?, ?)", tenant, tenant, last, fmt.Sprint("L", last)))
		}
		ok(t, a.Create(rows))
		for _, row := range rows {
			next := old[row.TenantID] + 1
			require.Equal(t, []any{next, fmt.Sprint("L", next)}, []any{row.Serial, row.Label}, "tenant %d", row.TenantID)
		}
		audit, err := a.ids.Audit(a.DB, &Stock{}, "Label")
		require.NoError(t, err)
		assert.True(t, audit.OK(), "%v", audit)
	})
}
