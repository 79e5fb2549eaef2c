package storetests

import (
	"testing"

	"github.com/idgen/idgen/core/storetest"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, format := range map[string]leafdao.Format{"id_segment": leafdao.IDSegment, "leaf_alloc": leafdao.LeafAlloc} {
		t.Run(name, func(t *testing.T) {
			dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
				storetest.Run(t, newStore(t, d, d.Open(t), leafdao.Config{Format: format}))
			})
		})
	}
}
