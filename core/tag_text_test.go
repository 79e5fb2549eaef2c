package core_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/idgen/idgen/core"
)

func TestCanonical(t *testing.T) {
	for options, texts := range map[string][]string{ // the first is what is stored
		"reset=year,format=INV-{yyyy}-{n},width=6": {
			"INV-2024-000042", "inv-2024-42", "inv 2024 42", "INV/2024/42", "INV2024000042", "INV – 2024 – 000 042",
			"ＩＮＶ－２０２４－４２", "\ufeffINV\u200b-2024\u2011000042\u200e", "# INV\u00a02024−42",
		},
		"per=Project,format={Project}-{n}": {
			"WEB-12", "#WEB-012", " WEB 12", "ＷＥＢ－１２", "WEB - 12", "WE\u200bB—12",
		},
		"format={Branch}/{n}":                                   {"北京（朝阳）/7", "北京（朝阳）/007 "},
		"prefix=ORD-":                                           {"ORD-42", "#ORD-42", "ord42", "ORD #42", "ORD\u200d-42"},
		"prefix=#,width=4":                                      {"#0042", "42", "＃42"},
		"scramble=9,base=32,width=6":                            {"4K7Q2M", "4K7-Q2M", "4k7 q2m"},
		"format={n}{check}":                                     {"79927398713", "7992 7398 713", "7992739871-3"},
		"format=SO-{yyyyMMdd}-{n},width=3":                      {"SO-20270309-005", "so-2027-03-09-5"},
		"format={MMdd}-{n}":                                     {"0229-1", "0229 01"},
		"format={yyyy}-{n}{luhn},width=3":                       {"2027-0054", "2027-54", "2027 005 4"},
		"reset=year,fiscal=4,format={Prefix}/{yyyy}-{yy+1}/{n}": {"MUM/2099-00/3", "MUM 2099 00 03"},
	} {
		for _, text := range texts {
			got, err := tagOf(t, "segment,"+options).Canonical(text)
			assert.NoError(t, err, options)
			assert.Equal(t, texts[0], got, text)
		}
	}
}

func TestCanonicalDoesNotGuess(t *testing.T) {
	for options, texts := range map[string][]string{
		"format=INV-{yyyy}-{n},width=6":              {"INV-24-000042", "INV-123456", "INV-2024", "INV-2024-42-1", "42"},
		"prefix=ORD-":                                {"ORD-42-1", "ORD-42 43", "ORD-42.5", "ORD-1,000", "ORD-4\n2", "42"},
		"per=A,format={A}-{n}":                       {"12", "WEB12", "WEB-12.5", "WEB-12 3", "WEB-"},
		"scramble=9,base=32":                         {"4K7QM", "4K7Q2MM", "ZZZZZZ"},
		"scramble=9":                                 {"12345678", "012345678", "1234567890"},
		"format={A}-{n}-{A}":                         {"x-1-y"},
		"format={A}-{B}-{C}-{E}-{n}x":                {strings.Repeat("-", 5000)},
		"reset=year,fiscal=4,format={yy}-{yy+1}/{n}": {"27-29/1"},
	} {
		for _, text := range texts {
			got, err := tagOf(t, "segment,"+options).Canonical(text)
			assert.ErrorIs(t, err, core.ErrInvalidID, "%s gave %s", text, got)
		}
	}
}

func TestAParsedTextIsWrittenAgainAsItWas(t *testing.T) {
	s := memorySeries(t, "gapless,biz=a,per=Tenant+Project,reset=year,format={Prefix}/{Project}-{yyyy}-{n},width=3")
	n, row, err := s.Parse("ACME/WEB-2024-42")
	require.NoError(t, err)
	assert.Equal(t, "ACME/WEB-2024-042", s.Text(row, n))
}

