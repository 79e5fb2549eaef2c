package core_test

import (
	"math"
	"strings"
	"testing"
	"time"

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
		"segment,step=010,start=5,prefix=ORD-,width=8": {
			Strategy: core.StrategySegment, Step: 10, Start: 5, Prefix: "ORD-", Width: 8,
		},
	} {
		got, err := core.ParseTag(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestBadTags(t *testing.T) {
	for text, cause := range map[string]string{
		"": "empty", ",": "no name", "uuid": "must start with", "biz=a,segment": "must start with",
		"segment=a": "must start with",
		"-,reverse": "must start with", "segment,,biz=a": "no name", "segment,snowflake": "unknown option",
		"segment,reverse": "unknown option",
		"snowflake,biz=a": "unknown option", "snowflake,reverse=false": "no value", "segment,biz": "no value",
		"segment,biz=":        "no value",
		"segment,biz=a,BIZ=b": "twice", "segment,step=0": "step must", "segment,step=2147483648": "step must",
		"segment,start=-1":  "start must",
		"segment,start=1e6": "start must", "segment,start=1,000": "unknown option", "segment,width=256": "width must",
		"segment,biz=\xff":                        "UTF-8",
		"segment,biz=" + strings.Repeat("x", 129): "longer",
	} {
		_, err := core.ParseTag(text)
		assert.ErrorIs(t, err, core.ErrInvalidTag, text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestParseNumberTags(t *testing.T) {
	invoice := core.Tag{
		Strategy: core.StrategyGapless, Biz: "invoice", Start: 100, Per: "TenantID+Kind", Reset: core.PeriodYear,
		At: "IssuedAt", Zone: "Asia/Shanghai", Pattern: "{tenant_id}:{YYYY}-{N}", Width: 6,
	}
	for text, want := range map[string]core.Tag{
		"gapless,biz=invoice,start=100,per=TenantID+Kind,reset=year,at=IssuedAt," +
			"zone=Asia/Shanghai,format={tenant_id}:{YYYY}-{N},width=6": invoice,
		"GAPLESS; Width:6; Format: {tenant_id}:{YYYY}-{N}; zone:Asia/Shanghai; " +
			"at:IssuedAt; RESET:Year; per: TenantID + Kind; start:100; biz:invoice": invoice,
		"snowflake, shard = UserID % 16, base=62": {
			Strategy: core.StrategySnowflake, ShardBy: "UserID", Shards: 16, Base: 62,
		},
		"gapless,Deferred,reset=year,fiscal=04": {
			Strategy: core.StrategyGapless, Deferred: true, Reset: core.PeriodYear, Fiscal: time.April,
		},
		"segment,scramble=10,base=32": {Strategy: core.StrategySegment, Scramble: 10, Base: 32},
		"segment,biz={a,prefix={n}}":  {Strategy: core.StrategySegment, Biz: "{a", Prefix: "{n}}"},
		"segment,reset=day,zone=utc,format=A{n}": {
			Strategy: core.StrategySegment, Reset: core.PeriodDay, Zone: "utc", Pattern: "A{n}",
		},
	} {
		got, err := core.ParseTag(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, got, text)
		again, err := core.ParseTag(got.String())
		require.NoError(t, err, text)
		assert.Equal(t, want, again, text)
	}
	assert.Equal(t, []string{"TenantID", "Kind"}, invoice.PerFields())
	assert.Empty(t, core.Tag{}.PerFields())
}

func TestBadNumberTags(t *testing.T) {
	for text, cause := range map[string]string{
		"gapless,step=5": "unknown option", "gapless,scramble=8": "unknown option", "gapless,shard=A%2": "unknown option",
		"snowflake,per=A": "unknown option", "snowflake,reset=day": "unknown option",
		"snowflake,scramble=8": "unknown option",

		"segment,per": "no value", "segment,per=A+": "name of a field", "segment,per=A B": "name of a field",
		"segment,per=TenantID+tenant_id": "twice", "segment,reset=week": "day, month or year",
		"segment,reset=day,at=A+B":         "name of a field",
		"segment,reset=day,zone=Mars/Base": "time/tzdata", "segment,reset=day,zone=Local": "machine's own",
		"segment,reset=day,zone=localtime": "machine's own", "segment,reset=day,zone=+08:00": "IANA",
		"segment,at=A,prefix=B": "no effect", "snowflake,zone=UTC,format=A{n}": "no effect",

		"segment,format=A": "exactly once", "segment,format={n}{n}": "exactly once", "segment,format={n": "unbalanced",
		"segment,format=n}": "unbalanced", "segment,format={{n}}": "unbalanced", "segment,format={n}}": "unbalanced",
		"segment,format={}{n}": "unknown token {}", "segment,format={yyy}{n}": "unknown token {yyy}",
		"segment,format={HH}{n}": "unknown token",
		"segment,format={-}{n}":  "unknown token", "segment,format={B C}-{n}": "unknown token {B C}",
		"segment,format={n},prefix=A":      "cannot be combined",
		"segment,format={n}{check}{check}": "twice", "segment,format={n}{check},base=32": "decimal",
		"segment,reset=day,format={yyyyMM}-{n}": "would repeat", "segment,reset=day,format={MMdd}-{n}": "would repeat",
		"gapless,reset=month,format={yy}-{n}": "would repeat", "gapless,reset=year,format={MM}-{n}": "would repeat",
		"segment,per=A,format={A}{n}": "runs into", "segment,per=A,format={n}0{yy}{A}": "runs into",
		"segment,per=A,format={A}x{n},base=32":           "runs into",
		"segment,per=A,format={A}{n},width=2,start=100":  "does not fit",
		"segment,per=A,format={A}{n},width=6,scramble=7": "does not fit",

		"gapless,reset=year,fiscal=13": "1 to 12", "gapless,reset=year,fiscal=0": "1 to 12", "gapless,fiscal=4": "reset=year",
		"gapless,reset=month,fiscal=4": "reset=year", "gapless,reset=year,fiscal=4,format={yyyyMM}-{n}": "{MM}",
		"gapless,reset=year,format={yy+1}-{n}": "need fiscal", "gapless,deferred=true": "no value",
		"snowflake,deferred": "unknown option", "segment,format={luhn}{n}": "after {n}",
		"segment,format={n}{luhn}{luhn}": "twice", "segment,format={n}{luhn},base=62": "decimal",

		"segment,base=16": "32 or 62", "segment,scramble=6": "7 to 18", "segment,scramble=19": "7 to 18",
		"segment,scramble=7,shard=A%2": "cannot be combined", "segment,scramble=7,start=1000001": "cannot keep above",
		"segment,shard=A": "power of two", "segment,shard=A%12": "power of two", "segment,shard=A%0": "power of two",
		"segment,shard=A%2048": "power of two", "segment,shard=%2": "name of a field",
		"gapless,start=1000000000000000000": "highest gapless",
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
		text := rapid.StringMatching(`([^,;\x00\s\pZ\x85]([^,;\x00]{0,8}[^,;\x00\s\pZ\x85])?)?`).Filter(func(s string) bool {
			return strings.TrimSpace(s) == s
		})
		want := core.Tag{
			Strategy: core.StrategySnowflake,
			Prefix:   text.Draw(t, "prefix"),
			Width:    rapid.IntRange(0, 255).Draw(t, "width"),
		}
		if rapid.Bool().Draw(t, "segment") {
			want.Strategy, want.Biz = core.StrategySegment, text.Draw(t, "biz")
			want.Step, want.Start = rapid.Int64Range(0, math.MaxInt32).
				Draw(t, "step"),
				rapid.Int64Range(0, math.MaxInt64-1).
					Draw(t, "start")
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
	for _, seed := range []string{"-", "snowflake;reverse;", "segment,biz=a:b,step=5,start=9,prefix=X,width=3",
		"gapless,per=TenantID+kind,reset=year,at=IssuedAt,zone=Asia/Shanghai,format={tenant_id}/{yyyy-MM}-{n}{check},width=6",
		"segment,scramble=10,base=32", "snowflake,shard=UserID%16,base=62,format={yyMMdd}{n}",
		"segment,per=A+B,format={A}{n}{B},width=4", "gapless;format:NZ-{yyyy}-{n:4}"} {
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
		if tag.Strategy != core.StrategyNone && tag.Scramble == 0 && len(tag.PerFields())+len(tag.FormatFields()) < 2 {
			n, err := tag.Parse(tag.Format(7))
			require.NoError(t, err)
			require.EqualValues(t, 7, n)
		}
	})
}
