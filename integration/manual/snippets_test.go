// Package manual checks the README and docs/ against the code.
package manual

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

// surroundings is what a snippet may use without declaring it. %s is the package
// that it knows as ent: the framework in a schema, else a generated client.
const surroundings = `package snippet

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"%s"
	"entgo.io/ent/dialect"
	entsql "entgo.io/ent/dialect/sql"
	"entgo.io/ent/schema/field"
	"entgo.io/ent/schema/index"
	"github.com/prometheus/client_golang/prometheus"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/core/idgenprom"
	"github.com/idgen/idgen/enthook"
	"github.com/idgen/idgen/enthook/entschema"
	generated "github.com/idgen/idgen/examples/ent/ent"
	"github.com/idgen/idgen/gormplugin"
	"github.com/idgen/idgen/leafdao"
	"github.com/idgen/idgen/schema"
	_ "github.com/glebarez/sqlite"
)

var (
	ctx    context.Context
	db     *gorm.DB
	sqlDB  *sql.DB
	client *generated.Client
	draft  *generated.Invoice
	gen    *core.Generator
	ids    *gormplugin.Plugin
)
`

const (
	generatedEnt = "github.com/idgen/idgen/examples/ent/ent"
	extension    = "github.com/idgen/idgen/enthook/entcgen"
)

var (
	goBlock      = regexp.MustCompile("(?ms)^ *```go\n(.*?)^ *```$") // a step of a list indents its block
	declaration  = regexp.MustCompile(`(?ms)^(type|func) ([^\n]*[{(](?: +//[^\n]*)?\n.*?^[})]\n|[^\n]*\n)`)
	invoiceModel = regexp.MustCompile(`(?ms)^type Invoice struct \{\n.*?^}\n`)
	importPath   = regexp.MustCompile(`(?m)^\t(?:\w+ )?"([^%"]+)"$`)
)

// program makes a Go file of a snippet, which may mix declarations and statements.
func program(snippet string) string {
	if strings.HasPrefix(snippet, "package ") || strings.HasPrefix(snippet, "//go:build ") {
		return snippet
	}
	ent := generatedEnt
	if strings.Contains(snippet, "ent.Mixin") || strings.Contains(snippet, "ent.Field") {
		ent = "entgo.io/ent"
	}
	declarations := strings.Join(declaration.FindAllString(snippet, -1), "")
	for _, model := range []string{"Order", "Event"} {
		if !strings.Contains(declarations, "type "+model+" ") {
			declarations += "type " + model + " struct{}\n"
		}
	}
	file := fmt.Sprintf(surroundings, ent)
	if strings.Contains(snippet, "client.Invoice") { // elsewhere invoice is a variable
		file = strings.Replace(file, "import (", "import (\n\t\""+generatedEnt+"/invoice\"", 1)
		return file + "func _() {\n" + snippet + "}\n"
	}
	return file + declarations + "func _() {\n" + declaration.ReplaceAllString(snippet, "") + "}\n"
}

// newChecker returns a function that type-checks a file. Only a whole program must use all that it declares.
func newChecker(t *testing.T) func(source string) []error {
	t.Helper()
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}", "entgo.io/ent", extension}
	for _, match := range importPath.FindAllStringSubmatch(surroundings, -1) {
		args = append(args, match[1])
	}
	listing, err := exec.Command("go", args...).Output()
	require.NoError(t, err)
	exports := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = file
	}
	files := token.NewFileSet()
	imports := importer.ForCompiler(
		files,
		"gc",
		func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) },
	)

	return func(source string) (errs []error) {
		file, err := parser.ParseFile(files, "snippet.go", source, 0)
		if err != nil {
			return []error{err}
		}
		cfg := types.Config{Importer: imports, Error: func(err error) {
			unused := strings.Contains(err.Error(), "and not used")
			if !unused || file.Name.Name == "main" {
				errs = append(errs, err)
			}
		}}
		_, _ = cfg.Check("snippet", files, []*ast.File{file}, nil) // cfg.Error has them all
		return errs
	}
}

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	require.NoError(t, err)
	texts := map[string]string{}
	for _, path := range slices.Concat(paths, []string{filepath.Join(root, "README.md")}) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[path] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return texts
}

func TestSnippetsCompile(t *testing.T) {
	check := newChecker(t)
	require.NotEmpty(t, check(program("gen.Segment(1)\n")), "a wrong snippet is refused")
	count := 0
	for path, text := range pages(t) {
		if path == recipesPage {
			continue // recipes_test.go has its code, and runs it
		}
		var model string // the snippets of a page may use the invoice that an earlier one has declared
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			indent, _, _ := strings.Cut(block[0], "`")
			snippet := strings.TrimPrefix(strings.ReplaceAll(block[1], "\n"+indent, "\n"), indent)
			if declared := invoiceModel.FindString(snippet); declared != "" {
				model = declared
			}
			source := program(snippet)
			if model != "" && !strings.Contains(snippet, "type Invoice ") && !strings.Contains(snippet, "client.Invoice") {
				source += model + "var invoice Invoice\n"
			}
			assert.Empty(t, check(source), "%s:\n%s", path, snippet)
			count++
		}
	}
	assert.Positive(t, count)
}
