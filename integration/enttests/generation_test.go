package enttests

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"entgo.io/ent/entc"
	"entgo.io/ent/entc/gen"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/enthook/entcgen"
)

// TestGeneratingAClient is not parallel, since ent keeps its templates in a global variable.
func TestGeneratingAClient(t *testing.T) {
	dir, err := os.MkdirTemp("testdata", "shop") //nolint:usetesting // it has to be inside this module
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/shop")))
	schemaDir := "./" + filepath.Join(dir, "schema")
	graph, err := entc.LoadGraph(schemaDir, &gen.Config{})
	require.NoError(t, err)
	program, err := os.ReadFile(filepath.Join(dir, "main.txt"))
	require.NoError(t, err)
	main := filepath.Join(dir, "cmd", "main.go")
	require.NoError(t, os.Mkdir(filepath.Dir(main), 0o700))
	require.NoError(t, os.WriteFile(main, []byte(strings.Replace(string(program), "PACKAGE", graph.Package, 1)), 0o600))
	run := func(options ...entc.Option) string {
		require.NoError(t, entc.Generate(schemaDir, &gen.Config{}, options...))
		out, err := exec.CommandContext(t.Context(), "go", "run", main).CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}
	// tables loads the schema as the atlas command does.
	tables := func() (names []string) {
		graph, err := entc.LoadGraph(schemaDir, &gen.Config{})
		require.NoError(t, err)
		for _, node := range graph.Nodes {
			names = append(names, node.Table())
		}
		return names
	}

	assert.Equal(t, 2, strings.Count(run(), "pass entc.Extensions(entcgen.Extension{})"), "the extension was forgotten")

	assert.Contains(t, run(entc.Extensions(entcgen.Extension{})), "Order(id=70) <nil>\nOrder(id=5) <nil>")
	all := []string{"orders", "id_worker", "id_segment", "id_gapless", "id_key"}
	assert.ElementsMatch(t, all, tables())

	require.NoError(t, entc.Generate(schemaDir, &gen.Config{}, entc.Extensions(entcgen.Extension{SkipTables: true})))
	assert.ElementsMatch(t, all[:2], tables())
	migration, err := os.ReadFile(filepath.Join(dir, "migrate", "schema.go"))
	require.NoError(t, err)
	assert.NotContains(t, string(migration), "id_segment", "the file was there, and the client got none of its tables")
}
