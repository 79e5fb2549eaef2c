package core_test

import (
	"context"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func seriesOn(t testing.TB, gen *core.Generator, text string) *core.Series {
	t.Helper()
	tag, err := core.ParseTag(text)
	require.NoError(t, err)
	series, err := gen.Series(tag)
	require.NoError(t, err)
	return series
}

func memorySeries(t *testing.T, text string) *core.Series {
	t.Helper()
	return seriesOn(t, newGenerator(t, core.NewMemoryStore(), core.Config{}), text)
}

func rowOf(values ...string) (row core.Row) {
	for _, text := range values {
		row.Per = append(row.Per, core.Value{Text: text})
	}
	return row
}

func drawFrom(t *testing.T, s *core.Series, row core.Row, count int) []int64 {
	t.Helper()
	numbers := make([]int64, count)
	require.NoError(t, s.Fill(t.Context(), row, numbers))
	return numbers
}

func textFrom(t *testing.T, s *core.Series, row core.Row) string {
	t.Helper()
	text, err := s.NextText(t.Context(), row)
	require.NoError(t, err)
	return text
}

func TestAPlainSeriesSharesItsSegment(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	s := seriesOn(t, gen, "segment,biz=order,start=41,step=10,prefix=ORD-,width=4")
	assert.Equal(t, "ORD-0041", textFrom(t, s, core.Row{}))
	assert.EqualValues(t, 42, next(t, gen.Segment("order")))
	assert.Equal(t, []int64{43, 44}, drawFrom(t, s, core.Row{}, 2))
	assert.Equal(t, "order", s.Counter(core.Row{}))
}

func TestEachScopeCountsFromItsStart(t *testing.T) {
	for _, strategy := range []string{"segment", "gapless"} {
		s := memorySeries(t, strategy+",biz=ticket,per=ProjectKey,start=5,format={project_key}-{n}")
		var got []string
		for _, row := range []core.Row{
			rowOf("WEB"), rowOf("web"), rowOf("WEB"), rowOf(""), {Per: []core.Value{{Null: true}}},
		} {
			got = append(got, textFrom(t, s, row))
		}
		assert.Equal(t, []string{"WEB-5", "web-5", "WEB-6", "-5", "-5"}, got, strategy)
	}
}

func TestDateAndCounterComeFromOneInstant(t *testing.T) {
	now := time.Date(2026, 12, 31, 23, 59, 58, 0, time.UTC)
	gen := newGenerator(
		t,
		core.NewMemoryStore(),
		core.Config{Now: func() time.Time { now = now.Add(time.Second); return now }},
	)
	s := seriesOn(t, gen, "gapless,biz=so,reset=day,format={yyMMdd}-{n}")
	now = time.Date(2026, 12, 31, 23, 59, 57, 0, time.UTC)
	for _, want := range []string{"261231-1", "261231-2", "270101-1"} {
		assert.Equal(t, want, textFrom(t, s, core.Row{}))
	}
}

func TestSeriesRefusesBadTags(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	for cause, tag := range map[string]core.Tag{
		"no strategy":  {},
		"needs biz":    {Strategy: core.StrategyGapless},
		"power of two": {Strategy: core.StrategySnowflake, Shards: 3, ShardBy: "A"},
		"a comma":      {Strategy: core.StrategySnowflake, Pattern: "{n},width=3"},
		"7 to 18":      {Strategy: core.StrategySegment, Biz: "a", Scramble: 40},
	} {
		_, err := gen.Series(tag)
		assert.ErrorIs(t, err, core.ErrInvalidTag, cause)
		assert.ErrorContains(t, err, cause)
	}
	_, err := gen.Series(core.Tag{Strategy: core.StrategySegment, Biz: strings.Repeat("x", 129), Per: "A"})
	assert.ErrorIs(t, err, core.ErrInvalidBiz)

	bare := newGenerator(t, nil, core.Config{Workers: core.PinWorker(0, 0)})
	for _, tag := range []core.Tag{
		{Strategy: core.StrategyGapless, Biz: "a"}, {Strategy: core.StrategySegment, Biz: "a", Scramble: 9},
	} {
		_, err = bare.Series(tag)
		assert.ErrorIs(t, err, core.ErrUnsupported, tag)
	}
}

func TestSeriesRefusesBadRows(t *testing.T) {
	s := memorySeries(t, "segment,biz=a,per=A,reset=year,format={A}-{yyyy}-{n}")
	farOff := rowOf("x")
	farOff.At = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, row := range []core.Row{{}, rowOf("x", "y"), farOff} {
		numbers := []int64{7}
		assert.ErrorIs(t, s.Fill(t.Context(), row, numbers), core.ErrInvalidRow)
		assert.Equal(t, []int64{0}, numbers)
		assert.NotPanics(t, func() { s.Text(row, 1) })
	}
}

func TestShardedNumbers(t *testing.T) {
	for _, tag := range []string{"segment,biz=a,start=100", "snowflake", "snowflake,reverse"} {
		s := memorySeries(t, tag+",shard=UserID%16")
		seen := map[int64]bool{}
		for field, shard := range map[int64]int64{0: 0, 5: 5, 21: 5, -1: 15, -16: 0, math.MinInt64: 0, math.MaxInt64: 15} {
			one, err := s.Next(t.Context(), core.Row{Shard: field})
			require.NoError(t, err)
			for _, n := range append(drawFrom(t, s, core.Row{Shard: field}, 300), one) {
				require.Equal(t, shard, n%16, tag)
				require.GreaterOrEqual(t, n, int64(100))
				require.False(t, seen[n])
				seen[n] = true
			}
		}
	}
}

func TestAShardedSegmentEndsBeforeItOverflows(t *testing.T) {
	s := memorySeries(t, "segment,biz=a,shard=A%1024,start=9223372036854774784")
	assert.Equal(t, []int64{math.MaxInt64}, drawFrom(t, s, core.Row{Shard: 1023}, 1))
	_, err := s.Next(t.Context(), core.Row{})
	assert.ErrorIs(t, err, core.ErrExhausted)
	assert.ErrorIs(t, s.Fill(t.Context(), core.Row{}, make([]int64, 2)), core.ErrExhausted)
}

func TestANumberBesideAFieldKeepsToItsWidth(t *testing.T) {
	for _, strategy := range []string{"segment", "gapless"} {
		s := memorySeries(t, strategy+",biz=a,per=Branch,format={Branch}{n},width=2,start=99")
		assert.Equal(t, "199", textFrom(t, s, rowOf("1")))
		_, err := s.NextText(t.Context(), rowOf("1")) // "1100" is also branch 11's
		assert.ErrorIs(t, err, core.ErrExhausted, strategy)
	}
}

func TestRaiseDropsTheNumbersOfOneScope(t *testing.T) {
	for tag, want := range map[string]int64{"segment,biz=a,per=A": 5001, "segment,biz=b,per=A,shard=B%8": 5008} {
		s := memorySeries(t, tag)
		first := drawFrom(t, s, rowOf("x"), 1)
		engineOf(s).Raise(rowOf("x"), 5000)
		assert.Equal(t, []int64{want}, drawFrom(t, s, rowOf("x"), 1), tag)
		assert.Equal(t, first, drawFrom(t, s, rowOf("y"), 1), tag)
	}
}

func TestSeriesAllocations(t *testing.T) {
	// One number a call: under -race a sync.Pool drops a quarter of its items, and the average is rounded down.
	ctx, numbers := context.Background(), make([]int64, 1)
	for _, tag := range []string{
		"segment,biz=a,step=1000000,start=10", "segment,biz=a,step=1000000,scramble=12",
		"segment,biz=a,step=1000000,shard=A%4,prefix=X,base=62", "snowflake,base=32,width=13",
		"segment,biz=a,step=1000000,format=SO-{yyyyMMdd}-{n}{check},zone=Asia/Shanghai,width=6",
	} {
		s := memorySeries(t, tag)
		require.NoError(t, s.Warm(ctx))
		assert.Zero(t, testing.AllocsPerRun(100, func() { _ = s.Fill(ctx, core.Row{}, numbers) }), tag)
		assert.EqualValues(t, 1, testing.AllocsPerRun(100, func() { _, _ = s.NextText(ctx, core.Row{Shard: 3}) }), tag)
	}
}

func TestSkipInEachStrategy(t *testing.T) {
	for tag, want := range map[string]int64{
		"segment,biz=a,per=A": 5001, "segment,biz=a,per=A,shard=B%8": 5008, "gapless,biz=a,per=A": 5001,
	} {
		s := memorySeries(t, tag)
		require.NoError(t, s.Skip(t.Context(), rowOf("x"), 3, 5000, -4))
		assert.Equal(t, []int64{want}, drawFrom(t, s, rowOf("x"), 1), tag)
		assert.Less(t, drawFrom(t, s, rowOf("y"), 1)[0], int64(9), tag)
	}
}

func TestHighestAndCountOfAShardedSegment(t *testing.T) {
	s := memorySeries(t, "segment,biz=a,step=100,shard=B%8")
	assert.Zero(t, engineOf(s).Reserved(core.Row{}))
	count, err := s.Count(t.Context(), core.Row{}, drawFrom(t, s, core.Row{Shard: 5}, 3)[2])
	require.NoError(t, err)
	assert.EqualValues(t, 3, count)
	assert.EqualValues(t, 100*8+7, engineOf(s).Reserved(core.Row{}))
}

func TestGaplessInMemory(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	s := seriesOn(t, gen, "gapless,biz=a").StartAbove(func(context.Context, core.Row) (int64, error) { return 40, nil })
	assert.Equal(t, []int64{41, 42}, drawFrom(t, s, core.Row{}, 2))
	require.NoError(t, s.GiveBack(t.Context(), core.Row{}, 42, 42))
	assert.Equal(t, []int64{42, 43}, drawFrom(t, s, core.Row{}, 2))
	require.NoError(t, s.GiveBack(t.Context(), core.Row{}, 41, 41))
	assert.Equal(t, []int64{44}, drawFrom(t, s, core.Row{}, 1), "only the latest numbers go back")

	require.NoError(t, gen.Close())
	_, err := s.Next(t.Context(), core.Row{})
	assert.ErrorIs(t, err, core.ErrClosed)
	assert.False(t, core.IsImport(t.Context()))
	assert.True(t, core.IsImport(core.WithImport(t.Context())))
}
