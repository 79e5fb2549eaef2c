package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	assert.Regexp(t, `^order 1, number ORD-00000001: \[\{"id":"\d{18,19}","name":"tea"\}\]
order 2, number ORD-00000002: \[\{"id":"\d{18,19}","name":"jam"\}\]
the upsert met order 1
issued invoice INV-000001
$`, out.String())
}
