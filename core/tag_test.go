package core_test

import (
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/idgen/idgen/core"
)

func TestParseTag(t *testing.T) {
	order := core.Tag{Strategy: core.StrategySegment, Biz: "Order"}
	for text, want := range map[string]core.Tag{
		"-":                             {},
		" - ":                           {},
		"snowflake":                     {Strategy: core.StrategySnowflake},
		"SnowFlake, REVERSE,":           {Strategy: core.StrategySnowflake, Reverse: true},
		"segment,biz=Order":             order,
		"segment;biz:Order;":            order,
		"\tSEGMENT , Biz = Order\u00a0": order,
		"segment,biz=a:b=c d":           {Strategy: core.StrategySegment, Biz: "a:b=c d"},
		"segment,step=010,start=5,prefix=ORD-,width=8": {Strategy: core.StrategySegment, Step: 10, Start: 5, Prefix: "ORD-", Width: 8},
	} {
		got, err := core.ParseTag(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestBadTags(t *testing.T) {
	for text, cause := range map[string]string{
		"": "empty", ",": "no name", "uuid": "must start with", "biz=a,segment": "must start with", "segment=a": "must start with",
		"-,reverse": "must start with", "segment,,biz=a": "no name", "segment,snowflake": "unknown option", "segment,reverse": "unknown option",
		"snowflake,biz=a": "unknown option", "snowflake,reverse=false": "no value", "segment,biz": "no value", "segment,biz=": "no value",
		"segment,biz=a,BIZ=b": "twice", "segment,step=0": "step must", "segment,step=2147483648": "step must", "segment,start=-1": "start must",
		"segment,start=1e6": "start must", "segment,start=1,000": "unknown option", "segment,width=256": "width must", "segment,biz=\xff": "UTF-8",
		"segment,biz=" + strings.Repeat("x", 129): "longer",
	} {
		_, err := core.ParseTag(text)
		assert.ErrorIs(t, err, core.ErrInvalidTag, text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestFormat(t *testing.T) {
	assert.Equal(t, "42", core.Tag{}.Format(42))
	assert.Equal(t, "ORD-00000042", core.Tag{Prefix: "ORD-", Width: 8}.Format(42))
	assert.Equal(t, "9223372036854775807", core.Tag{Width: 2}.Format(math.MaxInt64))
	assert.Equal(t, strings.Repeat("0", 99)+"1", core.Tag{Width: 100}.Format(1))
}

func TestTagSpellingMakesNoDifference(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`([^,;\x00\s\pZ\x85]([^,;\x00]{0,8}[^,;\x00\s\pZ\x85])?)?`).Filter(func(s string) bool { return strings.TrimSpace(s) == s })
		want := core.Tag{Strategy: core.StrategySnowflake, Prefix: text.Draw(t, "prefix"), Width: rapid.IntRange(0, 255).Draw(t, "width")}
		if rapid.Bool().Draw(t, "segment") {
			want.Strategy, want.Biz = core.StrategySegment, text.Draw(t, "biz")
			want.Step, want.Start = rapid.Int64Range(0, math.MaxInt32).Draw(t, "step"), rapid.Int64Range(0, math.MaxInt64-1).Draw(t, "start")
		} else {
			want.Reverse = rapid.Bool().Draw(t, "reverse")
		}

		pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "spelling") }
		space := func() string { return pick("", " ", "\t ") }
		var typed, separator string
		for item := range strings.SplitSeq(want.String(), ",") {
			key, value, hasValue := strings.Cut(item, "=")
			typed += separator + space() + pick(key, strings.ToUpper(key)) + space()
			if hasValue {
				typed += pick("=", ":") + space() + value + space()
			}
			separator = pick(",", ";")
		}
		got, err := core.ParseTag(typed + pick("", ",", "; "))
		require.NoError(t, err)
		require.Equal(t, want, got)
	})
}

func FuzzParseTag(f *testing.F) {
	for _, seed := range []string{"-", "snowflake;reverse;", "segment,biz=a:b,step=5,start=9,prefix=X,width=3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tag, err := core.ParseTag(text)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalidTag)
			return
		}
		again, err := core.ParseTag(tag.String())
		require.NoError(t, err)
		require.Equal(t, tag, again)
	})
}
