package core_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // the tests name zones

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/idgen/idgen/core"
)

func datedRow(values ...string) core.Row {
	row := rowOf(values...)
	row.At = time.Date(2027, 3, 9, 20, 0, 0, 0, time.UTC)
	return row
}

func TestTextForms(t *testing.T) {
	for _, c := range []struct {
		options string
		n       int64
		text    string
	}{
		{"base=32", 1234, "16J"},
		{"base=62", 3843, "zz"},
		{"base=32,width=6,prefix=K-", 1234, "K-00016J"},
		{"base=32", math.MaxInt64, "7ZZZZZZZZZZZZ"},
		{"base=62", math.MaxInt64, "AzL8n0Y58m7"},
		{"format={n}{check}", 7992739871, "79927398713"},
		{"format={CHECK}-{n},width=12", 7992739871, "3-007992739871"},
		{"format=SO-{yyyyMMdd}-{n},width=6", 123, "SO-20270309-000123"},
		{"format=SO-{YYMMDD}-{n},zone=Asia/Shanghai", 123, "SO-270310-123"},
		{"format={ yyyy-mm }/{n}/{dd}", 5, "2027-03/5/09"},
		{"format=NZ-{yyyy}-{n:4}", 5, "NZ-2027-0005"},
		{"format={ N: 3 }{check},width=3", 12345, "123455"},
		{"format=K{n:4},base=32", 1234, "K016J"},
		{"format=订单{n}(a.b)", 5, "订单5(a.b)"},
	} {
		s := memorySeries(t, "segment,biz=a,"+c.options)
		assert.Equal(t, c.text, s.Text(datedRow(), c.n))
		n, _, err := s.Parse(c.text)
		require.NoError(t, err)
		assert.Equal(t, c.n, n)
	}
}

func tagOf(t testing.TB, text string) core.Tag {
	t.Helper()
	tag, err := core.ParseTag(text)
	require.NoError(t, err)
	return tag
}

func TestParseTakesTextAsPeopleTypeIt(t *testing.T) {
	for options, texts := range map[string][]string{
		"prefix=ORD-,width=6":                  {"ORD-001024", " ord-1024\n", "ORD-00000001024\u00a0"},
		"base=32":                              {"100", "1oO", "I00", "l00", "0L0o"},
		"format=INV-{yyyy}-{n}{check},width=6": {"INV-2027-0010249", "\tinv-2027-10249 "},
		"per=A,format={A}-{n}":                 {"x-1-1024", "-1024", "a\nb-1024"},
		"per=A+B,format={A}/{n}/{B}":           {"MUM/1024/2026-27", "/1024/"},
		"per=A,format={A}{n},width=4":          {"771024"},
	} {
		for _, text := range texts {
			n, err := tagOf(t, "segment,"+options).Parse(text)
			require.NoError(t, err, options)
			assert.EqualValues(t, 1024, n, text)
		}
	}
}

func TestParseRefusesOtherText(t *testing.T) {
	for _, c := range [][3]string{
		{"", "", "no number"}, {"", "-5", "not a digit"}, {"", "+5", "not a digit"}, {"", "1 000", "not a digit"},
		{"", "9223372036854775808", "too large"}, {"base=32", "8000000000000", "too large"}, {"base=32", "1U", "not a digit"},
		{"prefix=A-", "B-1", "does not start"}, {"prefix=A-", "A", "does not start"}, {"prefix=A-", "A-", "no number"},
		{"format={n}{check}", "79927398714", "check digit"}, {"format={n}{check}", "97927398713", "check digit"},
		{"format=A.{n}", "Ax1", "does not have the format"}, {"format={yyyyMMdd}-{n}", "20270229-1", "calendar"},
		{"format={MM}-{n}", "13-1", "calendar"}, {"per=A+B,format={A}-{n}-{B}", "x-1-2-y", "more than one way"},
	} {
		_, err := tagOf(t, "segment,"+c[0]).Parse(c[1])
		assert.ErrorIs(t, err, core.ErrInvalidID, c)
		assert.ErrorContains(t, err, c[2], c)
	}
	_, err := core.Tag{Pattern: "{"}.Parse("1")
	assert.ErrorIs(t, err, core.ErrInvalidTag)
}

func TestATextTellsItsCounter(t *testing.T) {
	for options, want := range map[string]string{
		"reset=day,zone=America/Sao_Paulo,format={yyyyMMdd}-{n}":  "a,2027-03-09",
		"reset=month,zone=Pacific/Kiritimati,format={n}/{MM}{yy}": "a,2027-03",
		"reset=year,zone=Pacific/Pago_Pago,format={yy}{n}":        "a,2027",
	} {
		s := memorySeries(t, "gapless,biz=a,"+options)
		_, row, err := s.Parse(s.Text(datedRow(), 1))
		require.NoError(t, err)
		assert.Equal(t, want, s.Counter(row))
	}
	_, row, err := memorySeries(t, "gapless,biz=a,format={MMdd}-{n}").Parse("0229-1")
	require.NoError(t, err)
	assert.Zero(t, row.At)
}

