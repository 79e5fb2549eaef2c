package manual

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/leafdao"
)

func page(t *testing.T, name string) string {
	t.Helper()
	return pages(t)[filepath.Join(root, "docs", name)]
}

// captures returns the first group of each match of pattern in text.
func captures(t *testing.T, pattern, text string) (all []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	require.NotEmpty(t, all, pattern)
	return all
}

// sources joins the Go files under dirs: their tests, or all but their tests.
func sources(t *testing.T, tests bool, dirs ...string) string {
	t.Helper()
	var all strings.Builder
	for _, dir := range dirs {
		require.NoError(t, filepath.WalkDir(filepath.Join(root, dir), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") != tests {
				return err
			}
			source, err := os.ReadFile(path)
			all.Write(source)
			return err
		}))
	}
	return all.String()
}

func TestEverySentinelIsExplained(t *testing.T) {
	text := page(t, "configuration.md")
	for _, name := range captures(t, `\t(Err\w+) = `, sources(t, false, "core")) {
		assert.True(t, strings.Contains(text, "`"+name+"`"), name)
	}
}

func TestEverySettingIsExplained(t *testing.T) {
	text := page(t, "configuration.md")
	for _, config := range []any{core.Config{}, leafdao.Config{}, gormplugin.Config{}, enthook.Config{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(config)) {
			assert.True(t, strings.Contains(text, "`"+field.Name+"`"), "%T.%s", config, field.Name)
		}
	}
}

func TestEveryLogMessageIsExplained(t *testing.T) {
	library := sources(t, false, "core", "leafdao", "internal", "gormplugin", "enthook")
	logged := captures(t, `(?:\.[Ww]arn\(|\.Info\(|slog\.Level\w+, |warning\{)\s*"idgen: ([^"]+)"`, library)
	_, section, _ := strings.Cut(page(t, "operating.md"), "\n## Logs\n")
	section, _, _ = strings.Cut(section, "\n## ")
	explained := captures(t, "(?m)^\\| `([^`]+)`", section)

	for _, message := range logged {
		assert.True(
			t,
			slices.ContainsFunc(explained, func(start string) bool { return strings.HasPrefix(message, start) }),
			"not explained: %s",
			message,
		)
	}
	for _, start := range explained {
		assert.True(
			t,
			slices.ContainsFunc(logged, func(message string) bool { return strings.HasPrefix(message, start) }),
			"never logged: %s",
			start,
		)
	}
}

func TestTheTestsThatAreNamedExist(t *testing.T) {
	tests := sources(t, true, "core", "leafdao", "internal", "integration")
	text := page(t, "guarantees.md") + page(t, "from-auto-increment.md")
	for _, name := range captures(t, "`(Test\\w+)`", text) {
		assert.True(t, strings.Contains(tests, "func "+name+"("), name)
	}
}

func TestSettingsInJSON(t *testing.T) {
	var cfg gormplugin.Config
	require.NoError(t, json.Unmarshal([]byte(captures(t, "(?s)```json\n(.*?)```", page(t, "configuration.md"))[0]), &cfg))
	assert.Equal(t, core.Config{Layout: core.JavaScriptLayout(), Workers: core.WorkerRange(32, 63)}, cfg.Core)
	assert.Equal(t, leafdao.LeafAlloc, cfg.DAO.Format)
}
