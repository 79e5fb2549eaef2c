package gormtests

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/integration/dbtest"
	"github.com/idgen/idgen/leafdao"
)

type tracedStore struct {
	core.Store
	reservations atomic.Int64
}

func (s *tracedStore) ReserveSegment(ctx context.Context, req core.SegmentRequest) (core.SegmentResult, error) {
	s.reservations.Add(1)
	return s.Store.ReserveSegment(ctx, req)
}

type tracedBill struct {
	ID     int64 `idgen:"segment"`
	Number int64 `gorm:"unique" idgen:"gapless"`
}

func TestAStoreThatIsEmbeddedAdoptsAuditsAndCounts(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		inner, err := leafdao.New(d.Open(t), leafdao.Config{Dialect: d.Dialect})
		require.NoError(t, err)
		store := &tracedStore{Store: inner}
		a := newApp(t, d, &options{plugin: gormplugin.Config{Store: store}}, &tracedBill{})
		ok(t, a.Exec("INSERT INTO traced_bills (id, number) VALUES (70, 1), (80, 2)"))

		var bill tracedBill
		ok(t, a.Create(&bill))
		assert.Equal(t, tracedBill{ID: 81, Number: 3}, bill)
		assert.Positive(t, store.reservations.Load())

		ok(t, a.Delete(&bill))
		audit, err := a.ids.Audit(a.DB, &tracedBill{}, "Number")
		require.NoError(t, err)
		assert.Equal(t, []core.Finding{{Kind: core.FindingAhead, Counter: "traced_bills", First: 3, Last: 3}}, audit.Findings)

		ok(t, a.Exec("DROP TABLE id_segment"))
		_, err = store.ReserveSegment(t.Context(), core.SegmentRequest{Biz: "other"})
		require.NoError(t, err)
		assert.EqualValues(t, 1, a.ids.Generator().Stats().Store.TablesRecreated)
	})
}
