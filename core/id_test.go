package core_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestIDInJSON(t *testing.T) {
	text, err := json.Marshal(map[core.ID]core.ID{1: math.MaxInt64})
	require.NoError(t, err)
	assert.Equal(t, `{"1":"9223372036854775807"}`, string(text))

	ids := []core.ID{0, 0, 0, 4}
	require.NoError(t, json.Unmarshal([]byte(`["662082630451204097", 42, " \u0037", null]`), &ids))
	assert.Equal(t, []core.ID{662082630451204097, 42, 7, 4}, ids)

	for text, cause := range map[string]string{
		`6.6208E+17`: "rounded", `"1.0"`: "rounded", `"0x10"`: "not a decimal", `true`: "not a decimal",
		`9223372036854775808`: "does not fit",
	} {
		id := core.ID(3)
		err := json.Unmarshal([]byte(text), &id)
		assert.ErrorIs(t, err, core.ErrInvalidID, text)
		assert.ErrorContains(t, err, cause, text)
		assert.EqualValues(t, 3, id)
	}
}

func TestABlankIDIsZeroInJSONAndForms(t *testing.T) {
	for _, blank := range []string{"", " "} {
		fromJSON, fromForm := core.ID(3), core.ID(3)
		require.NoError(t, json.Unmarshal([]byte(`"`+blank+`"`), &fromJSON))
		require.NoError(t, fromForm.UnmarshalText([]byte(blank)))
		assert.Zero(t, fromJSON)
		assert.Zero(t, fromForm)

		_, err := core.ParseID(blank)
		assert.ErrorIs(t, err, core.ErrInvalidID)
	}
}

// Caches and sessions hold ids in gob, as plain integers.
func TestIDInGob(t *testing.T) {
	const stored = "\x0b\x04\x00\xf8\x12\x60\x61\x4a\x00\x00\x20\x02"
	var id core.ID
	require.NoError(t, gob.NewDecoder(bytes.NewBufferString(stored)).Decode(&id))
	assert.EqualValues(t, 662082630451204097, id)
	var written bytes.Buffer
	require.NoError(t, gob.NewEncoder(&written).Encode(id))
	assert.Equal(t, stored, written.String())
}

func TestIDInSQL(t *testing.T) {
	value, err := core.ID(42).Value()
	require.NoError(t, err)
	for _, src := range []any{value, uint64(42), 42, "42", []byte("42")} {
		var id core.ID
		require.NoError(t, id.Scan(src))
		assert.EqualValues(t, 42, id)
	}
	id := core.ID(1)
	for _, src := range []any{42.0, uint64(math.MaxUint64), "x", "", []byte{}} {
		assert.ErrorIs(t, id.Scan(src), core.ErrInvalidID)
	}
	require.NoError(t, id.Scan(nil))
	assert.Zero(t, id)
}

func FuzzID(f *testing.F) {
	for _, seed := range []string{`"42"`, "42", "6.6e17", "null", `"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var id core.ID
		if err := id.UnmarshalJSON([]byte(text)); err != nil {
			require.ErrorIs(t, err, core.ErrInvalidID)
			return
		}
		again, err := core.ParseID(id.String())
		require.NoError(t, err)
		require.Equal(t, id, again)
	})
}

func TestIDRefusesABareNumberThatMayHaveBeenRounded(t *testing.T) {
	id := core.ID(7)
	for _, text := range []string{"662082630451204100", "9007199254740992", "-9007199254740992"} {
		err := json.Unmarshal([]byte(text), &id)
		require.ErrorIs(t, err, core.ErrInvalidID)
		require.ErrorContains(t, err, "as a string")
		require.EqualValues(t, 7, id)
	}
	require.NoError(t, json.Unmarshal([]byte("9007199254740991"), &id))
	require.EqualValues(t, 1<<53-1, id)
}
