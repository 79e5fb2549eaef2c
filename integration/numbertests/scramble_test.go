package numbertests

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/integration/dbtest"
)

const publicTag = "segment,biz=public,scramble=10,step=5"

func countOf(t *testing.T, s *core.Series, n int64) int64 {
	t.Helper()
	count, err := s.Count(t.Context(), core.Row{}, n)
	require.NoError(t, err)
	return count
}

func TestTwentyProcessesAgreeOnAKey(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		const processes = 20
		fleet, numbers := make([]*core.Series, processes), make([]int64, processes)
		for i := range fleet {
			p := start(t, d, core.Config{})
			p.db.SetMaxOpenConns(1)
			fleet[i] = p.series(t, publicTag)
		}
		together(t, processes, func(i int) (err error) {
			numbers[i], err = fleet[i].Next(context.Background(), core.Row{})
			return err
		})
		var counts []int64
		for i, n := range numbers {
			counts = append(counts, countOf(t, fleet[i], n))
			assert.Equal(t, counts[i], countOf(t, fleet[0], n))
		}
		slices.Sort(counts)
		assert.Len(t, slices.Compact(counts), processes)
	})
}

func TestAKeyMadeInATransactionThatIsRolledBack(t *testing.T) {
	dbtest.Each(t, dbtest.Shared(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		p.db.SetMaxOpenConns(1)
		s, peer := p.series(t, publicTag), start(t, d, core.Config{}).series(t, publicTag)
		ctx, tx := p.begin(t)
		next(ctx, t, s, core.Row{})
		next(ctx, t, s, core.Row{})
		require.NoError(t, tx.Rollback())

		next(t.Context(), t, peer, core.Row{})
		ctx, tx = p.begin(t)
		n := next(ctx, t, s, core.Row{})
		require.NoError(t, tx.Commit())
		assert.Equal(t, countOf(t, s, n), countOf(t, peer, n))
		assert.Less(t, countOf(t, peer, n), int64(100))
	})
}

func TestAnotherLengthIsRefused(t *testing.T) {
	dbtest.Each(t, dbtest.All(), func(t *testing.T, d dbtest.Database) {
		p := start(t, d, core.Config{})
		longer := startOn(t, d.Dialect, p.db, core.Config{}).series(t, "segment,biz=public,scramble=11")
		_, err := longer.Count(t.Context(), core.Row{}, 12345678901)
		require.ErrorIs(t, err, core.ErrInvalidID, "and it makes no key")

		require.NoError(t, p.series(t, publicTag).Warm(t.Context()))
		_, err = longer.Next(t.Context(), core.Row{})
		assert.ErrorIs(t, err, core.ErrInvalidTag)
		assert.ErrorContains(t, err, "scramble=10")
		assert.Regexp(t, "^[0-9a-f]{32}$",
			dbtest.Value[string](t, p.db, "SELECT secret FROM id_key WHERE biz = 'public' AND digits = 10"))
	})
}
