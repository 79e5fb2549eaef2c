package enttests

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestGraphQL generates the two servers of testdata/graphql in a temporary directory, and runs their tests.
// They are a module of their own, so that entgql and gqlgen enter no other module's graph.
func TestGraphQL(t *testing.T) {
	if os.Getenv("IDGEN_GRAPHQL") == "" {
		t.Skip("set IDGEN_GRAPHQL=1 to run this; it downloads entgql and gqlgen, and takes a few minutes")
	}
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/graphql")))
	root, err := filepath.Abs("../..")
	require.NoError(t, err)
	run := func(in string, args ...string) {
		cmd := exec.CommandContext(t.Context(), "go", args...)
		cmd.Dir, cmd.Env = filepath.Join(
			dir,
			in,
		), append(
			os.Environ(),
			"GOWORK=off",
			"GOFLAGS=-mod=mod -trimpath -buildvcs=false",
		)
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "go %v:\n%s", args, out)
	}
	run(".", "mod", "edit", "-replace", "github.com/idgen/idgen="+root)
	for _, server := range []string{"numeric", "prefixed"} {
		run(server, "run", "../generate")
		run(server, "run", "github.com/99designs/gqlgen", "generate")
	}
	run(".", "test", "-vet=off", "./numeric", "./prefixed")
}
