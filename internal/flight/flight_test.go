package flight_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/idgen/idgen/internal/flight"
)

func spawn(work func()) bool {
	go work()
	return true
}

func TestACallOutlivesItsFirstCallerAndServesTheNext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var group flight.Group[string, int64]
		var calls atomic.Int64
		work := func() (int64, error) {
			defer time.Sleep(time.Minute)
			return calls.Add(1), nil
		}
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := group.Do(brief, "a", spawn, work)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		for want := range int64(2) {
			got, err := group.Do(t.Context(), "a", spawn, work)
			require.NoError(t, err)
			require.Equal(t, want+1, got)
		}
		_, err = group.Do(t.Context(), "a", func(func()) bool { return false }, work)
		require.ErrorIs(t, err, flight.ErrNotStarted)
	})
}
