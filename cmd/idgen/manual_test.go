package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The console blocks of the manual run in order, in an empty directory.
func TestTheManualsExamples(t *testing.T) {
	page, err := os.ReadFile("../../docs/command.md")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	console := regexp.MustCompile("(?s)```console\n(.*?)```")
	blocks := console.FindAllStringSubmatch(strings.ReplaceAll(string(page), "\r", ""), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		for _, example := range strings.Split(block[1], "$ idgen ")[1:] {
			line, want, _ := strings.Cut(example, "\n")
			require.Equal(t, want, shell{}.ok(t, strings.Fields(line)...), line)
		}
	}
}
