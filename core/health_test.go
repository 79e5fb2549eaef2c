package core_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/core"
	corestore "github.com/idgen/idgen/core/store"
)

func TestHealthAndRefusedBizzes(t *testing.T) {
	// In ScopeCaller with a step of 1, nothing stays in hand.
	store := &link{Store: core.NewMemoryStore(), scope: corestore.ScopeCaller}
	failures := map[string]error{"missing": core.ErrRefused}
	store.around = func(_ context.Context, name string, call func() error) error {
		if err := failures[name]; err != nil {
			return err
		}
		return call()
	}
	gen := newGenerator(t, store, core.Config{MaxStep: 1})
	a, b := gen.Segment("a", core.Step(1)), gen.Segment("b", core.Step(1))

	require.ErrorIs(t, failure(t, gen.Segment("missing")), core.ErrRefused)
	assert.NoError(t, gen.Health(t.Context()), "a biz that never worked")
	failures["ping"] = errStore
	assert.ErrorIs(t, gen.Health(t.Context()), errStore, "with no biz that works, the store is pinged")

	next(t, a)
	next(t, b)
	failures["a"] = core.ErrExhausted
	assert.NoError(t, gen.Health(t.Context()), "one of two")

	next(t, b)
	failures["b"] = core.ErrRefused
	assert.Error(t, gen.Health(t.Context()), "all that used to work")

	delete(failures, "b")
	for _, err := range []error{errStore, core.ErrPoolFull, fmt.Errorf("%w: %w", core.ErrUnavailable, core.ErrRefused)} {
		failures["a"] = err
		assert.ErrorIs(t, gen.Health(t.Context()), err, "what is no refusal")
	}
}
