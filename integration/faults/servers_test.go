package faults

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/integration/dbtest"
)

const serversScript = "../servers.sh"

// servers are database servers that belong to one test, which may crash them.
type servers struct {
	t   *testing.T
	env []string
}

// needServer keeps a default run from starting a kind of server that nobody asked to test.
func needServer(t *testing.T, e dbtest.Engine) {
	t.Helper()
	if os.Getenv(e.Variable) == "" {
		dbtest.Missing(t, "set "+e.Variable+" to run this on "+e.Name+
			"; integration/servers.sh starts a server and prints it")
	}
}

func newServers(t *testing.T) *servers {
	t.Helper()
	needUnix(t)
	// Not t.TempDir: a socket's path must be short, and the servers may run as another user.
	dir, err := os.MkdirTemp("", "idgen-")
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o755))
	s := &servers{t, append(os.Environ(), "IDGEN_SERVERS_DIR="+dir)}

	// The stopper's input ends with this process, so not even a panic or an interrupt leaves a server behind.
	stopper := exec.Command("sh", "-c", `read -r _; exec "$0" stop`, serversScript)
	stopper.Env, stopper.SysProcAttr = s.env, ownGroup()
	input, err := stopper.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, stopper.Start())
	t.Cleanup(func() {
		assert.NoError(t, input.Close())
		assert.NoError(t, stopper.Wait())
	})
	return s
}

func (s *servers) run(args ...string) string {
	s.t.Helper()
	cmd := exec.Command(serversScript, args...)
	cmd.Env = s.env
	output, err := cmd.CombinedOutput()
	if err != nil && strings.Contains(string(output), " not found: ") {
		dbtest.Missing(s.t, string(output))
	}
	require.NoError(s.t, err, "%s", output)
	return string(output)
}

// server is one of the names that servers.sh knows.
type server struct {
	dbtest.Database
	name  string
	owner *servers
}

func (s *servers) start(e dbtest.Engine, name string) server {
	s.t.Helper()
	output := s.run("start", name)
	dsn := regexp.MustCompile("IDGEN_" + strings.ToUpper(name) + "_DSN='(.*)'").FindStringSubmatch(output)
	require.NotNil(s.t, dsn, output)
	return server{dbtest.Database{Engine: e, DSN: dsn[1]}, name, s}
}

// kind is the name without a replica's number.
func (s server) kind() string { return strings.TrimRight(s.name, "123") }

// crash is a kill -9.
func (s server) crash() {
	t := s.owner.t
	t.Helper()
	s.owner.run("crash", s.name)
	db := s.Open(t)
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	require.Error(t, db.PingContext(ctx), "%s is down", s.name)
}

func (s server) restart() {
	s.owner.t.Helper()
	s.owner.run("start", s.name)
}
