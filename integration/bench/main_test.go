package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
		return
	}
	m.Run()
}

// It asserts no speed: only that each section runs and has figures.
func TestEverySectionRuns(t *testing.T) {
	for _, s := range sections() {
		t.Run(s.name, func(t *testing.T) {
			var out strings.Builder
			require.NoError(t, run(&out, s.name, true))
			assert.Regexp(t, `---\|\n\| .*(\d|skipped)`, out.String())
			assert.NotContains(t, out.String(), "NaN")
		})
	}
	assert.ErrorContains(t, run(&strings.Builder{}, "load, speed", true), `unknown section "speed"`)
}

func TestTrialsAlternateAndAreComparedWithinARound(t *testing.T) {
	var order string
	replay := func(name string, results ...float64) trial {
		return func() (result float64) {
			order += name
			result, results = results[0], results[1:]
			return result
		}
	}
	results := (&bench{}).alternate(3, replay("a", 999, 2, 30, 400), replay("b", 1, 1, 10, 400))
	assert.Equal(t, "abbaabba", order)
	assert.Equal(t, "30 ns", results[0].String())
	assert.InDelta(t, 2, results[0].over(results[1]), 0)
}
