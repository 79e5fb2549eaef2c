package core_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

type snowflakeSettings struct {
	Layout  core.Layout
	Workers core.Workers
}

func TestLayoutFromJSON(t *testing.T) {
	const object = `{"Layout":{"Epoch":"2020-01-01T00:00:00Z","Tick":10000000,"TimeBits":38,"WorkerBits":7,"SequenceBits":8,"DataCenterBits":0},"Workers":{}}`
	written, err := json.Marshal(snowflakeSettings{Layout: core.JavaScriptLayout()})
	require.NoError(t, err)
	assert.JSONEq(t, object, string(written))

	for text, want := range map[string]core.Layout{
		object: core.JavaScriptLayout(), `{"layout": " JavaScript "}`: core.JavaScriptLayout(), `{"layout": "TWITTER"}`: core.TwitterLayout(),
		`{"layout": null}`: {}, `{"layout": {}}`: {},
	} {
		var got snowflakeSettings
		require.NoError(t, json.Unmarshal([]byte(text), &got), text)
		assert.Equal(t, snowflakeSettings{Layout: want}, got, text)
	}
	for text, cause := range map[string]string{`"java"`: "unknown preset", `""`: "empty", `53`: "number", `{"tick": "x"}`: "Tick"} {
		err := json.Unmarshal([]byte(text), new(core.Layout))
		assert.ErrorIs(t, err, core.ErrInvalidLayout, text)
		assert.ErrorContains(t, err, cause, text)
	}
}

func TestLayoutFromTOML(t *testing.T) {
	want := core.JavaScriptLayout()
	for _, value := range []any{
		"javascript",
		map[string]any{"epoch": want.Epoch, "tick": "10ms", "timebits": int64(38), "WorkerBits": int64(7), "sequencebits": int64(8)},
	} {
		var got core.Layout
		require.NoError(t, got.UnmarshalTOML(value))
		assert.Equal(t, want, got)
	}
}
