package core_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/idgen/idgen/core"
)

func TestScopesNeverShareAName(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	type scope struct {
		biz    string
		reset  core.Period
		values [2]core.Value
	}
	owners := map[string]scope{}
	long := strings.Repeat("x", 70)
	texts := []string{
		"a",
		"A",
		"^a",
		"á",
		"a ",
		"%20",
		"a,",
		",a",
		"~",
		"#",
		"2027",
		"a,2027",
		long,
		long + "y",
		long + "Y",
	}
	values := []core.Value{{}, {Null: true}, {Text: "\x00"}, {Text: "\xff"}}
	for _, text := range texts {
		values = append(values, core.Value{Text: text})
	}
	storable := regexp.MustCompile(`^[-a-z0-9._^%~#,]{1,64}$`)
	for _, biz := range texts {
		for _, reset := range []core.Period{"", core.PeriodYear, core.PeriodMonth} {
			s, err := gen.Series(core.Tag{Strategy: core.StrategyGapless, Biz: biz, Per: "A+B", Reset: reset})
			require.NoError(t, err)
			for i := range len(values) * len(values) {
				owner := scope{biz, reset, [2]core.Value{values[i/len(values)], values[i%len(values)]}}
				name := s.Counter(core.Row{Per: owner.values[:], At: datedRow().At})
				require.True(t, storable.MatchString(name) && strings.Contains(name, ","), name)
				require.Zero(t, owners[name], "%v has the same name, %s", owner, name)
				owners[name] = owner
			}
		}
	}
}

func TestSpan(t *testing.T) {
	for _, c := range []struct{ options, at, from, to string }{
		{"reset=year", "2027-12-31T23:59:59Z", "2027-01-01T00:00:00Z", "2028-01-01T00:00:00Z"},
		{"reset=month,zone=Asia/Shanghai", "2027-11-30T16:00:00Z", "2027-12-01T00:00:00+08:00", "2028-01-01T00:00:00+08:00"},
		{"reset=day,zone=Europe/Berlin", "2024-03-31T12:00:00Z", "2024-03-31T00:00:00+01:00", "2024-04-01T00:00:00+02:00"},
		// A day with no midnight, one with two, and one whose next day was left out.
		{
			"reset=day,zone=America/Sao_Paulo", "2018-11-04T12:00:00Z", "2018-11-04T01:00:00-02:00", "2018-11-05T00:00:00-02:00",
		},
		{"reset=day,zone=America/Havana", "2023-11-05T12:00:00Z", "2023-11-05T00:00:00-04:00", "2023-11-06T00:00:00-05:00"},
		{"reset=day,zone=Pacific/Apia", "2011-12-29T22:00:00Z", "2011-12-29T00:00:00-10:00", "2011-12-31T00:00:00+14:00"},
	} {
		at, err := time.Parse(time.RFC3339, c.at)
		require.NoError(t, err)
		from, to := engineOf(memorySeries(t, "segment,biz=a,"+c.options)).Span(core.Row{At: at})
		assert.Equal(t, c.from, from.Format(time.RFC3339))
		assert.Equal(t, c.to, to.Format(time.RFC3339))
	}
	from, to := engineOf(memorySeries(t, "segment,biz=a")).Span(datedRow())
	assert.True(t, from.IsZero() && to.IsZero())
}

func TestASpanIsExactlyOneCountersTime(t *testing.T) {
	zones := []string{"", "America/Santiago", "Asia/Kathmandu", "Australia/Lord_Howe", "Pacific/Kiritimati"}
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	rapid.Check(t, func(t *rapid.T) {
		s, err := gen.Series(core.Tag{
			Strategy: core.StrategySegment,
			Biz:      "a",
			Reset:    rapid.SampledFrom([]core.Period{core.PeriodDay, core.PeriodMonth, core.PeriodYear}).Draw(t, "reset"),
			Zone:     rapid.SampledFrom(zones).Draw(t, "zone"),
		})
		require.NoError(t, err)
		counter := func(at time.Time) string { return s.Counter(core.Row{At: at}) }
		at := time.Unix(rapid.Int64Range(1e9, 3e9).Draw(t, "at"), 0)
		from, to := engineOf(s).Span(core.Row{At: at})
		require.Equal(t, counter(at), counter(from))
		require.Equal(t, counter(at), counter(to.Add(-1)))
		require.NotEqual(t, counter(at), counter(from.Add(-1)))
		require.NotEqual(t, counter(at), counter(to))
	})
}
