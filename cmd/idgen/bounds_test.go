package main

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestBoundsHoldExactlyTheIDsOfTheRange(t *testing.T) {
	from, end := time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2025, 2, 1, 0, 0, 0, 0, time.UTC)
	for _, name := range []string{"default", "twitter", "javascript"} {
		layout, err := core.ParseLayout(name)
		require.NoError(t, err)
		for _, reverse := range []bool{false, true} {
			b := fromJSON[bounds](t,
				shell{}.ok(t, "bounds", "2025-01-01", "2025-01-31", "--json", "--layout", name,
					"--reverse="+strconv.FormatBool(reverse)))
			require.Equal(t, []string{"2025-01-01T00:00:00.000Z", "2025-01-31T23:59:59.999Z"}, []string{b.From, b.To})
			for at, inside := range map[time.Time]bool{from.Add(-1): false, from: true, end.Add(-1): true, end: false} {
				id, err := layout.Compose(at, 3, 5)
				require.NoError(t, err)
				if reverse {
					id = layout.Reverse(id)
				}
				require.Equal(t, inside, int64(b.Low) <= id && id <= int64(b.High), "%s at %s, reverse %t", name, at, reverse)
			}
		}
	}
}

func TestBoundsOutput(t *testing.T) {
	require.Equal(t,
		"BETWEEN 662082630451200000 AND 662082630455394303 /* 2025-01-01T00:00:00.000Z to 2025-01-01T00:00:00.000Z */\n",
		shell{}.ok(t, "bounds", "2025-01-01T08:00:00+08:00", "1735689600s"))
	require.JSONEq(t,
		`{"low":"0","high":"9223372036854775807","from":"2020-01-01T00:00:00.000Z","to":"2089-09-06T15:47:35.551Z"}`,
		shell{}.ok(t, "bounds", "1999-01-01", "2999-01-01", "--json"))
	shell{}.fails(t, "idgen: the range ends at", "bounds", "2025-02-01", "2025-01-01")
	shell{}.fails(t, "before the epoch", "bounds", "2019-01-01", "2019-12-31")
	shell{}.fails(t, "layout ends at 2024-11-20", "bounds", "2025-01-01", "2025-01-02", "--layout", "baidu")
}

func TestTimesAsPeopleWriteThem(t *testing.T) {
	want := time.Date(2025, 1, 2, 9, 30, 0, 0, time.UTC)
	for _, text := range []string{
		"2025-01-02T09:30:00Z", "2025-01-02t09:30:00.000z", " '2025-01-02 09:30:00 UTC'\r", "2025/1/2  9:30 GMT",
		"2025-01-02 17:30:00+08",
		"2025-01-02T15:00:00,0+05:30", "2025-01-02 04:30:00 -0500", "2025-01-02 09:30:00 +0000 UTC", "1735810200s",
		"1735810200000 ms", "Now",
	} {
		first, last, err := parsePeriod(text, want)
		require.NoError(t, err, text)
		require.Equal(t, []time.Time{want, want}, []time.Time{first.UTC(), last.UTC()}, text)
	}
	for text, cause := range map[string]string{
		"2025-01-02 09:30:00": "no time zone", "2025-01-02 09:30 CST": "write a date", "01/02/2025": "write a date",
		"":           "write a date",
		"1735810200": "ambiguous", "20250102": "ambiguous", "2025-02-30": "no such date", "2025-01-02T25:00Z": "no such date",
		"99999999999999999999s": "too large",
	} {
		_, _, err := parsePeriod(text, want)
		require.ErrorContains(t, err, cause, text)
	}
}

func FuzzParsePeriod(f *testing.F) {
	for _, seed := range []string{"2025-01-02", "2025/1/2 9:30:00.5+05:30", "1735810200000ms", "now"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, last, err := parsePeriod(text, time.Unix(1735810200, 0))
		if err != nil {
			require.ErrorContains(t, err, "invalid time")
			return
		}
		require.Contains(t, []time.Duration{0, 24*time.Hour - 1}, last.Sub(first))
		if year := first.UTC().Year(); 0 <= year && year <= 9999 {
			again, _, err := parsePeriod(first.UTC().Format(time.RFC3339Nano), time.Time{})
			require.NoError(t, err)
			require.True(t, again.Equal(first))
		}
	})
}