func TestCanonicalRoundTrip(t *testing.T) {
	gen := newGenerator(t, core.NewMemoryStore(), core.Config{})
	tokens := []string{"-", "/", "No", "7", "{yyyy}", "{yy}", "{yy+1}", "{MMdd}", "{A}", "{B}", "{check}", "{luhn}"}
	pieces := rapid.SliceOfN(rapid.SampledFrom(tokens), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		tag := core.Tag{
			Strategy: core.StrategyGapless, Biz: "a", Per: "A",
			Pattern: strings.Join(pieces.Draw(t, "before"), "") + "{n}" + strings.Join(pieces.Draw(t, "after"), ""),
			Base:    rapid.SampledFrom([]int{0, 0, 0, 32, 62}).Draw(t, "base"),
			Width:   rapid.SampledFrom([]int{0, 6}).Draw(t, "width"),
		}
		if strings.Contains(tag.Pattern, "+1") {
			tag.Reset, tag.Fiscal = core.PeriodYear, time.April
		}
		s, err := gen.Series(tag)
		if err != nil {
			t.Skip()
		}
		value := rapid.StringMatching(`[A-Z][-A-Z0-9]{0,4}`)
		row := rowOf(value.Draw(t, "A"))
		row.At = time.Unix(rapid.Int64Range(1e8, 3e9).Draw(t, "at"), 0).UTC()
		for range tag.FormatFields() {
			row.Fields = []core.Value{{Text: value.Draw(t, "B")}}
		}
		n := rapid.Int64Range(1, 999_999).Draw(t, "n")
		text := s.Text(row, n)

		read, shown, ok := engineOf(s).ReadStored(text, row)
		require.True(t, ok, text)
		require.Equal(t, n, read, text)
		require.Equal(t, row, shown, text)

		fullWidth := strings.Map(func(r rune) rune { return r - '!' + '！' }, text)
		for _, typed := range []string{text, " #" + text + "\u200b\n", fullWidth} {
			got, err := tag.Canonical(typed)
			if err != nil && strings.Count(tag.Pattern, "{A}")+strings.Count(tag.Pattern, "{B}") > 1 {
				require.ErrorContains(t, err, "more than one way")
				continue
			}
			require.NoError(t, err)
			require.Equal(t, text, got)
		}
	})
}

func FuzzCanonical(f *testing.F) {
	f.Add("format=INV-{yyyy}-{n}{luhn},width=6", "inv 2027 ５０")
	f.Add("per=A,format={A}-{n}", "#WEB – 12")
	f.Add("scramble=9,base=32", "4k7-q2m")
	f.Add("format={A}{n:4}", "#70012")
	f.Add("reset=year,fiscal=4,format={P}/{yy}-{yy+1}/{n}", "x/27-28/1")
	f.Fuzz(func(t *testing.T, options, typed string) {
		tag, err := core.ParseTag("segment," + options)
		if err != nil {
			return
		}
		text, err := tag.Canonical(typed)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalidID)
			return
		}
		want, err := tag.Parse(typed)
		require.NoError(t, err)
		if n, err := tag.Parse(text); err != nil {
			require.ErrorContains(t, err, "more than one way", text)
		} else {
			require.Equal(t, want, n, text)
		}
	})
}

func TestLuhnCoversEveryDigitBeforeIt(t *testing.T) {
	s := memorySeries(t, "gapless,biz=a,format={Branch}-{yyyy}-{n}{luhn},width=4")
	row := core.Row{Fields: []core.Value{{Text: "B79"}}, At: time.Date(9273, 1, 1, 0, 0, 0, 0, time.UTC)}
	text := s.Text(row, 9871)
	require.Equal(t, "B79-9273-98713", text) // the digits of the best-known example
	for at, c := range []byte(text) {
		for wrong := byte('0'); wrong <= '9' && '0' <= c && c <= '9'; wrong++ {
			_, _, err := s.Parse(text[:at] + string(wrong) + text[at+1:])
			assert.Equal(t, wrong == c, err == nil, "%c at %d", wrong, at)
		}
	}
}

func TestAFiscalYear(t *testing.T) {
	s := memorySeries(t, "gapless,biz=a,reset=year,fiscal=4,zone=Asia/Kolkata,format={yyyy}-{yy+1}/{n}")
	april := time.Date(2027, 3, 31, 18, 30, 0, 0, time.UTC)
	assert.Equal(t, "2026-27/1", textFrom(t, s, core.Row{At: april.Add(-1)}))
	assert.Equal(t, "2027-28/1", textFrom(t, s, core.Row{At: april}))
	assert.Equal(t, "2027-28/2", textFrom(t, s, core.Row{At: april.AddDate(0, 10, 0)}))
	from, to := engineOf(s).Span(core.Row{At: april.AddDate(0, 10, 0)})
	assert.True(t, from.Equal(april) && to.Equal(april.AddDate(1, 0, 0)), "%s to %s", from, to)

	for _, format := range []string{"{yyyy}", "{yy}", "{yyyy+1}", "{yy+1}"} {
		s := memorySeries(t, "gapless,biz=a,reset=year,fiscal=10,format=FY"+format+"-{n}")
		_, row, err := s.Parse(s.Text(datedRow(), 1))
		require.NoError(t, err)
		assert.Equal(t, "a,2026", s.Counter(row), format)
	}
}

