package core_test

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/store"
)

func TestShardedSnowflakesAreInTheirShardAndRiseWithTheOthers(t *testing.T) {
	for _, scope := range []core.Scope{store.ScopeBackground, store.ScopeCaller, store.ScopeTransaction} {
		for _, layout := range []core.Layout{core.DefaultLayout(), core.JavaScriptLayout()} {
			bubble(t, func(t *testing.T) {
				gen := newGenerator(t, &link{Store: core.NewMemoryStore(), scope: scope}, core.Config{Layout: layout})
				dice := rand.New(rand.NewPCG(1, 2))
				var forward []int64
				for range 2000 {
					shards := int64(1) << dice.IntN(min(layout.SequenceBits, 10)+1)
					shard, reverse := dice.Int64N(shards), dice.IntN(2) == 0
					s := gen.Snowflake()
					if reverse {
						s = gen.Snowflake(core.Reverse())
					}
					id, err := s.NextInShard(t.Context(), shards, shard)
					require.NoError(t, err)
					require.Positive(t, id)
					require.Equal(t, shard, id%shards)
					if reverse {
						id = layout.Reverse(id)
					}
					require.WithinDuration(t, time.Now(), decode(t, layout, id).Time, layout.Tick)
					forward = append(forward, id, next(t, gen.Snowflake()))
					time.Sleep(time.Duration(dice.IntN(20)/19) * 5 * layout.Tick)
				}
				rising(t, forward...)
			})
		}
	}
}

func TestWhatShardsCostInIDsPerTick(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 2))
	for name, tc := range map[string]struct {
		shard   func(i int64) int64
		perTick float64
	}{
		"one shard":     {func(int64) int64 { return 5 }, 4096 / 16},
		"random shards": {func(int64) int64 { return dice.Int64N(16) }, 4096 / 8.5},
		"in turn":       {func(i int64) int64 { return i % 16 }, 4096},
	} {
		bubble(t, func(t *testing.T) {
			s := newGenerator(t, newLink(), core.Config{}).Snowflake()
			for i := range int64(40 * tc.perTick) {
				_, err := s.NextInShard(t.Context(), 16, tc.shard(i))
				require.NoError(t, err)
			}
			assert.InDelta(t, 40, time.Since(newYear).Milliseconds(), 1, name)
		})
	}
}

func TestShardsFromManyGoroutines(t *testing.T) {
	s := newGenerator(t, core.NewMemoryStore(), core.Config{}).Snowflake()
	drawn := make([][]int64, 16)
	var callers sync.WaitGroup
	for shard := range int64(len(drawn)) {
		callers.Go(func() {
			for range 3000 {
				id, err := s.NextInShard(t.Context(), 16, shard)
				plain, plainErr := s.Next(t.Context())
				if err != nil || plainErr != nil || id%16 != shard {
					t.Errorf("id %d for shard %d: %v, %v", id, shard, err, plainErr)
					return
				}
				drawn[shard] = append(drawn[shard], id, plain)
			}
		})
	}
	callers.Wait()
	rising(t, slices.Sorted(slices.Values(slices.Concat(drawn...)))...)
}

func TestShardsThatCannotWork(t *testing.T) {
	s := newGenerator(t, core.NewMemoryStore(), core.Config{Layout: core.JavaScriptLayout()}).Snowflake()
	for args, cause := range map[[2]int64]string{
		{512, 0}: "512 shards are more than the 256", {12, 0}: "power of two", {0, 0}: "power of two",
		{4, 4}: "outside 0 to 3", {4, -1}: "outside 0 to 3",
	} {
		_, err := s.NextInShard(t.Context(), args[0], args[1])
		assert.ErrorIs(t, err, core.ErrInvalidConfig)
		assert.ErrorContains(t, err, cause)
	}
}

func TestShardZeroNeverGivesIDZero(t *testing.T) {
	bubble(t, func(t *testing.T) {
		l := core.Layout{Epoch: newYear, Tick: time.Second, TimeBits: 2, WorkerBits: 1, SequenceBits: 2}
		id, err := newGenerator(t, newLink(), core.Config{Layout: l}).Snowflake().NextInShard(t.Context(), 2, 0)
		require.NoError(t, err)
		assert.EqualValues(t, 2, id)
	})
}
