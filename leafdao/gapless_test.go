package leafdao

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyCountersOutOfUseAreForgotten(t *testing.T) {
	var known knownGapless
	known.add("busy")
	for i := range 5 * knownGeneration {
		known.add(strconv.Itoa(i))
		if i%1000 == 0 {
			assert.True(t, known.has("busy"))
		}
	}
	assert.False(t, known.has("0"))
	assert.LessOrEqual(t, len(known.recent)+len(known.older), 2*knownGeneration)
}