func TestLike(t *testing.T) {
	for options, want := range map[string][2]string{
		"":                                    {"", ""},
		"prefix=A_%!":                         {"A!_!%!!", ""},
		"format={A}-{yyyyMMdd}-{n}{check}":    {"5!%-________-", "_"},
		"reset=month,format={yyMMdd}_{n}/{A}": {"2703__!_", "/5!%"},
	} {
		before, after := engineOf(memorySeries(t, "gapless,biz=a,per=A,"+options)).Like(datedRow("5%"))
		assert.Equal(t, want, [2]string{before, after}, options)
	}
}

// readsBack checks the text of n. Only between two fields may a number be impossible to find.
func readsBack(t require.TestingT, s *core.Series, tag core.Tag, row core.Row, n int64) {
	text := s.Text(row, n)
	got, _, err := s.Parse(text)
	if err != nil && strings.Count(tag.Pattern, "{") > 2 && strings.Contains(err.Error(), "more than one way") {
		return
	}
	require.NoError(t, err)
	require.Equal(t, n, got, text)
}

func TestEveryTextReadsBack(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	pieces := rapid.SliceOfN(
		rapid.SampledFrom([]string{"-", "/", "7", "x", "é", "(", "a b", "{yyyy}", "{yyMM}", "{dd}", "{A}", "{B}", "{check}"}),
		0,
		4,
	)
	rapid.Check(t, func(t *rapid.T) {
		tag := core.Tag{
			Strategy: core.StrategyGapless, Biz: "a", Per: "A+B",
			Base:  rapid.SampledFrom([]int{0, 0, 32, 62}).Draw(t, "base"),
			Width: rapid.SampledFrom([]int{0, 3, 20}).Draw(t, "width"),
		}
		before := strings.Join(pieces.Draw(t, "before"), "")
		if rapid.Bool().Draw(t, "format") {
			tag.Pattern = before + "{n}" + strings.Join(pieces.Draw(t, "after"), "")
		} else {
			tag.Prefix = before
		}
		s, err := gen.Series(tag)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalidTag)
			return
		}
		value := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-/17x ]{0,5}`))
		row := rowOf(value.Draw(t, "A"), value.Draw(t, "B"))
		row.At = time.Unix(rapid.Int64Range(1, 3e9).Draw(t, "at"), 0)
		highest := int64(math.MaxInt64)
		if tag.Width == 3 {
			highest = 999
		}
		readsBack(t, s, tag, row, rapid.Int64Range(1, highest).Draw(t, "n"))
	})
}

func TestTheCheckDigitCatchesEveryWrongDigit(t *testing.T) {
	tag := tagOf(t, "segment,format={n}{check}")
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(tag.Format(rapid.Int64Range(1, 1e17).Draw(t, "n")))
		at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
		text[at] = '0' + (text[at]-'0'+rapid.ByteRange(1, 9).Draw(t, "change"))%10
		_, err := tag.Parse(string(text))
		require.ErrorContains(t, err, "check digit")
	})
}

func FuzzParseText(f *testing.F) {
	f.Add("prefix=A-,base=32", "a-16j", "x")
	f.Add("format=INV-{yyyy}-{n}{check},width=6", "INV-2027-0010249", "")
	f.Add("format={A}/{yyMMdd}/{n}/{B},base=62", "1/270309/zz/2", "1/")
	f.Add("format={A}/{n} {A}", "0", "")
	f.Add("format={A}{n},width=3", "77001", "9")
	f.Add("format=NZ-{yyyy}-{n:4}", "nz 2031 1", "")
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	require.NoError(f, err)
	f.Cleanup(func() { _ = gen.Close() })
	f.Fuzz(func(t *testing.T, options, text, value string) {
		tag, err := core.ParseTag(fmt.Sprint("gapless,biz=a,per=A+B,", options))
		if err != nil {
			return
		}
		s, err := gen.Series(tag)
		require.NoError(t, err)
		readsBack(t, s, tag, datedRow(value, text), 7)
		if n, err := tag.Parse(text); err != nil {
			require.ErrorIs(t, err, core.ErrInvalidID)
		} else {
			readsBack(t, s, tag, datedRow(value, value), n)
		}
	})
}

func TestWithNoZoneARowsTimeIsReadInItsOwn(t *testing.T) {
	warsaw, err := time.LoadLocation("Europe/Warsaw")
	require.NoError(t, err)
	row := core.Row{At: time.Date(2027, 1, 1, 0, 0, 0, 0, warsaw)}
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{Now: stoppedAt(row.At)})
	s := seriesOn(t, gen, "gapless,biz=a,reset=year,format={yyyy}/{n}")
	assert.Equal(t, "2027/1", textFrom(t, s, row))
	assert.Equal(t, "a,2027", s.Counter(row))
	from, _ := engineOf(s).Span(row)
	assert.True(t, from.Equal(row.At), from)
	before, _ := engineOf(s).Like(row)
	assert.Equal(t, "2027/", before)
	_, parsed, err := s.Parse("2027/1")
	require.NoError(t, err)
	assert.Equal(t, "a,2027", s.Counter(parsed))

	assert.Equal(t, "2026/1", textFrom(t, s, core.Row{}), "the clock is read in UTC")
	assert.Equal(t, "2026/2", textFrom(t, seriesOn(t, gen, "gapless,biz=a,reset=year,format={yyyy}/{n},zone=UTC"), row))
}
