package core_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestWorkersFromText(t *testing.T) {
	for text, want := range map[string]core.Workers{
		"ALL": {}, "010": core.WorkerRange(10, 10), "32-63": core.WorkerRange(32, 63),
		" 32 – 63\r\n": core.WorkerRange(32, 63),
		"datacenter=2": core.DataCenter(2), "DataCentre = 0": core.DataCenter(0), "data_center: 2": core.DataCenter(2),
		"Worker=5; datacenter=2": core.PinWorker(2, 5), "worker=100": core.WorkerRange(100, 100),
	} {
		got := core.DataCenter(9)
		require.NoError(t, got.UnmarshalText([]byte(text)), text)
		assert.Equal(t, want, got, text)
	}
	for text, cause := range map[string]string{
		"": "empty", "63-32": "rising range", "-1": "rising range", "1,2": "unknown setting", "dc=2": `unknown setting "dc"`,
		"datacenter": "datacenter=2", "datacenter=-1": "whole number", "worker=1,worker=2": "twice",
	} {
		got := core.DataCenter(9)
		err := got.UnmarshalText([]byte(text))
		assert.ErrorIs(t, err, core.ErrInvalidWorker, text)
		assert.ErrorContains(t, err, cause, text)
		assert.Equal(t, core.DataCenter(9), got, text)
	}
}

func TestWorkersFromAnObject(t *testing.T) {
	decoders := map[string]func(*core.Workers, []byte) error{
		"JSON": func(w *core.Workers, data []byte) error { return json.Unmarshal(data, w) },
		"YAML": func(w *core.Workers, data []byte) error {
			return w.UnmarshalYAML(func(into any) error { return json.Unmarshal(data, into) })
		},
	}
	for name, decode := range decoders {
		for text, want := range map[string]core.Workers{
			`{"datacenter": 2}`: core.DataCenter(2), `{"DataCenter": "2", "Worker": 5}`: core.PinWorker(2, 5),
			`"32-63"`: core.WorkerRange(32, 63), `{}`: {}, `null`: {},
		} {
			var got core.Workers
			require.NoError(t, decode(&got, []byte(text)), name, text)
			assert.Equal(t, want, got, name, text)
		}
		for _, text := range []string{`{"dc": 2}`, `{"datacenter": 2.5}`, `{"datacenter": null}`, `[32, 63]`, `true`} {
			assert.ErrorIs(t, decode(new(core.Workers), []byte(text)), core.ErrInvalidWorker, name, text)
		}
	}
	var got core.Workers
	require.NoError(t, json.Unmarshal([]byte("2000000"), &got))
	assert.Equal(t, core.WorkerRange(2_000_000, 2_000_000), got)
}

func TestWorkersFilledFieldByField(t *testing.T) {
	two, five := int64(2), int64(5)
	for want, workers := range map[int64]core.Workers{
		64: {DataCenter: &two}, 69: {DataCenter: &two, Worker: &five}, 5: {Worker: &five},
	} {
		assert.Equal(t, want, start(t, core.NewMemoryStore(), core.Config{Workers: workers}).workerID(t))
	}
}