func TestAFieldInTheFormatChangesTheTextAndNotTheCounter(t *testing.T) {
	const text = "gapless,biz=a,per=Tenant,format={Prefix}-{tenant}-{n}-{prefix}"
	assert.Equal(t, []string{"Prefix"}, tagOf(t, text).FormatFields())
	s, row := memorySeries(t, text), rowOf("7")
	_, err := s.NextText(t.Context(), row)
	require.ErrorIs(t, err, core.ErrInvalidRow)
	for i, prefix := range []string{"A", "B"} {
		row.Fields = []core.Value{{Text: prefix}}
		assert.Equal(t, fmt.Sprintf("%s-7-%d-%[1]s", prefix, i+1), textFrom(t, s, row))
	}
	before, after := engineOf(s).Like(row)
	assert.Equal(t, [2]string{"%-7-", "-%"}, [2]string{before, after})
}

func TestReadStoredAllowsOtherPaddingCaseAndSeparators(t *testing.T) {
	for options, texts := range map[string]map[string]int64{
		"prefix=B-,width=5":                 {"B-0003": 3, "B-0000012": 12, "b/3": 3, "#B-3": 0, "B3": 0, "B-0": 0, "B-": 0},
		"reset=year,format={yy}{n},width=4": {"270099": 99, "2712345": 12345, "2799": 0},
		"base=32":                           {"10": 32, "1O": 32, "a": 10, "1-0": 0},
		"width=6":                           {"2026-17": 0, "-5": 0},
		"format={A}-{yyyy}-{n}":             {"ACME/2027/0317": 317, "ACME-104523": 0, "ACME-2027-3.1": 0},
		"format={n}{check}":                 {"79927398713": 7992739871, "79927398714": 0},
		"format={yyyy}{n}{luhn},width=4":    {"202700050": 5, "202700053": 0},
		"format={A}-{n}-{B}":                {"x-1-y": 1, "x-1-2-y": 0},
	} {
		s := memorySeries(t, "gapless,biz=a,"+options)
		for text, want := range texts {
			n, _, ok := engineOf(s).ReadStored(text, core.Row{})
			assert.Equal(t, want, n, text)
			assert.Equal(t, want > 0, ok, text)
		}
	}
	s, moved := memorySeries(t, "gapless,biz=a,per=T+P,reset=year,format={P}-{yy}-{n}"), datedRow("7", "app")
	_, shown, _ := engineOf(s).ReadStored("web-24-3", moved)
	assert.Equal(t, "a,2024,7,web", s.Counter(shown))
	assert.Equal(t, datedRow("7", "app"), moved)
	assert.True(t, engineOf(s).ShowsPeriod())
}

func TestScrambledCodesHoldNoOffensiveWord(t *testing.T) {
	words := regexp.MustCompile(`(?i)ass|sex|fag|fck|kkk|sh[1i]t|twat|wank|rape|d[1i]ck`)
	for _, base := range []string{"32", "62"} {
		s := memorySeries(t, "segment,biz=a,scramble=9,base="+base)
		seen := map[string]bool{}
		for _, n := range drawFrom(t, s, core.Row{}, 20_000) {
			seen[s.Text(core.Row{}, n)], seen[textFrom(t, s, core.Row{})] = true, true
		}
		require.Len(t, seen, 40_000)
		for code := range seen {
			require.False(t, words.MatchString(code), code)
		}
	}
	_, err := tagOf(t, "segment,scramble=9,base=32").Parse("4SEX22")
	assert.NoError(t, err, "a stored code still parses")
}

func TestAScopedSegmentStartsSmallAndGrows(t *testing.T) {
	bubble(t, func(t *testing.T) {
		store := core.NewMemoryStore()
		open := func() *core.Series { return seriesOn(t, newGenerator(t, store, core.Config{}), "segment,biz=a,per=T") }
		assert.EqualValues(t, 1, nextOf(t, open(), rowOf("x")))
		assert.EqualValues(t, 11, nextOf(t, open(), rowOf("x")))
		gen := newGenerator(t, store, core.Config{})
		busy := seriesOn(t, gen, "segment,biz=a,per=T")
		for range 10_000 {
			nextOf(t, busy, rowOf("x"))
		}
		assert.Less(t, gen.Stats().Segments[0].Fetches, int64(20))
	})
}
