package leafdao_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	"github.com/idgen/idgen/leafdao"
)

func TestFormatFromText(t *testing.T) {
	for want, texts := range map[leafdao.Format][]string{
		leafdao.LeafAlloc: {"leaf", " LEAF\r\n", "leaf_alloc", "LeafAlloc"},
		leafdao.IDSegment: {"", "segment", "ID_SEGMENT", "IDSegment"},
	} {
		for _, text := range texts {
			got := leafdao.Format(7)
			require.NoError(t, got.UnmarshalText([]byte(text)))
			assert.Equal(t, want, got, text)
		}
	}
	err := new(leafdao.Format).UnmarshalText([]byte("laef"))
	assert.ErrorIs(t, err, core.ErrInvalidConfig)
	assert.ErrorContains(t, err, `"laef"`)
}

func TestFormatFromJSON(t *testing.T) {
	written, err := json.Marshal(leafdao.Config{Format: leafdao.LeafAlloc})
	require.NoError(t, err)
	assert.Contains(t, string(written), `"Format":"leaf_alloc"`)
	for _, text := range []string{string(written), `{"format": "Leaf"}`, `{"format": "leaf", "Format": null}`} {
		var cfg leafdao.Config
		require.NoError(t, json.Unmarshal([]byte(text), &cfg))
		assert.Equal(t, leafdao.LeafAlloc, cfg.Format, text)
	}
	for _, text := range []string{`0`, `1`, `"1"`, `true`, `{}`, `"x"`} {
		assert.Error(t, json.Unmarshal([]byte(text), new(leafdao.Format)), text)
	}
}
