package entcode

import (
	"reflect"
	"testing"

	"entgo.io/ent"
	"github.com/stretchr/testify/assert"

	"github.com/idgen/idgen/core"
)

// foreign is a mutation that ent's generator did not write.
type foreign struct{ ent.Mutation }

func TestOtherShapesAreRefused(t *testing.T) {
	assert.Empty(t, ModelsOf(&foreign{}))
	model := Model{Mutation: reflect.TypeFor[*foreign](), client: reflect.ValueOf(&foreign{})}
	_, err := model.Offsets(reflect.TypeFor[int64]())
	assert.ErrorIs(t, err, core.ErrUnsupported)
	_, _, err = model.Locate(nil)
	assert.ErrorIs(t, err, core.ErrUnsupported)
}
