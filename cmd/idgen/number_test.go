package main

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestNumbersAreDecimal(t *testing.T) {
	for _, text := range []string{"10", "010", "+10", " '10'\r\n"} {
		n, err := parseNumber("N", text, 1, 10)
		require.NoError(t, err, text)
		require.EqualValues(t, 10, n, text)
	}
	for _, text := range []string{"", "0", "11", "0xa", "1_0", "1e1", "1.0", "1 0"} {
		_, err := parseNumber("N", text, 1, 10)
		require.ErrorContains(t, err, "whole number from 1 to 10", text)
	}
}

func FuzzParseNumber(f *testing.F) {
	f.Add(" '010'")
	f.Add("1,000")
	f.Fuzz(func(t *testing.T, text string) {
		if n, err := parseNumber("N", text, 1, 1000); err == nil {
			require.True(t, 1 <= n && n <= 1000)
			require.Contains(t, text, strconv.FormatInt(n, 10))
		}
	})
}

func FuzzParseWorkers(f *testing.F) {
	f.Add(uint16(32), uint16(63), "7")
	f.Add(uint16(9), uint16(3), "-1-2")
	f.Fuzz(func(t *testing.T, first, last uint16, text string) {
		workers, err := parseWorkers(fmt.Sprintf("%d - %d", first, last))
		require.Equal(t, first <= last, err == nil)
		if err == nil {
			require.Equal(t, core.WorkerRange(int64(first), int64(last)), workers)
		}
		workers, err = parseWorkers(text)
		require.Equal(t, err != nil, workers == core.Workers{})
	})
}
