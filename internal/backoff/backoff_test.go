package backoff_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/internal/backoff"
)

func TestPausesDoubleUpToMax(t *testing.T) {
	b := backoff.Backoff{Min: 4, Max: 20}
	for _, most := range []time.Duration{4, 8, 16, 20, 20} {
		pause := b.Next()
		require.LessOrEqual(t, pause, most)
		require.GreaterOrEqual(t, pause, most/2)
	}
}

func TestWaitEndsWithTheContext(t *testing.T) {
	require.NoError(t, new(backoff.Backoff).Wait(t.Context()))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	b := backoff.Backoff{Min: time.Hour, Max: time.Hour}
	require.ErrorIs(t, b.Wait(ctx), context.Canceled)
}
