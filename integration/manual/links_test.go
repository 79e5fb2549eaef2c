package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	link      = regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w\- ]`)
)

func anchors(text string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		all = append(all, "#"+strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, text := range all {
		for _, match := range link.FindAllStringSubmatch(goBlock.ReplaceAllString(text, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, path) && match[2] != "" {
				assert.Contains(t, anchors(all[target]), match[2], "%s links to %s", path, target)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	all := pages(t)
	readme := filepath.Join(root, "README.md")
	for path := range all {
		if path != readme {
			assert.Contains(t, all[readme], "](docs/"+filepath.Base(path)+")")
		}
	}
}

func TestEverySentinelIsExplained(t *testing.T) {
	source, err := os.ReadFile(filepath.Join(root, "core", "errors.go"))
	require.NoError(t, err)
	sentinels := regexp.MustCompile(`(Err\w+) = errors.New`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, sentinels)
	page := pages(t)[filepath.Join(root, "docs", "configuration.md")]
	for _, match := range sentinels {
		assert.Contains(t, page, "`"+match[1]+"`")
	}
}
