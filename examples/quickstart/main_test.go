package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/internal/dbtest"
)

// The ORMs share a generator, so ent's ids follow GORM's with no gap.
const firstRun = `^GORM  segment    1, 2
GORM  number     ORD-00000001, ORD-00000002
GORM  snowflake  \d{18,19}
ent   segment    3, 4
ent   number     ORD-00000003, ORD-00000004
ent   snowflake  \d{18,19}

\d{18,19} was made at 20\d\d-\d\d-\d\dT[\d:.]{12}Z by data centre 0, worker 0, with sequence \d+
$`

func output(t *testing.T, dsn string) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, run(t.Context(), dsn, &out))
	return out.String()
}

func TestWithNoServer(t *testing.T) {
	assert.Regexp(t, firstRun, output(t, ""))
}

func TestTwiceOnAServer(t *testing.T) {
	for _, e := range dbtest.Servers() {
		t.Run(e.Name, func(t *testing.T) {
			d := e.Create(t)
			assert.Regexp(t, firstRun, output(t, d.DSN))
			assert.Contains(t, output(t, " "+d.DSN+"\n"), "GORM  segment    1001, 1002")
			assert.Equal(
				t,
				[]int{1, 2, 3, 4, 1001, 1002, 1003, 1004},
				dbtest.Column[int](t, d.Open(t), "SELECT id FROM example_orders ORDER BY id"),
			)
		})
	}
}

func TestBadDSN(t *testing.T) {
	assert.ErrorContains(t, run(t.Context(), "nonsense", &strings.Builder{}), "invalid DSN")
}
