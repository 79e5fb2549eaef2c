package core_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
)

func TestABadWidthInAFormatIsRefused(t *testing.T) {
	for options, want := range map[string]string{
		"format={n:}": "1 to 255", "format={n:0}": "1 to 255", "format={n:256}": "1 to 255", "format={n:-4}": "1 to 255",
		"format={n:x}": "1 to 255", "format={n:4},width=6": "disagree", "format={n:4}-{n}": "exactly once",
		"format={A}{n:2},start=100": "width=2",
	} {
		_, err := core.ParseTag("segment," + options)
		assert.ErrorIs(t, err, core.ErrInvalidTag, options)
		assert.ErrorContains(t, err, want, options)
	}
}

func TestCanonicalReturnsAnIssuedTextAsItIs(t *testing.T) {
	for tag, texts := range map[string][]string{
		"gapless,format={Prefix}-{yyyy}-{n:6}": {"#A-2027-000042", "＃A-2027-000042", "##-2027-000042", "#-2027-000042"},
		"gapless,format={Prefix}{n:4}":         {"#0042", "#70042"},
		"gapless,prefix=#":                     {"#42"},
		"snowflake,prefix=evt_":                {"evt_0927000000000000001", "evt_927000000000000001"},
	} {
		for _, text := range texts {
			got, err := tagOf(t, tag).Canonical(text)
			require.NoError(t, err)
			assert.Equal(t, text, got)
		}
	}
}
