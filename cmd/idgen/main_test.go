package main

import (
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// shell runs the command with a standard input and a value of IDGEN_DSN.
type shell struct{ stdin, dsn string }

type result struct {
	stdout, stderr string
	status         int
}

func (s shell) run(t *testing.T, args ...string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	env := map[string]string{dsnVariable: s.dsn}
	getenv := func(name string) string { return env[name] }
	status := run(t.Context(), args, process{strings.NewReader(s.stdin), &stdout, &stderr, getenv})
	return result{stdout.String(), stderr.String(), status}
}

// ok returns the output of a run that must succeed in silence.
func (s shell) ok(t *testing.T, args ...string) string {
	t.Helper()
	r := s.run(t, args...)
	require.Empty(t, r.stderr, args)
	require.Zero(t, r.status, args)
	return r.stdout
}

// fails returns the error of a run that must fail for cause, with no output.
func (s shell) fails(t *testing.T, cause string, args ...string) string {
	t.Helper()
	r := s.run(t, args...)
	require.Contains(t, r.stderr, cause, args)
	require.Equal(t, 1, r.status, args)
	require.Empty(t, r.stdout, args)
	require.Equal(t, 1, strings.Count(r.stderr, "idgen: "), r.stderr)
	return r.stderr
}

func fromJSON[T any](t *testing.T, text string) T {
	t.Helper()
	var value T
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func TestEveryCommandHasExamples(t *testing.T) {
	require.Contains(t, shell{}.ok(t), "Examples:")
	for _, name := range []string{"decode", "bounds", "ddl", "status", "audit", "began", "forget", "raise", "next"} {
		help := shell{}.ok(t, name, "--help")
		require.Contains(t, help, "Examples:\n  idgen "+name)
		require.Contains(t, help, "--json")
	}
}

func TestMistakesAreNamedBeforeAnyDatabaseIsOpened(t *testing.T) {
	// The directory is missing, so opening it would be another error.
	s := shell{dsn: t.TempDir() + "/missing/ids.db"}
	for line, cause := range map[string]string{
		"decod 1":                                       "Did you mean",
		"decode --revers 1":                             "unknown flag: --revers; see 'idgen decode --help'",
		"decode --layout discord 1":                     "unknown preset",
		"bounds 2025-01-01":                             "FROM and TO",
		"ddl":                                           "name the dialect",
		"ddl mysql --dialect sqlite":                    "name the dialect once",
		"ddl oracle":                                    "unknown dialect",
		"ddl mysql --format json":                       "--json",
		"ddl mysql --worker-table a;b":                  "invalid table name",
		"ddl mysql --worker-table id_segment":           "both tables",
		"ddl mysql --tables keys":                       "unknown table",
		"ddl mysql --key-table id_worker":               "two tables",
		"decode --tag= 1":                               "it is empty",
		"decode --tag segment --reverse 1":              "for snowflakes",
		"decode --tag segment,scramble=7 1234567":       "add biz=NAME",
		"raise so 5 --period 03/09/2027":                "write a year, month or day",
		"raise so,2027 5 --per 1":                       "scope in it already",
		"status shop.db":                                "--dsn",
		"status --dsn=":                                 "it is empty",
		"status --timeout 0":                            "--timeout",
		"status --dialect oracle":                       "unknown dialect",
		"status --biz a --all":                          "none of the others",
		"audit invoices --tag gapless":                  "TABLE and COLUMN",
		"audit invoices number":                         "give --tag",
		"audit a n b n c n --tag gapless --tag gapless": "give --tag",
		"audit invoices number --tag segment":           "only gapless",
		"audit invoices number --tag gapless,fiscal=13": "fiscal",
		"audit invoices number --tag gapless --where=":  "--where is empty",
		"raise order":                                   "BIZ and HIGHEST",
		"raise order 1,000":                             "no separators",
		"raise order 5e6":                               "exponent",
		"raise order -- -1":                             "from 0 to",
		"raise order 9223372036854775807":               "from 0 to",
		"next 10":                                       "-n for a count",
		"next -n 0":                                     "from 1 to 10000000",
		"next -n 10000001":                              "from 1 to 10000000",
		"next --biz=":                                   "it is empty",
		"next --biz order --reverse":                    "cannot go with --biz",
		"next --layout=":                                "it is empty",
		"next --workers 9-3":                            "rising range",
		"next":                                          "directory does not exist",
	} {
		s.fails(t, cause, strings.Fields(line)...)
	}
	shell{}.fails(t, "give --dsn or set IDGEN_DSN", "status")
}

func TestAFailedWriteIsAnError(t *testing.T) {
	r, closed := io.Pipe()
	require.NoError(t, r.Close())
	var stderr strings.Builder
	require.Equal(t, 1, run(t.Context(), []string{"ddl", "mysql"}, process{stdout: closed, stderr: &stderr}))
	require.Contains(t, stderr.String(), io.ErrClosedPipe.Error())
}
