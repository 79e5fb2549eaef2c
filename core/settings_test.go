package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func ExampleSampleNumber() {
	at := time.Date(2030, 12, 31, 11, 0, 0, 0, time.UTC)
	settings := core.Settings{Zone: "Pacific/Auckland", Reset: core.PeriodYear, Pattern: "NZ-{yyyy}-{n:4}"}
	fmt.Println(core.SampleNumber(settings, at))

	settings.Pattern = "NZ-{n:4}"
	_, err := core.SampleNumber(settings, at)
	fmt.Println(strings.ReplaceAll(err.Error(), ": ", ":\n"))
	// Output:
	// NZ-2031-0001 <nil>
	// idgen:
	// invalid row:
	// Pattern is "NZ-{n:4}":
	// the texts would repeat, since the numbers start again each year; show the year and every unit down to the year
}

func TestAPatternHasAtMost128Characters(t *testing.T) {
	longest := strings.Repeat("é", 125) + "{n}"
	_, err := core.SampleNumber(core.Settings{Zone: "UTC", Pattern: longest}, time.Now())
	require.NoError(t, err)
	_, err = core.SampleNumber(core.Settings{Zone: "UTC", Pattern: "é" + longest}, time.Now())
	assert.ErrorContains(t, err, "at most 128 characters")
}

// A pattern that is accepted must give each period's first number a text of its own.
func FuzzSampleNumber(f *testing.F) {
	for _, pattern := range []string{
		"NZ-{yyyy}-{n:4}", "{yy}{MM}{dd}{n}{luhn}", "{yy}-{yy+1}/{n}", "{n}", "{Secret}{n:3}", "{n:999}", "{n",
		"a,zone=X;{n}", "{yyyy-MM}{n}{check}", "\x00{n}", "{ n : 4 }{yyyy}",
	} {
		for reset := range uint8(4) {
			f.Add(pattern, reset, uint8(0))
			f.Add(pattern, reset, uint8(4))
		}
	}
	f.Fuzz(func(t *testing.T, pattern string, reset, fiscal uint8) {
		period := []core.Period{"", core.PeriodYear, core.PeriodMonth, core.PeriodDay}[reset%4]
		settings := core.Settings{Zone: "Asia/Tokyo", Reset: period, Fiscal: time.Month(fiscal), Pattern: pattern}
		at := time.Date(2031, 5, 7, 0, 0, 0, 0, time.UTC)
		text, err := core.SampleNumber(settings, at)
		if err != nil {
			require.ErrorIs(t, err, core.ErrInvalidRow)
			return
		}
		require.Contains(t, text, "1")
		require.NotContains(t, text, "{")
		later := []time.Time{at.AddDate(1, 0, 0), at.AddDate(0, 1, 0), at.AddDate(0, 0, 1)}
		for _, next := range later[:reset%4] {
			other, err := core.SampleNumber(settings, next)
			require.NoError(t, err)
			require.NotEqual(t, text, other)
		}
	})
}

func TestASeriesTakesItsCalendarFromTheRow(t *testing.T) {
	gen, err := core.New(core.NewMemoryStore(), core.Config{})
	require.NoError(t, err)
	defer func() { require.NoError(t, gen.Close()) }()
	const text = "segment,biz=order,reset=@Reset,zone=@Zone,format={yyyy}-{n}"
	tag, err := core.ParseTag(text)
	require.NoError(t, err)
	assert.Equal(t, text, tag.String())
	series, err := gen.Series(tag)
	require.NoError(t, err)

	row := core.Row{At: time.Date(2030, 12, 31, 11, 0, 0, 0, time.UTC)}
	_, err = series.NextText(t.Context(), row)
	require.ErrorIs(t, err, core.ErrInvalidRow)
	for zone, want := range map[string]string{"Pacific/Auckland": "2031-1", "UTC": "2030-1"} {
		row.Settings = core.Settings{Zone: zone, Reset: core.PeriodYear}
		got, err := series.NextText(t.Context(), row)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}
