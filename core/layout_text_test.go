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

func TestLayoutInJSON(t *testing.T) {
	written := func(l core.Layout) string {
		text, err := json.Marshal(snowflakeSettings{Layout: l})
		require.NoError(t, err)
		return string(text)
	}
	for text, want := range map[string]core.Layout{
		written(core.JavaScriptLayout()): core.JavaScriptLayout(), written(core.Layout{}): core.DefaultLayout(),
		`{"layout": " JavaScript "}`: core.JavaScriptLayout(), `{"layout": "TWITTER"}`: core.TwitterLayout(),
		`{"layout": null}`: {},
	} {
		var got snowflakeSettings
		require.NoError(t, json.Unmarshal([]byte(text), &got), text)
		assert.Equal(t, snowflakeSettings{Layout: want}, got, text)
	}
	for text, cause := range map[string]string{
		`"java"`: "unknown preset", `""`: "empty",
	} {
		err := json.Unmarshal([]byte(text), new(core.Layout))
		assert.ErrorIs(t, err, core.ErrInvalidLayout, text)
		assert.ErrorContains(t, err, cause, text)
	}
	for _, text := range []string{`53`, `{"TimeBits": 41}`} {
		assert.Error(t, json.Unmarshal([]byte(text), new(core.Layout)), text)
	}
}
